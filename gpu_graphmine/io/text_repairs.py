"""What spreadsheets and data frames do to delimited text, undone where that is certain and else rejected."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from gpu_graphmine.io.cells import BadCell
from gpu_graphmine.io.date_formats import find_date_format, parse_dates
from gpu_graphmine.io.layout import SPREADSHEET_ERROR, WHITESPACE, Layout
from gpu_graphmine.io.table import DATE, Kind, is_canonical_integer

_NO_BREAK_SPACE = "\xa0".encode()
_SCIENTIFIC = r"\d(\.\d+)?[eE]\+\d\d"
_DECIMAL_COMMA = r"^-?(0,\d+|\d+,(\d\d?|\d{4,}))$"  # in 1,234 the comma could separate thousands
_NOT_AN_ID = {
    SPREADSHEET_ERROR: "a spreadsheet's error value",
    r"(?i:(grand |sub)?total:?)": "the label of a summary row; delete that row",
    _SCIENTIFIC: "an id that a spreadsheet has rounded; export the column as text",
    r"\d+( +\d+)+": "several fields; use one separator throughout",
}
_ANY_NOT_AN_ID = "|".join(_NOT_AN_ID)


def normalize_block(block: bytes, layout: Layout) -> bytes:
    """Keeps every line end, so line numbers stay valid."""
    if layout.long_separator:
        block = block.replace(layout.long_separator.encode(), layout.separator.encode())
    separator = rb" \t" if layout.separator == WHITESPACE else re.escape(layout.separator.encode())
    # The tests for one byte run at memory speed, and spare most blocks the regular expressions.
    if _NO_BREAK_SPACE[:1] in block and _NO_BREAK_SPACE in block:
        spaces, boundary = rb"(?:%b)+" % _NO_BREAK_SPACE, rb"%b\r\n" % separator
        padding = rb"%b(?= *[%b])|(?<![^%b])%b" % (spaces, boundary, boundary, spaces)
        block = re.sub(rb'("[^"\r\n]*")|%b' % padding, rb"\1", block)
    if layout.marks_open_comments and b"#" in block and re.search(SPREADSHEET_ERROR.encode(), block):
        # Quoted, an error value does not open a comment.
        block = re.sub(rb"(?m)^(%b)(?=[%b])" % (SPREADSHEET_ERROR.encode(), separator), rb'"\1"', block)
    return block


class CellRepairs:
    """Decides from the sample how the text cells of the requested columns are corrected."""

    def __init__(self, name: str, layout: Layout, columns: Sequence[tuple[int, Kind]]) -> None:
        self._has_decimal_commas = layout.separator == ";"
        self._has_certain_commas = any(
            re.match(_DECIMAL_COMMA, cell) for row in layout.sample for cell in row
        )
        samples = {
            index: [row[index] for row in layout.sample if len(row) > index]
            for index, kind in columns
            if kind == "label"
        }
        self._date_formats = {
            index: find_date_format([row[index] for row in layout.sample if len(row) > index])
            for index, kind in columns
            if kind == "time"
            and layout.sample
            and DATE.fullmatch("".join(layout.sample[0][index : index + 1]))
        }
        self._integer_columns = {
            index
            for index, cells in samples.items()
            if any(map(is_canonical_integer, cells))
            and all(is_canonical_integer(cell) or re.fullmatch(_ANY_NOT_AN_ID, cell) for cell in cells)
        }
        # A data frame turns a column of integers into floats if it ever had a gap.
        self._float_columns = {
            index
            for index, cells in samples.items()
            if self._integer_columns and cells and all(re.fullmatch(r"-?\d+\.0", cell) for cell in cells)
        }
        for index in samples.keys() - self._integer_columns:
            if rounded := [cell for cell in samples[index] if re.fullmatch(_SCIENTIFIC, cell)]:
                warnings.warn(
                    f"{name}: the label {rounded[0]} is in scientific notation; a spreadsheet may have rounded "
                    "distinct ids to it, so export the column as text",
                    stacklevel=2,
                )
                break

    def apply(self, cells: Any, index: int, kind: Kind) -> Any:
        """`cells` is an Arrow string array, or an int64 array, which needs no repair. Raises BadCell."""
        if kind == "time" and isinstance(cells, pa.Array) and (date_format := self._date_formats.get(index)):
            return parse_dates(cells, date_format)
        is_repaired = (
            index in self._integer_columns | self._float_columns
            if kind == "label"
            else self._has_decimal_commas
        )
        if not is_repaired or not isinstance(cells, pa.Array):
            return cells
        import pyarrow.compute as pc

        if kind != "label":
            is_certain = (
                self._has_certain_commas or pc.any(pc.match_substring_regex(cells, _DECIMAL_COMMA)).as_py()
            )
            has_points = pc.any(pc.match_substring(cells, ".")).as_py()
            return pc.replace_substring(cells, ",", ".") if is_certain and not has_points else cells
        if index in self._float_columns:
            if not pc.all(pc.match_substring_regex(cells, r"^(0|-?[1-9]\d{0,17})\.0$")).as_py():
                return pc.replace_substring_regex(cells, r"^(-?\d+)\.0$", r"\1")
            return pc.utf8_slice_codeunits(cells, 0, -2).cast(pa.int64()).to_numpy()
        row = pc.index(pc.match_substring_regex(cells, f"^({_ANY_NOT_AN_ID})$"), True).as_py()
        if row >= 0:
            cell = cells[row].as_py()
            cause = next(cause for pattern, cause in _NOT_AN_ID.items() if re.fullmatch(pattern, cell))
            raise BadCell(row, f"has {cell!r} among integers, which is {cause}")
        return cells
