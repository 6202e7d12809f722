"""Which columns of an event log hold the ends, the sign and the time of a change."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from gpu_graphmine.errors import InputError
from gpu_graphmine.io.cells import SIGNS
from gpu_graphmine.io.layout import is_number
from gpu_graphmine.io.table import DATE, ColumnChoice, Table, plain_name

NO_COLUMN = "none"
TimeNeed = Literal["required", "welcome", "for order"]
"""With "for order", times are read only if there are deletions, since the order then decides the result."""

_OPERATION_NAMES = ("op", "operation", "action", "change")
_MEASURE_NAMES = ("weight", "count", "rating", "score", "vote", "amount", "value")
_DELETION = re.compile(r"(\w+[ _.-])?(delet|remov|un(follow|friend|subscrib|link|lik|star|watch))[\w .-]*")
_TIME_NAMES = ("time", "timestamp", "datetime", "date", "ts", "t", "unixtime", "unixts", "createdat")
_CALENDAR_NUMBER = re.compile(r"(19|20)\d\d((0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?)?")
_MOST_OPERATIONS = 8
_EARLY_UNIX_TIME = 1e8  # 1973
_SPREADSHEET_DAYS = (32_874, 54_789)  # 1990 to 2050


@dataclass(frozen=True)
class ChangeColumns:
    source: int
    target: int
    sign: int | None
    time: int | None
    sign_is_certain: bool
    """Otherwise 1 and -1 may yet turn out to be weights, or the signs of a signed network."""


def find_change_columns(
    table: Table,
    source: ColumnChoice | None,
    target: ColumnChoice | None,
    sign: ColumnChoice | None,
    time: ColumnChoice | None,
    time_need: TimeNeed,
    sign_values: Collection[str] = (),
) -> ChangeColumns:
    """`sign_values` are the lower-case operations that the user has mapped."""
    chosen = [None if choice in (None, NO_COLUMN) else table.position(choice) for choice in (sign, time)]
    sign_at, time_at = chosen
    leads = table.width > 2 and (sign_at == 0 or _all_cells(table, 0, lambda cell: cell in ("+", "-")))
    if leads and table.names is None and source is None and target is None:  # TRIEST's layout
        ends, sign_at = (1, 2), 0 if sign is None else sign_at
    else:
        ends = table.ends(source, target)
    is_certain = sign_at is not None
    unassigned = [at for at in range(table.width) if at not in (*ends, sign_at, time_at)]
    if sign is None and sign_at is None:
        sign_at, is_certain = _find_sign(table, unassigned, sign_values)
    if sign_values and sign_at is None:
        raise InputError(
            f"{table.name}: cannot tell which column has the operations; name it with --sign-column"
        )
    if time is None and (time_need != "for order" or sign_at is not None):
        time_at = find_time(
            table, [at for at in unassigned if at != sign_at], leads or time_need == "required"
        )
    if time_at is None and time_need == "required":
        raise InputError(f"{table.name}: cannot tell which column holds times; name it with --time-column")
    used = [at for at in (*ends, sign_at, time_at) if at is not None]
    if len(set(used)) < len(used):
        raise InputError(f"{table.name}: {table.title(max(used, key=used.count))} is named for two things")
    return ChangeColumns(*ends, sign_at, time_at, is_certain)


def holds_dates(table: Table, position: int) -> bool:
    return position in table.date_columns or _all_cells(table, position, DATE.fullmatch)


def check_not_day_numbers(table: Table, position: int | None, remedy: str) -> None:
    """A spreadsheet writes a date without a format as its number of days since 1900, which are no seconds."""
    first, last = _SPREADSHEET_DAYS
    if position is not None and _all_cells(table, position, _CALENDAR_NUMBER.fullmatch):
        raise InputError(
            f"{table.name}: {table.title(position)} may hold years or dates written like 20241231; save them "
            f"like 2024-12-31, or {remedy}"
        )
    if position is not None and _all_cells(
        table, position, lambda cell: is_number(cell) and first <= _number(cell) < last
    ):
        raise InputError(
            f"{table.name}: {table.title(position)} may hold a spreadsheet's day numbers; save them as dates like "
            f"2024-12-31, or {remedy}"
        )


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _all_cells(table: Table, position: int, test: Callable[[str], object]) -> bool:
    cells = table.get_sample_column(position)
    return bool(cells) and all(map(test, cells))


def _find_sign(table: Table, unassigned: list[int], sign_values: Collection[str]) -> tuple[int | None, bool]:
    """A column of operations with unknown values is returned too, so that reading it reports them."""
    candidates = []  # (priority, column, whether it is certain)
    for at in unassigned:
        name, cells = plain_name(table.title(at)), [cell.lower() for cell in table.get_sample_column(at)]
        distinct = set(cells)
        # One odd cell among signs is a fault to report, not a reason to take deletions for insertions.
        odd = sum(cell not in SIGNS for cell in cells)
        holds_signs = odd < len(cells) and odd <= max(1, len(cells) // 20)
        is_text = not any(map(is_number, cells))
        has_words = holds_signs and is_text and bool(distinct & SIGNS.keys() - {"i", "a", "d"})
        has_deletions = len(distinct) <= _MOST_OPERATIONS and any(map(_DELETION.fullmatch, distinct))
        if name in _OPERATION_NAMES and (holds_signs or has_deletions):
            candidates.append((0, at, True))
        elif (has_words and name != "sign") or (is_text and distinct & set(sign_values)):
            candidates.append((1, at, True))
        elif name == "sign" or (holds_signs and not is_text and at == 2 and name not in _MEASURE_NAMES):
            candidates.append((2, at, not all(map(is_number, cells[:1]))))
        elif name in _OPERATION_NAMES or has_deletions or distinct == {"i", "d"}:
            candidates.append((3, at, True))
        elif holds_signs and "-1" in distinct and table.names and name not in _MEASURE_NAMES:
            candidates.append((4, at, False))
    return min(candidates)[1:] if candidates else (None, False)


def find_time(table: Table, unassigned: list[int], take_any_number: bool) -> int | None:
    stored = [at for at in unassigned if at not in table.partition_columns]
    if stored != unassigned and (finer := find_time(table, stored, take_any_number)) is not None:
        return finer
    names = [plain_name(table.title(at)) for at in unassigned]
    for name in _TIME_NAMES:
        if name in names:
            return unassigned[names.index(name)]

    def is_time(cell: str) -> object:
        return DATE.fullmatch(cell) or (is_number(cell) and _number(cell) > _EARLY_UNIX_TIME)

    found = [at for at in unassigned if at in table.date_columns or _all_cells(table, at, is_time)]
    if not found and take_any_number and table.names is None:
        found = [at for at in unassigned if _all_cells(table, at, is_number)]
    return found[0] if len(found) == 1 else None
