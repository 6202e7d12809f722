"""Matrix Market files: what their first lines declare, whether their entries agree, and writing them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Graph, Labels
from gpu_graphmine.graph.columns import is_text
from gpu_graphmine.graph.exports import arrow_array
from gpu_graphmine.io.atomic import atomic_file
from gpu_graphmine.io.files import PathLike, codec_of
from gpu_graphmine.io.table import Kind, Table

_NODES_ALWAYS_BELIEVED = 10_000_000
_MOST_NODES_PER_ENTRY = 16


def declares_matrix_market(table: Table) -> bool:
    """Network Repository writes the banner with one percent sign."""
    return bool(table.comments) and table.comments[0].lower().startswith(("%%matrixmarket", "%matrixmarket"))


def check_banner(table: Table) -> None:
    """For a .mtx file, whose size line would otherwise be read as a loop."""
    first = table.sample[0] if table.sample else ()
    if not declares_matrix_market(table) and _is_size_line(first) and first[0] == first[1]:
        raise InputError(
            f"{table.name}: has a size line but no Matrix Market banner; add a first line like "
            "'%%MatrixMarket matrix coordinate pattern symmetric', or delete the size line"
        )


def _is_size_line(cells: Sequence[str]) -> bool:
    return len(cells) == 3 and all(map(str.isdecimal, cells))


def take_size_line(table: Any) -> list[int]:
    """The rows, columns and entries that the file declares. Only entries are left to read."""
    if not hasattr(table, "take_first_row"):
        raise InputError(f"{table.name}: a Matrix Market file cannot be read in parts; name the file")
    size = table.comments[-1].lstrip("%").split()
    if not _is_size_line(size) or (table.sample and _is_size_line(table.sample[0])):
        size = table.take_first_row(width_below=2 if "pattern" in table.comments[0].lower() else 3)
    if not _is_size_line(size):
        raise InputError(
            f"{table.name}: the size line must give rows, columns and entries, not {' '.join(size)!r}"
        )
    return list(map(int, size))


class Matrix(NamedTuple):
    name: str
    height: int
    width: int
    entries: int
    has_values: bool
    symmetric: bool

    @classmethod
    def declared_by(cls, table: Table, bipartite: bool) -> "Matrix":
        """Only entries are left to read."""
        words = table.comments[0].lower().split()[1:]
        if (
            len(words) != 4
            or words[:2] != ["matrix", "coordinate"]
            or words[2] not in ("pattern", "integer", "real")
            or words[3] not in ("general", "symmetric")
        ):
            raise table.error(
                1, "only real, integer or pattern coordinate matrices, general or symmetric, are graphs"
            )
        height, width, entries = take_size_line(table)
        if height != width and not bipartite:
            raise InputError(
                f"{table.name}: the matrix is {height} x {width}; read it with --bipartite (bipartite=True)"
            )
        if height > max(_NODES_ALWAYS_BELIEVED, _MOST_NODES_PER_ENTRY * entries):
            raise InputError(
                f"{table.name}: the size line declares {height:,} nodes for only {entries:,} entries"
            )
        return cls(table.name, height, width, entries, words[2] != "pattern", words[3] == "symmetric")

    def is_directed(self, directed: bool | None, bipartite: bool) -> bool:
        return not (self.symmetric or bipartite) if directed is None else directed

    def check_count(self, count: int) -> None:
        if count != self.entries:
            raise InputError(
                f"{self.name}: the size line promises {self.entries:,} entries, but there are {count:,}"
            )

    def check_entries(self, src: Any, dst: Any) -> None:
        for ends, limit in ((src, self.height), (dst, self.width)):
            if is_text(ends) or (len(ends) and not 1 <= ends.min() <= ends.max() <= limit):
                raise InputError(
                    f"{self.name}: an entry lies outside the declared {self.height} x {self.width} matrix"
                )


def read_matrix_market(
    table: Any, directed: bool | None, weighted: bool, bipartite: bool, **options: Any
) -> Graph:
    matrix = Matrix.declared_by(table, bipartite)
    columns: list[tuple[int, Kind]] = [(0, "label"), (1, "label"), (2, "number")]
    src, dst, *values = table.read(columns[: 2 + (matrix.has_values and weighted)])
    matrix.check_count(len(src))
    matrix.check_entries(src, dst)
    if matrix.symmetric and (directed or bipartite):
        off_diagonal = src != dst
        src, dst = np.concatenate([src, dst[off_diagonal]]), np.concatenate([dst, src[off_diagonal]])
        values = [np.concatenate([column, column[off_diagonal]]) for column in values]
    directed, nodes = (
        matrix.is_directed(directed, bipartite),
        None if bipartite else np.arange(1, matrix.height + 1),
    )
    return Graph.from_edges(
        src, dst, values[0] if values else None, directed, nodes, bipartite=bipartite, **options
    )


def write_matrix_market(
    path: PathLike, labels: Labels, entries: int, directed: bool, batches: Iterable[tuple[Array, Array]]
) -> None:
    """Write a pattern matrix from batches of node numbers."""
    import pyarrow as pa
    import pyarrow.csv

    count = len(labels)
    if codec_of(path):
        raise InputError(f"{path}: Matrix Market is written uncompressed; end the name in .mtx")
    if not (labels.are_integers and np.array_equal(np.sort(labels.host), np.arange(1, count + 1))):
        raise InputError(
            f"{path}: Matrix Market needs the labels 1 to {count}; write an edge list and --nodes"
        )
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    with atomic_file(path) as file:
        kind = "general" if directed else "symmetric"
        file.write(f"%%MatrixMarket matrix coordinate pattern {kind}\n{count} {count} {entries}\n".encode())
        for tails, heads in batches:
            ends = labels.take(tails), labels.take(heads)
            rows, columns = ends if directed else (np.maximum(*ends), np.minimum(*ends))
            pyarrow.csv.write_csv(
                pa.table([arrow_array(rows), arrow_array(columns)], ["i", "j"]), file, options
            )
