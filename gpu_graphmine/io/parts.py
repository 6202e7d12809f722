"""A folder or glob of files as one table, as Spark, Dask and `split` write them."""

import fnmatch
import glob
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

import numpy as np

from gpu_graphmine.errors import InputError
from gpu_graphmine.io import storage
from gpu_graphmine.io.hive import parse_partition, repeat_value
from gpu_graphmine.io.layout import UnclearHeader
from gpu_graphmine.io.table import Batch, Kind, Table, named_ends, plain_name
from gpu_graphmine.redaction import redact_urls

_ROW_BITS = 40
_CALENDAR_KEYS = "year month week day date dt ds hour minute time part partition bucket shard batch".split()
_WILD = r"[*?[]"


def list_parts(path: str) -> list[str] | None:
    """The files that a folder or pattern stands for, part 2 before part 10. None for a plain path."""
    (name, options), in_store, is_folder = (
        storage.split_options(path),
        storage.is_url(path),
        storage.is_folder(path),
    )
    if not is_folder and (
        not re.search(_WILD, name) or (storage.is_file if in_store else os.path.exists)(path)
    ):
        return None
    separator = "/" if in_store else os.sep
    root = name if is_folder else re.split(_WILD, name)[0].rpartition(separator)[0]
    if in_store:
        pattern = "**" if is_folder else name[len(root) + 1 :]
        below = [file for file in storage.files_below(root + options) if _matches(file, pattern)]
        parts = [storage.joined(root + options, quote(file, "/=")) for file in below]
    else:
        pattern = os.path.join(glob.escape(path), "**") if is_folder else path
        parts = list(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    if is_folder and storage.is_folder(storage.joined(path, "_delta_log")):
        raise InputError(
            f"{redact_urls(path)}: this is a Delta table, whose directory also keeps deleted rows; "
            "export its current version as Parquet"
        )
    # Writers leave markers such as _SUCCESS and _temporary/ beside the parts.
    parts = [part for part in parts if f"{separator}_" not in separator + part[len(root) :]]
    if not parts:
        raise InputError(f"{redact_urls(path)}: {'holds' if is_folder else 'matches'} no files")
    return sorted(parts, key=lambda part: [int(x) if x.isdecimal() else x for x in re.split(r"(\d+)", part)])


def would_be_listed(new_path: str, path: str) -> bool:
    """Whether `list_parts(path)` would include a file at `new_path`, or the files in a directory there."""

    def normalize(name: str) -> str:
        local_path = storage.to_local_path(name)
        return (
            storage.split_options(name)[0].rstrip("/") if local_path is None else os.path.realpath(local_path)
        )

    is_directory, name, new_name = storage.is_folder(path), normalize(path), normalize(new_path)
    if not is_directory and (not re.search(_WILD, name) or storage.is_file(path)):
        return False
    root = name if is_directory else re.split(_WILD, name)[0].rpartition("/")[0]
    relative = f"{new_name}/file"[len(root) + 1 :] if new_name == root else new_name[len(root) + 1 :]
    is_below = f"{new_name}/".startswith(f"{root}/") and "/_" not in f"/{relative}"
    return is_below and _matches(relative, "**" if is_directory else name[len(root) + 1 :])


def _matches(file: str, pattern: str) -> bool:
    """As `glob` would have it, which skips the names that start with a dot."""
    same_depth = "**" in pattern or file.count("/") == pattern.count("/")
    return same_depth and "/." not in f"/{file}" and fnmatch.fnmatchcase(file, pattern.replace("**/", "*"))


class PartsTable(Table):
    """The first part that holds anything says what the columns are. A later one may repeat the header."""

    def __init__(
        self, name: str, parts: list[str], header: bool | None, open_part: Callable[[str, bool | None], Table]
    ) -> None:
        self.name, self._open_part, self._header = redact_urls(name), open_part, header
        self._parts = list(itertools.dropwhile(lambda part: not storage.size_of(part), parts)) or parts[:1]
        self._share = range(len(self._parts))
        first = self._first = open_part(self._parts[0], header)
        self.comments, self.row_word, self.date_columns = first.comments, first.row_word, first.date_columns
        self._path, partition = name, parse_partition(self._parts[0], name) if first.names else {}
        self._partition_keys = [key for key in partition if first.find(key) is None]
        self.names = first.names and [*first.names, *self._partition_keys]
        self.width = first.width + len(self._partition_keys)
        self.partition_columns = range(first.width, self.width)
        values = [partition[key] for key in self._partition_keys]
        self.sample = [
            [*row, *[""] * (first.width - len(row)), *values] if values else row for row in first.sample
        ]

    def usual_ends(self) -> tuple[int, int]:
        if ends := named_ends(self.names or []):
            return ends
        for key in self._partition_keys:  # writers do not record where the column stood
            if plain_name(key) not in _CALENDAR_KEYS:
                raise self.ask_for_ends(f"the partition column {key!r} could be an end of an edge")
        return self._first.usual_ends()

    def keep_share(self, share: int, shares: int) -> None:
        count = len(self._parts)
        self._share = range(count * share // shares, count * (share + 1) // shares)

    def place(self, row: int) -> str:
        part, row = divmod(int(row), 1 << _ROW_BITS)
        return f"{redact_urls(self._parts[part])}, {self.row_word} {row}"

    def batches(self, columns: Sequence[tuple[int, Kind]]) -> Iterator[Batch]:
        for number in self._share:
            path = self._parts[number]
            if number and not storage.size_of(path):
                continue
            part = self._open_later(path) if number else self._first
            positions = self._positions_in(part)
            stored = [(positions[at], kind) for at, kind in columns if at < len(positions)]
            # Partition columns alone still need the row count.
            for batch in (
                part.batches(stored or [(self._select_label_column(positions), "label")]) if positions else ()
            ):
                rows, cells = np.asarray(batch.rows) + (number << _ROW_BITS), iter(batch.columns)
                yield Batch(
                    [
                        next(cells)
                        if at < len(positions)
                        else self._read_partition(path, at, kind, len(rows))
                        for at, kind in columns
                    ],
                    rows,
                )

    def _select_label_column(self, positions: list[int]) -> int:
        ends = named_ends(self._first.names or [])
        return positions[ends[0] if ends else 0]

    def _read_partition(self, path: str, index: int, kind: Kind, row_count: int) -> Any:
        from gpu_graphmine.io.cells import BadCell

        key = self.title(index)
        try:
            return repeat_value(parse_partition(path, self._path).get(key, ""), row_count, kind)
        except BadCell as bad:
            raise InputError(f"{redact_urls(path)}: the partition column {key} {bad.cause}") from None

    def _open_later(self, path: str) -> Table:
        if self._header is not False:
            try:
                part = self._open_part(path, None)
            except UnclearHeader:
                part = self._open_part(path, False)
            if part.names is not None or not part.sample:
                return part
            if sorted(map(str.casefold, part.sample[0])) != sorted(
                map(str.casefold, self._first.names or [])
            ):
                return part
        return self._open_part(path, self._header is not False)

    def _positions_in(self, part: Table) -> list[int]:
        """Where the part has each of the first part's columns. Empty if it has no rows to compare."""
        if part.names is None and not part.sample:
            return []
        names, width = self._first.names, self._first.width
        if part.names and names and part.names != names:
            found = [part.find(name) for name in names]
            if None not in found:
                return found  # type: ignore[return-value]
        elif part.width == width and (names or not part.names):
            return list(range(width))
        raise InputError(
            f"{part.name}: its columns are not those of {self._first.name}; name only the parts, as in 'part-*'"
        )
