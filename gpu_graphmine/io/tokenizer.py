"""Splits lines of text into fields and parses integers, in one compiled pass.

Arrow's CSV reader cannot take runs of spaces or comments between rows, nor keep 007 apart from 7 without
making every label a string.
"""

from typing import NamedTuple

from gpu_graphmine.engine.intrinsics import I32, I64, U8, Bools, I32Table, I64Table, host_loop, i64, inline

NEWLINE, RETURN, SPACE, TAB, QUOTE, HASH, PERCENT, MINUS, ZERO, BRACE = b'\n\r \t"#%-0{'
FINE, TOO_FEW, TOO_MANY, BAD_QUOTE = range(4)
_MOST_DIGITS = 19
_TENTH_OF_LIMIT = 2**63 // 10


class Dialect(NamedTuple):
    separator: int
    """A byte; SPACE stands for any run of spaces and tabs."""
    least_fields: int
    most_fields: int
    marks_open_comments: bool
    header: U8
    slots: I32
    """For each of the file's columns, its row in the tables of `Fields`, or -1 if it is not wanted."""


class Fields(NamedTuple):
    starts: I32Table
    ends: I32Table
    integers: I64Table
    all_integers: Bools
    lines: I64


@inline
def _ends_line(byte: int) -> bool:
    return byte == NEWLINE or byte == RETURN


@inline
def _is_blank(byte: int, separator: int) -> bool:
    return byte == SPACE or (byte == TAB and separator != TAB)


@inline
def _skip_blanks(text: U8, at: int, separator: int) -> int:
    while _is_blank(text[at], separator):
        at += 1
    return at


@inline
def _line_end(text: U8, at: int) -> int:
    while not _ends_line(text[at]):
        at += 1
    return at


@inline
def _is_plain_comment(text: U8, at: int) -> bool:
    return (text[at] == HASH or text[at] == PERCENT) and (text[at + 1] <= SPACE or text[at + 1] == text[at])


@inline
def _holds_no_row(text: U8, at: int, dialect: Dialect) -> bool:
    if text[at] == HASH or text[at] == PERCENT:
        if dialect.marks_open_comments or _is_plain_comment(text, at):
            return True
    matched = 0
    while matched < len(dialect.header) and text[at + matched] == dialect.header[matched]:
        matched += 1
    return matched == len(dialect.header) and _ends_line(text[at + matched])


@inline
def _unquote(text: U8, at: int) -> tuple[int, int]:
    """Undo doubled quotes in place. Returns where the content ends and where reading goes on, or -1."""
    end = at
    while not _ends_line(text[at]):
        if text[at] == QUOTE:
            at += 1
            if text[at] != QUOTE:
                return end, at
        text[end] = text[at]
        end, at = end + 1, at + 1
    return end, -1


@inline
def scan_integer(text: U8, start: int) -> tuple[int, int]:
    """The longest integer at `start` that prints back as written, and where it ends."""
    negative = text[start] == MINUS
    first = start + i64(negative)
    if text[first] == ZERO:
        return 0, start + i64(not negative)
    at, value = first, 0  # gathered below zero, where int64 reaches one further
    while ZERO <= text[at] <= ZERO + 9:
        digit = i64(text[at]) - ZERO
        if at - first >= _MOST_DIGITS - 1 and (
            value < -_TENTH_OF_LIMIT or (value == -_TENTH_OF_LIMIT and digit > 7 + i64(negative))
        ):
            break
        value, at = value * 10 - digit, at + 1
    return (value if negative else -value), (at if at > first else start)


@inline
def _scan_field(text: U8, start: int, separator: int, column: int) -> tuple[int, int, int, int, bool]:
    """A field's start and end, where reading goes on (-1 after a bad quote), and its value if an integer."""
    if text[start] == QUOTE:
        end, at = _unquote(text, start + 1)
        if at >= 0:
            text[end] = QUOTE  # so that digits left over from undoubling are not read as part of the field
            after = _skip_blanks(text, at, separator)
            if not (
                _ends_line(text[after]) or text[after] == separator or (separator == SPACE and after > at)
            ):
                at = -1
        value, integer_end = scan_integer(text, start + 1)
        return start + 1, end, at, value, integer_end == end
    value, integer_end = scan_integer(text, start)
    at = integer_end
    if separator == SPACE and column >= 2 and text[start] == BRACE:
        at = _line_end(text, at)
    while not (_ends_line(text[at]) or text[at] == separator or (separator == SPACE and text[at] == TAB)):
        at += 1
    end = at
    while end > integer_end and _is_blank(text[end - 1], separator):
        end -= 1
    return start, end, at, value, integer_end == end


@host_loop
def split_fields(text: U8, dialect: Dialect, fields: Fields) -> tuple[int, int, int, int]:
    """Fill `fields` from text that ends with a line end.

    Returns the rows filled, the lines passed, and what stopped it: a fault and the fields on that line.
    """
    separator = dialect.separator
    at, row, line = 0, 0, 0
    while at < len(text):
        at = _skip_blanks(text, at, separator)
        if _holds_no_row(text, at, dialect):
            at = _line_end(text, at)
        column, filled = 0, 0
        while not _ends_line(text[at]) and not (separator == SPACE and _is_plain_comment(text, at)):
            start, end, at, value, is_integer = _scan_field(text, at, separator, column)
            if at < 0:
                return row, line, BAD_QUOTE, column
            if end > start:
                filled = column + 1
            slot = dialect.slots[column] if column < len(dialect.slots) else -1
            if slot >= 0:
                fields.starts[slot, row], fields.ends[slot, row] = start, end
                fields.integers[slot, row] = value
                if end > start and not is_integer:
                    fields.all_integers[slot] = False
            at = _skip_blanks(text, at, separator)
            if text[at] == separator:
                at = _skip_blanks(text, at + 1, separator)
            column += 1
        if filled > 0:
            if filled < dialect.least_fields or filled > dialect.most_fields:
                return row, line, (TOO_FEW if filled < dialect.least_fields else TOO_MANY), filled
            fields.lines[row] = line
            row += 1
        at = _line_end(text, at) + 1
        if at < len(text) and text[at - 1] == RETURN and text[at] == NEWLINE:
            at += 1
        line += 1
    return row, line, FINE, 0


@host_loop
def count_line_ends(text: U8) -> int:
    count = i64(len(text) > 0)
    for at in range(len(text) - 1):
        count += i64((text[at] == NEWLINE) | ((text[at] == RETURN) & (text[at + 1] != NEWLINE)))
    return count


@host_loop
def gather_fields(text: U8, starts: I32, offsets: I64, joined: U8) -> None:
    """Copy fields side by side, as Arrow stores strings."""
    for row in range(len(starts)):
        for step in range(offsets[row + 1] - offsets[row]):
            joined[offsets[row] + step] = text[starts[row] + step]
