"""Dates that do not start with the year, which are parsed only if the column itself settles their order."""

import datetime
import itertools
from collections.abc import Sequence
from typing import Any

from gpu_graphmine.io.cells import BadCell

_DATE_FORMATS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def find_date_format(sample: Sequence[str]) -> str | None:
    """None unless a format fits every cell, and all those that fit give the same dates."""
    formats = {}
    for date_format, clock_format in itertools.product(_DATE_FORMATS, _CLOCK_FORMATS):
        try:
            dates = tuple(datetime.datetime.strptime(cell, date_format + clock_format) for cell in sample)
        except ValueError:
            continue
        # 01/01 fits both numeric orders with one result, but says nothing about the later rows.
        formats[dates if "%b" in date_format.lower() else date_format] = date_format + clock_format
    return formats.popitem()[1] if len(formats) == 1 else None


def parse_dates(cells: Any, date_format: str) -> Any:
    """Arrow strings as timestamps. Raises BadCell."""
    import pyarrow.compute as pc

    timestamps = pc.strptime(cells, date_format, "s", error_is_null=True)
    if timestamps.null_count:
        row = pc.index(timestamps.is_null(), True).as_py()
        shown = cells[row].as_buffer().to_pybytes().decode(errors="replace")
        raise BadCell(row, f"has {shown!r:.60}, which is not a date in the first rows' format {date_format}")
    return timestamps
