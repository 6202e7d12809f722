"""A graph in steps of time. A cell is a pair of nodes in one step, as one number."""

from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine, to_host
from gpu_graphmine.engine.intrinsics import I32, I64, inline
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Labels
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.io.events import as_table, require_seconds, time_column
from gpu_graphmine.io.table import ColumnChoice, same_kind
from gpu_graphmine.primitives.arrays import distinct
from gpu_graphmine.units import parse_span


class Grid(NamedTuple):
    nodes: int
    steps: int

    @property
    def pairs(self) -> int:
        return self.nodes * (self.nodes - 1) // 2

    def split(self, cells: Array) -> tuple[Array, Array, Array]:
        pairs = cells // self.steps
        lows = pairs // self.nodes
        return lows, pairs - lows * self.nodes, cells - pairs * self.steps


@inline
def cell_of(grid: Grid, one: int, other: int, step: int) -> int:
    return (min(one, other) * grid.nodes + max(one, other)) * grid.steps + step


class Timelines(NamedTuple):
    """For each node, its neighbours with the step of each meeting, by neighbour and then step."""

    indptr: I64
    neighbors: I32
    steps: I32

    @classmethod
    def of(cls, engine: Engine, grid: Grid, cells: Array) -> "Timelines":
        cells = engine.asarray(cells)
        lows, highs, steps = grid.split(cells)
        keys = engine.sort(engine.xp.concatenate([cells, (highs * grid.nodes + lows) * grid.steps + steps]))
        del lows, highs, steps
        indptr = engine.xp.searchsorted(keys, engine.xp.arange(grid.nodes + 1) * (grid.nodes * grid.steps))
        steps = (keys % grid.steps).astype(np.int32)
        keys //= grid.steps
        return cls(indptr, (keys % grid.nodes).astype(np.int32), steps)


class Snapshots(NamedTuple):
    labels: Labels
    starts: Array
    """The time at which each step begins. Steps without an edge are left out."""
    cells: Array
    """Of the edges, sorted, on the host."""

    @property
    def grid(self) -> Grid:
        return Grid(len(self.labels), len(self.starts))


def as_snapshots(
    given: Any,
    step: Any,
    source: ColumnChoice | None,
    target: ColumnChoice | None,
    time: ColumnChoice | None,
    header: bool | None,
) -> Snapshots:
    if hasattr(given, "is_multigraph") and hasattr(given, "adj"):
        given = list(given.edges(data=time or "time"))
        if any(row[2] is None for row in given):
            raise InputError(f"every edge needs the attribute {time or 'time'!r}")
        time = None
    table, (length, in_seconds) = as_table(given, header), parse_span(step, "step")
    ends = table.ends(source, target)
    at = time_column(table, time, ends)
    src, dst, times = table.read([(ends[0], "label"), (ends[1], "label"), (at, "time")])
    if len({len(src), len(dst), len(times)}) > 1:
        raise InputError("the columns of the edges differ in length")
    times, engine = to_host(times), cpu_engine()
    if in_seconds:
        require_seconds(table, at, times)
    labels, (src, dst) = number_labels(engine, same_kind(src, dst) if table.is_file else [src, dst])
    if not (is_edge := src != dst).any():
        raise InputError(f"{table.name}: has no edge between two different nodes")
    if np.ptp(times) / length > 2**53:
        raise InputError(f"the step {step!r} is too short for these times")
    bins, [steps] = number_labels(engine, [((times[is_edge] - times.min()) // length).astype(np.int64)])
    if len(labels) ** 2 * len(bins) >= 2**60:
        raise InputError(f"{len(labels):,} nodes in {len(bins):,} steps are too many; take a longer step")
    lows, highs = np.minimum(src, dst)[is_edge].astype(np.int64), np.maximum(src, dst)[is_edge]
    return Snapshots(
        labels,
        times.min() + bins.array * length,
        distinct(engine, (lows * len(labels) + highs) * len(bins) + steps),
    )
