"""Works out from a text file's first lines how it is laid out: separator, comments, title and header."""

import csv
import dataclasses
import itertools
import re
from collections import Counter
from dataclasses import dataclass

from gpu_graphmine.errors import InputError
from gpu_graphmine.io.graph_formats import check_signature
from gpu_graphmine.io.saved import MAGIC
from gpu_graphmine.io.table import DATE, SAMPLE_ROWS, named_ends

WHITESPACE = " "
SAMPLE_BYTES = 1 << 16
SPREADSHEET_ERROR = r"#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)"
_LONG_SEPARATORS = {"::": r"\d+::\d+(::.*)?", "->": r"\w+->\w+|[^\t,;|>]+ -> [^\t,;|>]+"}
_COLUMN_NAMES = (
    "user item page product action event country city category tag time date value count weight".split()
)
_MOST_TITLE_LINES = 5
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_PLAIN_COMMENT = re.compile(r"\s*[#%]([#%\s]|$)")
# What NetworkX's write_edgelist appends to a row, and a remark after one.
_ATTRIBUTES, _REMARK = re.compile(r"(?<=\s)\{.*"), re.compile(r"\s[#%](\s.*)?$")


class UnclearHeader(InputError):
    """The first row could be a header or an edge."""


@dataclass
class Layout:
    separator: str
    width: int
    names: list[str] | None
    header_line: str
    """The header as written; parts that were joined into one file repeat it."""
    skipped_lines: int
    marks_open_comments: bool
    """Whether every line that starts with # or % is a comment. Among text labels, `#tag` is a label."""
    comments: list[str]
    sample: list[list[str]]
    """The first rows."""
    first_row_line: int = 0
    long_separator: str = ""
    """A separator of several characters, for which `separator` is substituted."""


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def split_line(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        line = _ATTRIBUTES.sub("{}", _REMARK.sub("", line)).replace("\t", " ").strip()
    fields = [
        field.strip()
        for field in next(csv.reader([line[:SAMPLE_BYTES]], delimiter=separator, skipinitialspace=True))
    ]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def detect_layout(block: bytes, name: str, header: bool | None) -> Layout:
    text = block.decode("utf-8", errors="replace")
    if block.startswith(MAGIC):
        raise InputError(
            f"{name}: this is a saved object, not a table; `graphmine restore` writes a summary's edges"
        )
    if "\0" in text[:SAMPLE_BYTES]:
        raise InputError(
            f"{name}, line 1: this is not UTF-8 text; save it as UTF-8, or unpack it if it is an archive"
        )
    check_signature(name, text)
    first_lines = [line.strip() for line in text[:SAMPLE_BYTES].splitlines()[:SAMPLE_ROWS]]
    first_rows = [line for line in first_lines if line and line[0] not in "#%"]
    for long_separator, pattern in _LONG_SEPARATORS.items():
        if first_rows and all(re.fullmatch(pattern, line) for line in first_rows[1:] or first_rows):
            layout = _detect_table(text.replace(long_separator, "\t"), name, header)
            return dataclasses.replace(layout, long_separator=long_separator)
    if hint := re.match(r'"?sep=.?"?(?=[\r\n])', text):  # Excel's hint at the separator
        layout = _detect_table(text[hint.end() :], name, header)
        return dataclasses.replace(layout, skipped_lines=max(layout.skipped_lines, 1))
    return _detect_table(text, name, header)


def _detect_table(text: str, name: str, header: bool | None) -> Layout:
    lines = (match[1] for match in re.finditer(r"([^\r\n]*)(?:\r\n?|\n)", text))
    numbered_comments: list[tuple[int, str]] = []
    content: list[tuple[int, str]] = []
    for number, line in enumerate(lines):
        if _PLAIN_COMMENT.match(line):
            numbered_comments += [(number, line)] * (not content or content[-1][1].startswith("%Matrix"))
        elif re.search(r'[^\s,;|"]|"""', line):
            content.append((number, line))
            if len(content) == SAMPLE_ROWS:
                break
    unmarked = [
        (number, line)
        for number, line in content
        if line.lstrip()[:1] not in ("#", "%") or re.match(SPREADSHEET_ERROR, line)
    ]
    separator = _separator([line for _, line in unmarked or content])
    starts = [split_line(line, separator)[:1] for _, line in unmarked]
    numbered = sum(is_number(start[0]) or start[0] in "+-" for start in starts if start)
    hashtags = any(re.search(r"[\s,;|][#%]\w", line) for _, line in unmarked)
    marks_open_comments = 2 * numbered >= max(len(starts), 1) and not hashtags
    if marks_open_comments:
        numbered_comments += [(number, line) for number, line in content if number < unmarked[0][0]]
        content = unmarked
    comments = [line.strip() for _, line in sorted(numbered_comments)]
    rows = [split_line(line, separator) for _, line in content]
    if not rows:
        return Layout(separator, 2, None, "", 0, True, comments, [])

    in_comment = split_line(comments[-1].lstrip("#%"), separator) if comments else []
    has_names = named_ends(in_comment) or (
        separator != WHITESPACE
        and len(in_comment) > 2
        and comments[-1][0] == "#"
        and any(map(is_number, rows[0]))
        and all(re.fullmatch(r"[^\W\d][^:=]{0,40}", cell) for cell in in_comment)
    )
    comment_names = in_comment if len(in_comment) == len(rows[0]) and has_names else None
    if comment_names and not named_ends(rows[0]) and (header is None or any(map(is_number, rows[0]))):
        header = False
    if header is not False and _lacks_row_name_column(rows, content[0][1]):
        if not content[1][1].startswith('"'):
            raise InputError(
                f"{name}, line {content[0][0] + 1}: the header has one field less than the rows; name every "
                "column, or in R write the table with row.names=FALSE"
            )
        rows[0], header = ["", *rows[0]], True
    found = _find_header(rows, header)
    if found is None and header is None and _may_be_header(rows, text):
        raise UnclearHeader(
            f"{name}, line {content[0][0] + 1}: cannot tell whether {content[0][1]!r:.60} is a header or an edge; "
            "say which with --header or --no-header (header=)"
        )
    if found is None:
        width = len(rows[0]) if separator == WHITESPACE else _usual_width(rows)
        width = max(width, min(_usual_width(rows), 2))
        comment_names = comment_names and comment_names + [""] * (width - len(comment_names))
        return Layout(
            separator, width, comment_names, "", 0, marks_open_comments, comments, rows, content[0][0]
        )
    (number, line), names = content[found], rows[found]
    return Layout(
        separator, len(names), names, line, number + 1, marks_open_comments, comments, rows[found + 1 :]
    )


def _lacks_row_name_column(rows: list[list[str]], first_line: str) -> bool:
    """R's write.table starts each row with its name, and has no cell for that in the header."""
    first, below = rows[0], rows[1:]
    is_quoted = first_line.count('"') == 2 * len(first)
    return (
        len(first) > 1
        and set(map(len, below)) == {len(first) + 1}
        and not any(map(is_number, first))
        and (is_quoted or named_ends(first) is not None)
        and not _is_header(below[0], below[1:])
    )


def _separator(lines: list[str]) -> str:
    lines = [re.sub(r'"[^"]*"', "x", _ATTRIBUTES.sub("", line)) for line in lines[-SAMPLE_ROWS // 2 :]]
    for separator in "\t;,|":
        holding = [line for line in lines if separator in line]
        if 2 * len(holding) >= max(len(lines), 1):
            # Rows like "1 2 0,5" or "1 2<TAB>3" are separated by any white space.
            cells = [line.split(separator)[0].split() for line in holding]
            return (
                WHITESPACE
                if all(len(cell) > 1 and all(map(is_number, cell)) for cell in cells)
                else separator
            )
    return WHITESPACE


def _usual_width(rows: list[list[str]]) -> int:
    """The most fields that rows commonly fill; a last cell may often be empty."""
    counts = Counter(map(len, rows))
    return max(width for width, count in counts.items() if 10 * count >= max(counts.values()))


def _find_header(rows: list[list[str]], header: bool | None) -> int | None:
    """Which row is the header. Any rows above it are a title."""
    if header is False:
        return None
    width = _usual_width(rows[_MOST_TITLE_LINES:] or rows[-1:])
    for index, row in enumerate(rows[: _MOST_TITLE_LINES + 1]):
        below = rows[index + 1 :]
        is_data = all(map(is_number, row[:2])) and not header
        if is_data:
            return None
        if len(row) < width or (
            below and len(row) > width and not named_ends(row) and _is_header(below[0], below[1:])
        ):
            continue
        if header or _is_header(row, below):
            return index
        if len(row) == width and not (below and named_ends(below[0])):
            return None
    return None


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    if not row[0] and len(row) > 2:  # a data frame saved with its index
        return True
    if any(map(_is_value, row)):
        return False
    ends = named_ends(row)
    recurs = bool(set(row[:2]) & {cell for other in below if other != row for cell in other})
    if ends is not None and len(row[ends[0]]) > 1:
        return not (recurs and row[ends[0]][-1].isdigit())  # node1 and node2 can be labels
    if len(row) > 2 and len(set(row)) == len(row) and all(cell.lower() in _COLUMN_NAMES for cell in row):
        return True
    if recurs:
        return False
    if row[:2] in (["V1", "V2"], ["X1", "X2"]):  # R's default names
        return not any(re.fullmatch(r"[VX]\d+", cell) for other in below if other != row for cell in other)
    columns = itertools.zip_longest(*(other for other in below if other != row), fillvalue="")
    return ends is not None or any(
        _is_value(column[0]) and 10 * sum(map(_is_value, column)) >= 9 * len(column) for column in columns
    )


def _is_value(cell: str) -> bool:
    return is_number(cell) or DATE.fullmatch(cell) is not None


def _may_be_header(rows: list[list[str]], text: str) -> bool:
    """A first row of words that never come again, and that do not look like the labels below."""
    first = rows[0]
    if len(rows) < 2 or len(first) != len(rows[1]) or any(map(is_number, first)):
        return False
    if any(
        len(re.findall(rf"(?<![^\s,;|\"]){re.escape(cell)}(?![^\s,;|\"])", text)) > 1 for cell in first[:2]
    ):
        return False
    has_dotted_labels = any("." in cell for row in rows[1:] for cell in row[:2])
    pattern = r"[^\W\d_]{2,}[\w ()]*" if has_dotted_labels else r"[^\W\d_]{2,}[\w ().]*"
    return all(re.fullmatch(pattern, cell) for cell in first[:2]) and not (
        re.search(r"\d", first[0]) and re.sub(r"\d+", "", first[0]) == re.sub(r"\d+", "", rows[1][0])
    )
