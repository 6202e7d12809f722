"""An event log as batches of edge changes, in time order."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.hashing import GOLDEN
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph.columns import LabelColumn, is_text
from gpu_graphmine.io.cells import SIGNS, look_up_signs
from gpu_graphmine.io.change_columns import (
    NO_COLUMN,
    TimeNeed,
    check_not_day_numbers,
    find_change_columns,
    holds_dates,
)
from gpu_graphmine.io.files import open_table
from gpu_graphmine.io.label_codes import codes_of
from gpu_graphmine.io.matrix_market import declares_matrix_market, take_size_line
from gpu_graphmine.io.reading import konect_format
from gpu_graphmine.io.table import ColumnChoice, Kind, Table, as_text, is_canonical_integer, join_labels

MOST_SORTED_ROWS = 30_000_000
_SORTED_BATCH = 1 << 19
_ROWS_OF_EVIDENCE = 1 << 17
_DOUBTFUL_ROWS = 4
_HOW_TO_CHOOSE = "say so with --sign-column {}, or ignore it with --sign-column none"


@dataclass
class ChangeBatch:
    src: LabelColumn
    dst: LabelColumn
    signs: Array | None
    times: Array | None
    rows: Array
    """Each change's row in the file, for messages."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Array) -> "ChangeBatch":
        def pick(column: Any) -> Any:
            return column.take(which) if is_text(column) and not isinstance(which, slice) else column[which]

        return ChangeBatch(*(None if column is None else pick(column) for column in vars(self).values()))

    def edge_codes(self) -> Array:
        """A code for each change's edge, the same in either direction."""
        src, dst = codes_of(self.src), codes_of(self.dst)
        return np.minimum(src, dst) * GOLDEN + np.maximum(src, dst)


@dataclass
class ChangeLog:
    """A file can be read many times, and standard input once. Dates become seconds since 1970."""

    path: str
    source: ColumnChoice | None = None
    target: ColumnChoice | None = None
    sign: ColumnChoice | None = None
    time: ColumnChoice | None = None
    header: bool | None = None
    time_need: TimeNeed = "for order"
    ticks_per_second: int = 1
    may_sort: bool = True
    insert_values: Sequence[str] = ()
    delete_values: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.table = self._open()
        self._unread: Table | None = self.table
        sign = NO_COLUMN if declares_matrix_market(self.table) and self.sign is None else self.sign
        inserts, deletes = (
            {str(value).lower() for value in values} for values in (self.insert_values, self.delete_values)
        )
        if both := inserts & deletes:
            raise InputError(f"{min(both)!r} is given both as --insert-value and as --delete-value")
        self._sign_values = dict.fromkeys(inserts, 1) | dict.fromkeys(deletes, -1)
        self.columns = find_change_columns(
            self.table, self.source, self.target, sign, self.time, self.time_need, self._sign_values
        )
        if self._sign_values:
            self.columns = dataclasses.replace(self.columns, sign_is_certain=True)
        # float64 cannot order times in nanoseconds that are under 256 apart.
        times = [] if self.columns.time is None else self.table.get_sample_column(self.columns.time)
        are_ticks = bool(times) and all(is_canonical_integer(time) and int(time) > 2**53 for time in times)
        self._time_kind: Kind = "ticks" if are_ticks else "time"
        if self.columns.time is not None and holds_dates(self.table, self.columns.time):
            self.ticks_per_second = 1
        self.first_row_out_of_order: int | None = None
        """Set if the file had to be sorted."""

    def refuse_spreadsheet_days(self) -> None:
        """For a caller that is about to take the times for seconds without having been told so."""
        check_not_day_numbers(self.table, self.columns.time, "add --time-unit s if they are seconds")

    def _open(self) -> Table:
        table = open_table(self.path, self.header)
        if declares_matrix_market(table):
            take_size_line(table)
        if konect_format(table) == "bip":
            raise table.error(1, "declares a bipartite graph, which has no triangles")
        return table

    def _read(self, columns: list[tuple[int, Kind]]) -> Iterator[Any]:
        table, self._unread = self._unread or self._open(), None
        return table.batches(columns)

    def __iter__(self) -> Iterator[ChangeBatch]:
        if self.columns.time is not None and self.may_sort and self.table.can_reopen:
            self.first_row_out_of_order = self._find_disorder(self.columns.time)
            if self.first_row_out_of_order is not None:
                return map(self._convert_to_seconds, self._sorted())
        return map(self._convert_to_seconds, self._checked_for_order())

    def _convert_to_seconds(self, batch: ChangeBatch) -> ChangeBatch:
        if batch.times is None or (self.ticks_per_second == 1 and self._time_kind == "time"):
            return batch
        return dataclasses.replace(batch, times=batch.times / self.ticks_per_second)

    def _find_disorder(self, position: int) -> int | None:
        """Looking first costs a pass over one column, but no count is ever reported and then taken back."""
        found, latest, count = None, -np.inf, 0
        for batch in self._read([(position, self._time_kind)]):
            [times], count = batch.columns, count + len(batch.rows)
            if found is None and (back := _first_step_back(times, latest)) is not None:
                found = int(batch.rows[back])
            if found is not None and count > MOST_SORTED_ROWS:
                raise self._disorder(found, f"at most {MOST_SORTED_ROWS:,} rows are sorted in memory, so ")
            latest = times[-1]
        return found

    def _disorder(self, row: int, reason: str = "") -> InputError:
        return self.table.error(row, f"time goes back; {reason}sort the rows by time first")

    def _checked_for_order(self) -> Iterator[ChangeBatch]:
        latest, evidence = -np.inf, _SignEvidence(self)
        for batch in self._batches():
            if batch.times is not None:
                if (back := _first_step_back(batch.times, latest)) is not None:
                    yield evidence.checked(batch[:back])
                    raise self._disorder(int(batch.rows[back]))
                latest = batch.times[-1]
            yield evidence.checked(batch)

    def _sorted(self) -> Iterator[ChangeBatch]:
        src, dst, *others = zip(*(vars(batch).values() for batch in self._batches()), strict=True)
        whole = ChangeBatch(
            join_labels(src),
            join_labels(dst),
            *(None if parts[0] is None else np.concatenate(parts) for parts in others),
        )
        del src, dst, others
        order, evidence = _order_by_time(whole), _SignEvidence(self)
        for first in range(0, len(order), _SORTED_BATCH):
            yield evidence.checked(whole[order[first : first + _SORTED_BATCH]])

    def _batches(self) -> Iterator[ChangeBatch]:
        at = self.columns
        wanted: list[tuple[int | None, Kind]] = [
            (at.source, "label"),
            (at.target, "label"),
            (at.sign, "label" if self._sign_values else "sign" if at.sign_is_certain else "number"),
            (at.time, self._time_kind),
        ]
        for batch in self._read([(position, kind) for position, kind in wanted if position is not None]):
            cells = iter(batch.columns)
            src, dst, signs, times = (None if position is None else next(cells) for position, _ in wanted)
            changes = ChangeBatch(src, dst, signs, times, np.asarray(batch.rows))
            yield from self._map_signs(changes) if self._sign_values else [changes]

    def _map_signs(self, batch: ChangeBatch) -> Iterator[ChangeBatch]:
        operations = as_text(batch.signs).combine_chunks()
        signs = look_up_signs(operations, SIGNS | self._sign_values).astype(np.int8)
        known_count = len(signs) if signs.all() else int((signs == 0).argmax())
        if known_count:
            yield dataclasses.replace(batch, signs=signs)[:known_count]
        if known_count < len(signs):
            unknown = ", ".join(map(repr, operations.filter(signs == 0).unique()[:5].tolist()))
            cause = f"unknown operations {unknown}; map each with --insert-value or --delete-value"
            raise self.table.error(int(batch.rows[known_count]), cause)


def _first_step_back(times: Array, latest: float) -> int | None:
    back = np.concatenate([times[:1] < latest, times[1:] < times[:-1]])
    return int(back.argmax()) if back.any() else None


def _order_by_time(log: ChangeBatch) -> Array:
    """Rows with equal times keep their order, unless the log is newest first and reversing them fits better."""
    times: Any = log.times
    order = np.argsort(times, kind="stable")
    if log.signs is None or (times[1:] > times[:-1]).any() or (times[1:] != times[:-1]).all():
        return order
    codes, is_insertion = log.edge_codes(), log.signs > 0

    def count_redundant_changes(candidate: Array) -> int:
        by_edge = candidate[np.argsort(codes[candidate], kind="stable")]
        was_present = is_insertion[by_edge[:-1]] & (codes[by_edge[1:]] == codes[by_edge[:-1]])
        return int((is_insertion[by_edge] == np.concatenate([[False], was_present])).sum())

    return min(order, np.arange(len(times))[::-1], key=count_redundant_changes)


class _SignEvidence:
    """Accepts a column of 1 and -1 that nobody named as insertions and deletions only if it behaves so."""

    def __init__(self, log: ChangeLog) -> None:
        self._log = log
        self._has_deleted = False
        self._edges, self._signs = np.empty(0, np.uint64), np.empty(0)

    def checked(self, batch: ChangeBatch) -> ChangeBatch:
        log, position = self._log, self._log.columns.sign
        if position is None or batch.signs is None or not len(batch):
            return dataclasses.replace(batch, signs=None)
        if log.columns.sign_is_certain:
            return batch
        title, hint = log.table.title(position), _HOW_TO_CHOOSE.format(position + 1)
        odd, deletes = abs(batch.signs) != 1, bool((batch.signs == -1).any())
        are_few = odd.sum() <= max(_DOUBTFUL_ROWS, len(odd) // 100)
        if odd.any() and (self._has_deleted or (deletes and are_few)):
            row = int(odd.argmax())
            cause = f"{title} has {batch.signs[row]:g} among 1 and -1; if -1 deletes an edge, mend this row"
            raise log.table.error(int(batch.rows[row]), f"{cause}, and if not, add --sign-column none")
        if odd.any():
            log.columns = dataclasses.replace(log.columns, sign=None)
            return dataclasses.replace(batch, signs=None)
        if self._are_mostly_void(batch[: _ROWS_OF_EVIDENCE - len(self._edges)]):
            raise InputError(
                f"{log.table.name}: many rows with -1 in {title} name an edge that no earlier row inserts, as in "
                f"a signed network; if -1 deletes an edge, {hint}"
            )
        self._has_deleted |= deletes
        return dataclasses.replace(batch, signs=batch.signs.astype(np.int8))

    def _are_mostly_void(self, batch: ChangeBatch) -> bool:
        if batch.signs is None or not len(batch):
            return False
        self._edges = np.concatenate([self._edges, batch.edge_codes()])
        self._signs = np.concatenate([self._signs, batch.signs])
        if batch.signs.min() > 0:
            return False
        # Sorting puts each edge's rows together and in order, with the row's number in the low bits.
        row_mask, rows = np.uint64(_ROWS_OF_EVIDENCE - 1), np.arange(len(self._edges), dtype=np.uint64)
        keys = (self._edges * GOLDEN) & ~row_mask | rows
        inserted, deleted = np.sort(keys[self._signs > 0]), np.sort(keys[self._signs < 0])
        first, own, last = (
            np.searchsorted(inserted, at) for at in (deleted & ~row_mask, deleted, deleted | row_mask)
        )
        matched, too_early = int((own > first).sum()), int(((own == first) & (last > own)).sum())
        # An edge that is listed as 1 after it was listed as -1 speaks twice for a relation with two directions.
        return len(deleted) - matched + too_early > matched + _DOUBTFUL_ROWS
