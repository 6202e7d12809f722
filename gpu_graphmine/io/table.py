"""What every tabular source offers: named or numbered columns, read in batches."""

import abc
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gpu_graphmine.engine import Array, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph.columns import LabelColumn, is_text

ColumnChoice = int | str
"""A column's name, its position from 0 as an int, or its position from 1 as text, as on a command line."""
Kind = Literal["label", "number", "sign", "time", "ticks"]
SAMPLE_ROWS = 200
DATE = re.compile(
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[ -][A-Z][a-z]{2,8}[ -]\d{4}|[A-Z][a-z]{2,8} \d\d?, \d{4})([ T].*|Z)?"
)

END_NAMES = [
    tuple(pair.split("/"))
    for pair in """source/target src/dst src/dest src/tgt source/destination source/dest from/to fromnode/tonode
    start/end head/tail sender/receiver sender/recipient node1/node2 id1/id2 user1/user2 vertex1/vertex2
    nodea/nodeb follower/followee parent/child origin/destination user/item user/movie u/v i/j""".split()
]
_NOT_AN_END = {"", *"id edge index row record op operation time timestamp date weight sign unnamed0".split()}


def is_canonical_integer(text: str) -> bool:
    """Whether the text is an int64 that prints back as written."""
    return re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) is not None and -(2**63) <= int(text) < 2**63


def plain_name(name: str) -> str:
    """`From_Node ID` becomes `fromnode`, and Neo4j's `:START_ID(Account)` becomes `start`."""
    letters = re.sub(r"(?<=_id)\(.*\)$|[\W_]", "", name.lower())
    return letters.removesuffix("id") or letters


def named_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The positions of a source and a target column that are called so."""
    plain = [plain_name(name) for name in names]
    return next(((plain.index(a), plain.index(b)) for a, b in END_NAMES if a in plain and b in plain), None)


@dataclass
class Batch:
    """Consecutive rows. Labels are label columns, numbers and times float64, ticks int64, and signs int8."""

    columns: list[Any]
    rows: Sequence[int] | Array
    """Each row's number in the file, for messages."""


class Table(abc.ABC):
    """A source of rows that is read once."""

    name: str
    width: int
    names: list[str] | None = None
    comments: Sequence[str] = ()
    """The comment lines above the first row."""
    sample: Sequence[Sequence[str]] = ()
    """The first rows of a file, as text."""
    partition_columns: Sequence[int] = ()
    """Those whose values come from directory names."""
    date_columns: Sequence[int] = ()
    """Those that the format itself declares to hold dates."""
    row_word = "row"
    is_file = True
    can_reopen = True
    """False for a pipe."""

    @abc.abstractmethod
    def batches(self, columns: Sequence[tuple[int, Kind]]) -> Iterator[Batch]: ...

    def read(self, columns: Sequence[tuple[int, Kind]]) -> list[Any]:
        """Whole columns. If any label is text, integer labels become text too, spelled as in the file."""
        batches = [batch.columns for batch in self.batches(columns)]
        return [
            join_labels([batch[index] for batch in batches])
            if kind == "label"
            else np.concatenate([batch[index] for batch in batches] or [np.empty(0)])
            for index, (_, kind) in enumerate(columns)
        ]

    def keep_share(self, share: int, shares: int) -> None:  # noqa: B027
        """Read only some of a folder's parts, so that several processes can each take a share."""

    def place(self, row: int) -> str:
        return f"{self.name}, {self.row_word} {row}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.place(row)}: {cause}")

    def title(self, position: int) -> str:
        return self.names[position] if self.names and self.names[position] else f"column {position + 1}"

    def get_sample_column(self, index: int) -> list[str]:
        return [row[index] for row in self.sample if len(row) > index]

    def find(self, *names: str) -> int | None:
        """The first of these columns that the table has, whatever its letter case."""
        for fold in (str, str.casefold):
            own = [fold(name) for name in self.names or []]
            for name in map(fold, names):
                if own.count(name) > 1:
                    raise InputError(f"{self.name}: two columns are called {name!r}; choose one by position")
                if name in own:
                    return own.index(name)
        return None

    def position(self, choice: ColumnChoice) -> int:
        found = self.find(choice) if isinstance(choice, str) else choice
        if found is None and str(choice).isdecimal():
            found = int(choice) - 1
        if found is None or not 0 <= found < self.width:
            lowest = int(isinstance(choice, str))
            known = f"{', '.join(map(repr, self.names))} or " if self.names else ""
            raise InputError(
                f"{self.name}: there is no column {choice!r}; "
                f"the columns are {known}{lowest} to {self.width - 1 + lowest}"
            )
        return found

    def ends(self, source: ColumnChoice | None, target: ColumnChoice | None) -> tuple[int, int]:
        """The positions of the source and target columns."""
        if self.width < 2:
            raise InputError(f"{self.name}: an edge list needs two columns, and this has {self.width}")
        first, second = self.usual_ends() if source is None and target is None else self._unchecked_ends()
        first = first if source is None else self.position(source)
        second = second if target is None else self.position(target)
        if first == second:
            raise InputError(f"{self.name}: source and target are both {self.title(first)}; name each")
        return first, second

    def usual_ends(self) -> tuple[int, int]:
        """The source and target columns when the user names neither. Asks where that would be a guess."""
        ends = self._unchecked_ends()
        if self.names and self.width > 2 and not named_ends(self.names):
            for name, cells in ((self.names[end], self.get_sample_column(end)) for end in ends):
                if plain_name(name) in _NOT_AN_END or (cells and all(map(DATE.fullmatch, cells))):
                    raise self.ask_for_ends(f"the column {name!r} does not look like an end of an edge")
        return ends

    def _unchecked_ends(self) -> tuple[int, int]:
        has_index_column = self.names is not None and self.width > 2 and not self.names[0]
        return named_ends(self.names or []) or ((1, 2) if has_index_column else (0, 1))

    def ask_for_ends(self, reason: str) -> InputError:
        return InputError(
            f"{self.name}: {reason}; name the ends with --source-column and --target-column (source=, target=)"
        )


def join_labels(parts: Sequence[LabelColumn]) -> LabelColumn:
    if not any(map(is_text, parts)):
        return np.concatenate(parts) if parts else np.empty(0, np.int64)
    import pyarrow as pa

    return pa.chunked_array([chunk for part in parts for chunk in as_text(part).chunks], pa.large_string())


def as_text(column: LabelColumn) -> LabelColumn:
    import pyarrow as pa

    return (
        column if is_text(column) else pa.chunked_array([pa.array(to_host(column)).cast(pa.large_string())])
    )


def same_kind(*columns: LabelColumn) -> list[LabelColumn]:
    """Columns of one file that share their labels: 7 in one is "7" in another that also holds text."""
    return [as_text(column) for column in columns] if any(map(is_text, columns)) else list(columns)
