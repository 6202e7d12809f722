"""Observed cascades: who acted in which, and when."""

import dataclasses
import os
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Labels
from gpu_graphmine.graph.columns import label_column
from gpu_graphmine.graph.labels import matching_numbers
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.io.files import PathLike, format_of, open_table
from gpu_graphmine.io.frames import FrameTable
from gpu_graphmine.io.table import Kind, Table, plain_name, same_kind
from gpu_graphmine.io.times import as_times
from gpu_graphmine.primitives.arrays import run_starts

_NAMES = {
    "cascade": "cascade trace item meme post topic".split(),
    "node": "node user site".split(),
    "time": "time timestamp date".split(),
    "parent": ["parent"],
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Cascades:
    """Activations, by cascade and then node. A node that acts twice in one cascade counts the first time.

    The arrays are on the host. `cascades`, `nodes` and `parents` hold positions in `names` and `labels`.
    """

    names: Labels
    labels: Labels
    cascades: Array
    nodes: Array
    times: Array
    parents: Array | None
    """Whom each activation came from. A cascade's first names itself."""
    num_repeats: int
    outside_node: str | None = None
    """The label that opens each cascade of a SPINE file."""

    @classmethod
    def from_columns(cls, cascade: Any, node: Any, time: Any, parent: Any = None) -> "Cascades":
        """Times are numbers or dates."""
        ends = [
            label_column(column, name)
            for name, column in (("node", node), ("parent", parent))
            if column is not None
        ]
        names, [cascades] = number_labels(cpu_engine(), [label_column(cascade, "cascade")])
        labels, (nodes, *parents) = number_labels(cpu_engine(), ends)
        if len({len(cascades), len(nodes), *map(len, parents)}) > 1:
            raise InputError("the columns of the cascades differ in length")
        if not len(nodes):
            raise InputError("the cascades have no activation")
        times, keys = to_host(as_times(time, len(nodes))), cascades.astype(np.int64) << 32 | nodes
        order = np.lexsort((times, keys))
        order = order[run_starts(cpu_engine(), keys[order])]
        first_parents = parents[0][order] if parents else None
        return cls(
            names, labels, cascades[order], nodes[order], times[order], first_parents, len(nodes) - len(order)
        )

    def __len__(self) -> int:
        return len(self.names)

    def numbers_in(self, labels: Labels) -> Array:
        """Where each of our labels is among those of a graph, or -1."""
        return matching_numbers(self.labels, labels)

    def only(self, kept: Array) -> "Cascades":
        """The activations of a mask."""
        columns = self.names.take(self.cascades[kept]), self.labels.take(self.nodes[kept]), self.times[kept]
        return Cascades.from_columns(
            *columns, None if self.parents is None else self.labels.take(self.parents[kept])
        )

    def save(self, path: PathLike) -> None:
        """Write a table, or SPINE's format if the name ends in .out."""
        from gpu_graphmine.diffusion.spine.files import write_traces
        from gpu_graphmine.io.writing import write_table

        if format_of(path) == ".out":
            return write_traces(path, self)
        columns = {
            "cascade": self.names.take(self.cascades),
            "node": self.labels.take(self.nodes),
            "time": self.times,
        }
        write_table(
            path, columns | ({} if self.parents is None else {"parent": self.labels.take(self.parents)})
        )

    def __repr__(self) -> str:
        return (
            f"<Cascades: {len(self):,} cascades, {len(self.nodes):,} activations, {len(self.labels):,} nodes>"
        )


def read_cascades(path: PathLike, *, header: bool | None = None) -> Cascades:
    """Read SPINE's .out, or a table with the columns cascade, node, time and perhaps parent.

    Columns are taken by name, or else in that order. A table of one cascade needs no column for it.
    """
    if format_of(path) == ".out":
        from gpu_graphmine.diffusion.spine.files import read_traces

        return read_traces(path)
    return _of_table(open_table(path, header))


def as_cascades(given: Any) -> Cascades:
    """From a path, a data frame, a dict or tuple of columns, or a list of rows."""
    if isinstance(given, Cascades):
        return given
    if isinstance(given, str | os.PathLike):
        return read_cascades(given)
    if isinstance(given, list):
        given = tuple(zip(*given, strict=True))
    if isinstance(given, tuple) and len(given) in (2, 3, 4):
        return Cascades.from_columns(*([np.zeros(len(given[0]), np.int64)] * (len(given) == 2)), *given)
    if isinstance(given, dict) or hasattr(given, "columns"):
        return _of_table(FrameTable(given))
    raise InputError("cascades must be a path, a data frame, or columns or rows of cascade, node and time")


def _of_table(table: Table) -> Cascades:
    plain = [plain_name(name) for name in table.names or []]
    places = {
        role: next((plain.index(n) for n in names if n in plain), None) for role, names in _NAMES.items()
    }
    if (
        places["node"] is None
        or places["time"] is None
        or (places["cascade"] is None and table.width > 2 + ("parent" in plain))
    ):
        if (
            any(plain) and any(place not in (None, at) for at, place in enumerate(places.values()))
        ) or not 2 <= table.width <= 4:
            raise InputError(
                f"{table.name}: needs the columns cascade, node and time, so named or in that order"
            )
        order = (
            ["node", "time"]
            if table.width == 2
            else ["cascade", "node", "time"] + ["parent"] * (not plain or "parent" in plain)
        )
        places = dict(zip(order, range(table.width), strict=False))
    wanted: dict[str, tuple[int, Kind]] = {
        role: (place, "time" if role == "time" else "label")
        for role, place in places.items()
        if place is not None
    }
    columns = dict(zip(wanted, table.read(list(wanted.values())), strict=True))
    if "parent" in columns and table.is_file:
        columns["node"], columns["parent"] = same_kind(columns["node"], columns["parent"])
    try:
        return Cascades.from_columns(**{"cascade": np.zeros(len(columns["time"]), np.int64), **columns})
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
