"""Turns a batch's cells into labels, numbers, signs or times, naming the first cell that is none."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_graphmine.engine import Array
from gpu_graphmine.graph.columns import label_column
from gpu_graphmine.io.table import Kind

_INSERTIONS = """1 +1 + 1.0 add added insert inserted ins create created follow followed friend subscribe link
connect i a"""
_DELETIONS = """-1 - -1.0 remove removed delete deleted del unfollow unfollowed unfriend unsubscribe unlink
disconnect d"""
SIGNS = dict.fromkeys(_INSERTIONS.split(), 1) | dict.fromkeys(_DELETIONS.split(), -1)
_EXPECTED = {
    "label": "UTF-8 text or an integer; save the file as UTF-8",
    "number": "a finite number written like 1234.5",
    "sign": "a sign (1 or + inserts, -1 or - deletes; --insert-value and --delete-value add others, and "
    "--sign-column none ignores the column)",
    "time": "a time (a number, or a date with the year first, like 2024-12-31 23:59:00)",
    "ticks": "an integer time, as in the first rows",
}


class BadCell(Exception):
    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


def convert_cells(cells: Any, kind: Kind) -> Any:
    """`cells` is an int64 NumPy array or an Arrow array. Raises BadCell."""
    if isinstance(cells, np.ndarray):
        if kind in ("label", "ticks"):
            return cells
        values = cells.astype(np.float64)
    else:
        if cells.null_count:
            raise BadCell(int(cells.is_null().to_numpy(zero_copy_only=False).argmax()), "is empty")
        values = _convert_or_locate(cells, kind)
        if kind in ("label", "ticks"):
            return values
    valid = abs(values) == 1 if kind == "sign" else np.isfinite(values)
    if not valid.all():
        raise _refusal(cells, int(valid.argmin()), kind)
    return values.astype(np.int8) if kind == "sign" else values


def _refusal(cells: Any, index: int, kind: Kind) -> BadCell:
    cell = cells[index : index + 1]
    if getattr(cell, "type", None) == pa.large_string():
        shown = cell.view(pa.large_binary()).tolist()[0].decode(errors="replace")
    else:
        shown = cell.tolist()[0]
    return BadCell(index, f"has {shown!r:.60}, which is not {_EXPECTED[kind]}")


def _convert_or_locate(cells: Any, kind: Kind) -> Any:
    convert = _CONVERTERS[kind]
    try:
        return convert(cells)
    except (ValueError, NotImplementedError):
        good, bad = 0, len(cells)
    # Arrow does not say where a cast failed, so find the shortest prefix that fails.
    while bad - good > 1:
        middle = (good + bad) // 2
        try:
            convert(cells[:middle])
            good = middle
        except (ValueError, NotImplementedError):
            bad = middle
    raise _refusal(cells, good, kind)


def _labels(cells: Any) -> Any:
    cells.validate(full=True)
    if cells.type == pa.uint64() or (pa.types.is_decimal(cells.type) and not cells.type.scale):
        try:
            cells = cells.cast(pa.int64())
        except ValueError:  # as in a text file, an integer beyond int64 is a string
            cells = cells.cast(pa.large_string())
    return label_column(cells, "the column")


def _numbers(cells: Any) -> Array:
    return cells.cast(pa.float64(), safe=False).to_numpy()


def look_up_signs(cells: Any, signs: Mapping[str, int] = SIGNS) -> Array:
    """0 for a cell that is not in `signs`."""
    words = cells.cast(pa.large_string()).dictionary_encode()
    return np.array([signs.get(word.lower(), 0) for word in words.dictionary.tolist()])[
        words.indices.to_numpy()
    ]


def _times(cells: Any) -> Array:
    """Numbers as they are, and dates as seconds since 1970, in UTC unless they name a zone."""
    if not pa.types.is_temporal(cells.type):
        try:
            return _numbers(cells)
        except ValueError:
            pass
    if cells.type in (pa.string(), pa.large_string()):
        import pyarrow.compute as pc

        cells = pc.replace_substring(cells, "/", "-")  # with the year first, as the cast demands, it is clear
        if pc.any(pc.ends_with(cells, " UTC")).as_py():  # as BigQuery writes it
            cells = pc.replace_substring(cells, " UTC", "")
    try:
        stamps = cells.cast(pa.timestamp("ns"))
    except ValueError:
        stamps = cells.cast(pa.timestamp("ns", "UTC"))
    seconds, nanoseconds = np.divmod(stamps.cast(pa.int64()).to_numpy(), 10**9)
    return seconds + nanoseconds / 1e9


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "label": _labels,
    "number": _numbers,
    "sign": look_up_signs,
    "time": _times,
    "ticks": lambda cells: cells.cast(pa.int64()).to_numpy(),
}
