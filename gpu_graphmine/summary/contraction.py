"""Brings a quotient up to date after parts of it have moved between supernodes.

Only the edges of what moved are sorted, as signed changes. One pass then folds them into the rows, which
stay sorted. Supernodes keep their numbers.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    i64,
    inline,
    kernel,
    lane,
    lane_prefix,
    lane_sum,
    u32,
)
from gpu_graphmine.primitives.arrays import lower_bound, offsets_from_counts
from gpu_graphmine.summary.quotient import (
    Quotient,
    empty_quotient,
    inner_cost,
    pair_cost,
    prefetch_for_later_row,
)

_KEY_BITS = 63


class _Changes(NamedTuple):
    """Keys of (row, column, amount). Plain keys sort several times faster than keys with a payload."""

    keys: I64
    column_bits: int
    amount_bits: int


class _Regrouping(NamedTuple):
    parts: Quotient
    before: I32
    after: I32
    sizes: I32


def contract(engine: Engine, graph: Quotient, leaders: Array) -> Quotient:
    """Merge each supernode into its int32 leader. A leader leads itself."""
    alone = engine.xp.arange(len(leaders), dtype=np.int32)
    return regroup(engine, graph, graph, alone, leaders, are_merges=True)


def grouped(engine: Engine, parts: Quotient, homes: Array, outside_sizes: Array) -> Quotient:
    """The quotient that groups `parts` as `homes` says. Its supernodes without rows have the given sizes.

    Every part moves in from one more such supernode, which is left empty.
    """
    xp, rows = engine.xp, len(parts.starts)
    sizes = xp.concatenate(
        [xp.zeros(rows, np.int32), outside_sizes, parts.sizes[:rows].sum(dtype=np.int32)[None]]
    )
    zero_offsets, empty_array = xp.zeros(rows, np.int64), xp.empty(0, np.int32)
    empty = Quotient(
        zero_offsets,
        zero_offsets,
        empty_array,
        empty_array,
        sizes,
        xp.zeros(rows, np.uint32),
        empty_array,
        parts.shift,
    )
    before = homes.copy()
    before[:rows] = len(sizes) - 1
    return regroup(engine, empty, parts, before, homes)


def regroup(
    engine: Engine, graph: Quotient, parts: Quotient, before: Array, after: Array, *, are_merges: bool = False
) -> Quotient:
    """`graph` groups the supernodes of `parts` as `before` says. Return the one that follows `after`."""
    xp, rows = engine.xp, len(graph.starts)
    moved_parts = xp.flatnonzero(before != after)
    if not len(moved_parts):
        return graph
    sizes = graph.sizes.copy()
    xp.add.at(sizes, before[moved_parts], -parts.sizes[moved_parts])
    xp.add.at(sizes, after[moved_parts], parts.sizes[moved_parts])
    changes = _sorted_changes(engine, moved_parts, _Regrouping(parts, before, after, sizes))

    first_changes = xp.empty(rows + 1, np.int64)
    engine.launch(_find_first_changes, len(changes.keys) + 1, changes, first_changes)
    capacities = graph.ends - graph.starts
    if are_merges:  # merging lengthens no row but the leader's
        xp.add.at(capacities, after[moved_parts], capacities[moved_parts])
    else:
        capacities += xp.diff(first_changes)
    capacities = offsets_from_counts(engine, capacities * (sizes[:rows] > 0))
    result = empty_quotient(engine, capacities, sizes, graph.shift)
    schedule = engine.schedule_rows(
        rows, lambda: (graph.get_lengths() + xp.diff(first_changes)) * (sizes[:rows] > 0)
    )
    engine.launch(
        _fold_changes, schedule, graph, changes, first_changes, result, work=2 * len(result.columns)
    )
    return result


def _sorted_changes(engine: Engine, moved_parts: Array, regrouping: _Regrouping) -> _Changes:
    xp, parts, rows = engine.xp, regrouping.parts, len(regrouping.sizes)
    column_bits = rows.bit_length() + parts.shift
    changes = _Changes(
        xp.empty(0, np.int64), column_bits, min(_KEY_BITS - rows.bit_length() - column_bits, 32)
    )
    work = 4 * len(moved_parts) * (1 + len(parts.columns) // len(parts.starts))
    schedule = engine.schedule_rows(
        len(moved_parts), lambda: parts.ends[moved_parts] - parts.starts[moved_parts]
    )
    offsets = xp.zeros(len(moved_parts), np.int64)
    engine.launch(_list_changes, schedule, moved_parts, regrouping, changes, offsets, work=work)
    offsets = offsets_from_counts(engine, offsets)
    changes = changes._replace(keys=xp.empty(int(offsets[-1]), np.int64))
    engine.launch(_list_changes, schedule, moved_parts, regrouping, changes, offsets, work=work)
    engine.sort(changes.keys)
    return changes


@inline
def _write_change(changes: _Changes, position: int, row: int, column: int, amount: int, writes: bool) -> int:
    """Write a change, in several keys if its amount does not fit one, or only count those."""
    middle = 1 << (changes.amount_bits - 1)
    while amount != 0:
        piece = max(min(amount, middle - 1), -middle)
        if writes:
            cell = (row << changes.column_bits) | column
            changes.keys[position] = (cell << changes.amount_bits) | (piece + middle)
        position += 1
        amount -= piece
    return position


@inline
def _write_part_changes(
    moved_part: int, regrouping: _Regrouping, changes: _Changes, position: int, writes: bool
) -> int:
    """This lane's share of the changes that one moved part causes."""
    parts, before, after, sizes = regrouping.parts, regrouping.before, regrouping.after, regrouping.sizes
    shift = parts.shift
    for arriving in range(2):
        sign = 2 * arriving - 1
        supernode = i64(after[moved_part]) if arriving == 1 else i64(before[moved_part])
        if sizes[supernode] > 0:  # rows and columns of emptied supernodes are dropped whole
            if lane() == 0:
                position = _write_change(
                    changes,
                    position,
                    supernode,
                    supernode << shift,
                    sign * i64(parts.inner_ends[moved_part]),
                    writes,
                )
            for entry in range(parts.starts[moved_part] + lane(), parts.ends[moved_part], LANES):
                column, amount = i64(parts.columns[entry]), sign * i64(parts.counts[entry])
                neighbor, inward = column >> shift, column & shift
                other = i64(after[neighbor]) if arriving == 1 else i64(before[neighbor])
                if sizes[other] > 0:
                    position = _write_change(
                        changes, position, supernode, (other << shift) | inward, amount, writes
                    )
                    # A neighbour that moves reports its own row.
                    if other < len(parts.starts) and before[neighbor] == after[neighbor]:
                        position = _write_change(
                            changes, position, other, (supernode << shift) | (inward ^ shift), amount, writes
                        )
    return position


@kernel(lanes=BY_LENGTH)
def _list_changes(
    item: int, moved_parts: I64, regrouping: _Regrouping, changes: _Changes, offsets: I64
) -> None:
    """Without keys, leave the number of each moved part's keys in `offsets`."""
    count = 0
    if LANES > 1 or len(changes.keys) == 0:
        count = _write_part_changes(moved_parts[item], regrouping, changes, 0, False)
    if len(changes.keys) > 0:
        position = offsets[item] + lane_prefix(count)
        _write_part_changes(moved_parts[item], regrouping, changes, position, True)
    else:
        count = lane_sum(count)
        if lane() == 0:
            offsets[item] = count


@kernel
def _find_first_changes(item: int, changes: _Changes, first_changes: I64) -> None:
    low_bits = changes.column_bits + changes.amount_bits
    previous = changes.keys[item - 1] >> low_bits if item > 0 else -1
    current = changes.keys[item] >> low_bits if item < len(changes.keys) else len(first_changes) - 1
    for row in range(previous + 1, current + 1):
        first_changes[row] = item


@inline
def _find_lane_boundary(
    row: int, old: Quotient, changes: _Changes, first_changes: I64, lanes: int
) -> tuple[int, int]:
    """The entry and the change at which a row's first `lanes` lanes stop. No column lies on both sides."""
    entry, end, change, last_change = (
        old.starts[row],
        old.ends[row],
        first_changes[row],
        first_changes[row + 1],
    )
    if lanes == LANES:
        return end, last_change
    if lanes == 0 or (entry == end and change == last_change):
        return entry, change
    column = 0
    if end - entry >= last_change - change:
        column = i64(old.columns[entry + (end - entry) * lanes // LANES])
    else:
        cell = changes.keys[change + (last_change - change) * lanes // LANES] >> changes.amount_bits
        column = cell & ((1 << changes.column_bits) - 1)
    key = ((row << changes.column_bits) | column) << changes.amount_bits
    return lower_bound(old.columns, entry, end, column), lower_bound(changes.keys, change, last_change, key)


@inline
def _fold_range(
    row: int,
    old: Quotient,
    changes: _Changes,
    entry: int,
    change: int,
    end: int,
    last_change: int,
    result: Quotient,
    position: int,
    writes: bool,
) -> tuple[int, int, int]:
    """Merge the entries and changes between two cuts. Returns the next position, their cost and inner ends."""
    size, inner_ends, cost = i64(result.sizes[row]), 0, 0
    middle, column_limit = 1 << (changes.amount_bits - 1), 1 << changes.column_bits
    while entry < end or change < last_change:
        column, amount = column_limit, 0
        if change < last_change:
            cell = changes.keys[change] >> changes.amount_bits
            column = cell & (column_limit - 1)
            while change < last_change and changes.keys[change] >> changes.amount_bits == cell:
                amount += (changes.keys[change] & (2 * middle - 1)) - middle
                change += 1
        while entry < end and old.columns[entry] < column:
            pairs = size * i64(result.sizes[i64(old.columns[entry]) >> result.shift])
            if pairs > 0:
                if writes:
                    result.columns[position] = old.columns[entry]
                    result.counts[position] = old.counts[entry]
                cost += pair_cost(pairs, i64(old.counts[entry]))
                position += 1
            entry += 1
        if entry < end and old.columns[entry] == column:
            amount += i64(old.counts[entry])
            entry += 1
        if column >> result.shift == row:
            inner_ends += amount
        elif amount > 0:
            if writes:
                result.columns[position] = column
                result.counts[position] = amount
            cost += pair_cost(size * i64(result.sizes[column >> result.shift]), amount)
            position += 1
    return position, cost, inner_ends


@kernel(lanes=BY_LENGTH)
def _fold_changes(row: int, old: Quotient, changes: _Changes, first_changes: I64, result: Quotient) -> None:
    """Each lane takes a range of columns."""
    position, size, inner_ends, cost = result.starts[row], i64(result.sizes[row]), 0, 0
    prefetch_for_later_row(old, row, result.sizes)
    if size > 0:
        entry, change = _find_lane_boundary(row, old, changes, first_changes, lane())
        end, last_change = _find_lane_boundary(row, old, changes, first_changes, lane() + 1)
        if LANES > 1:
            count, cost, inner_ends = _fold_range(
                row, old, changes, entry, change, end, last_change, result, 0, False
            )
            position += lane_prefix(count)
        position, cost, inner_ends = _fold_range(
            row, old, changes, entry, change, end, last_change, result, position, True
        )
        inner_ends = i64(old.inner_ends[row]) + lane_sum(inner_ends)
        cost = lane_sum(cost)
    if lane() == LANES - 1:
        result.ends[row] = position
        result.inner_ends[row] = u32(inner_ends)
        result.costs[row] = cost + inner_cost(size, inner_ends, result.shift)
