"""A graph's structure as flat arrays on one device, and how rows of node numbers become that."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpu_graphmine.engine import Array, Engine, RowSchedule
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    F64,
    I32,
    I64,
    LANES,
    atomic_add,
    i64,
    kernel,
    lane,
)
from gpu_graphmine.primitives.arrays import distinct, lower_bound


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Compressed sparse rows, sorted and free of repeats. An undirected edge is in both of its rows.

    Loops are not in the rows: `loops` lists the nodes that have one. Nobody writes to these arrays.
    """

    engine: Engine
    directed: bool
    indptr: I64
    indices: I32
    loops: I32
    weights: F64 | None = None
    loop_weights: F64 | None = None

    @property
    def num_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def num_arcs(self) -> int:
        return len(self.indices)

    def degrees(self) -> Array:
        """Out-degrees as int64, loops not counted."""
        return self.indptr[1:] - self.indptr[:-1]

    @cached_property
    def schedule(self) -> RowSchedule:
        """The `items` of a `BY_LENGTH` kernel over the nodes' rows."""
        return self.engine.schedule_rows(self.num_nodes, self.degrees)

    def sources(self) -> Array:
        """The int32 row of each entry of `indices`."""
        sources = self.engine.xp.empty(self.num_arcs, np.int32)
        self.engine.launch(_fill_sources, self.schedule, self.indptr, sources, work=self.num_arcs)
        return sources

    def moved_to(self, engine: Engine) -> "Adjacency":
        arrays = (self.indptr, self.indices, self.loops, self.weights, self.loop_weights)
        indptr, indices, loops, *weights = (
            None if array is None else engine.asarray(array) for array in arrays
        )
        return Adjacency(engine, self.directed, indptr, indices, loops, *weights)

    @property
    def transposed(self) -> "Adjacency":
        """The same graph with in-neighbours in its rows."""
        return self._reversed if self.directed else self

    @property
    def undirected(self) -> "Adjacency":
        """The same edges without direction. Opposite arcs add their weights, unless the graph is symmetric."""
        return self._symmetrized if self.directed else self

    @cached_property
    def _reversed(self) -> "Adjacency":
        indptr, indices = unpack_rows(self.engine, self.num_nodes, self.engine.sort(self._reversed_keys()))
        weights = None if self.weights is None else self.weights[self.engine.order(self.indices)]
        return Adjacency(self.engine, True, indptr, indices, self.loops, weights, self.loop_weights)

    @cached_property
    def _symmetrized(self) -> "Adjacency":
        edges = build_adjacency(
            self.engine, self.num_nodes, self.sources(), self.indices, self.weights, directed=False
        )
        return replace(edges, loops=self.loops, loop_weights=self.loop_weights)

    @cached_property
    def unweighted(self) -> "Adjacency":
        return replace(self, weights=None, loop_weights=None)

    def _reversed_keys(self) -> Array:
        return _arc_keys(self.engine, self.indices, self.sources(), both_ways=False)

    def is_symmetric(self) -> bool:
        """Whether every arc has a reverse arc of the same weight."""
        other = self.transposed
        pairs = [(self.indptr, other.indptr), (self.indices, other.indices), (self.weights, other.weights)]
        return all(mine is None or bool((mine == theirs).all()) for mine, theirs in pairs)


def build_adjacency(
    engine: Engine, num_nodes: int, src: Array, dst: Array, weight: Array | None = None, *, directed: bool
) -> Adjacency:
    """Merge rows of int32 node numbers into a graph.

    Repeated rows add their weights, but undirected rows that list every edge both ways with equal weights
    count each edge once.
    """
    xp = engine.xp
    is_loop = src == dst
    loop_rows = xp.flatnonzero(is_loop)
    loops = distinct(engine, src[loop_rows])
    loop_weights = None
    if weight is not None:
        loop_weights = xp.zeros(len(loops))
        xp.add.at(loop_weights, xp.searchsorted(loops, src[loop_rows]), weight[loop_rows])
    if len(loop_rows):
        kept = ~is_loop
        src, dst, weight = src[kept], dst[kept], None if weight is None else weight[kept]
    indptr, indices = unpack_rows(
        engine, num_nodes, distinct(engine, _arc_keys(engine, src, dst, not directed))
    )
    if weight is None:
        return Adjacency(engine, directed, indptr, indices, loops)

    sums, occurrence_counts = xp.zeros(len(indices)), xp.zeros(len(indices), np.int32)
    engine.launch(
        _add_weights, len(src), src, dst, weight, indptr, indices, sums, occurrence_counts, work=8 * len(src)
    )
    if not directed:
        reverse = engine.order(indices)
        # Equal sums may differ in their last bits, since repeated rows are added in any order.
        is_mirrored = (occurrence_counts == occurrence_counts[reverse]) & xp.isclose(
            sums, sums[reverse], 1e-12, 0
        )
        sums = xp.maximum(sums, sums[reverse]) if is_mirrored.all() else sums + sums[reverse]
    return Adjacency(engine, directed, indptr, indices, loops, sums, loop_weights)


def _arc_keys(engine: Engine, src: Array, dst: Array, both_ways: bool) -> Array:
    keys = engine.xp.empty(len(src) * (2 if both_ways else 1), np.int64)
    engine.launch(_pack_arcs, len(src), src, dst, keys)
    return keys


def pack_renumbered_arcs(
    engine: Engine,
    schedule: RowSchedule,
    indptr: Array,
    indices: Array,
    new_ids: Array,
    transpose: bool = False,
) -> Array:
    """The key `new_ids[row] << 32 | new_ids[column]` of each arc; with `transpose`, the column comes first."""
    keys = engine.xp.empty(len(indices), np.int64)
    engine.launch(_pack_renumbered_arcs, schedule, indptr, indices, new_ids, transpose, keys, work=len(keys))
    return keys


def unpack_rows(engine: Engine, num_nodes: int, sorted_keys: Array) -> tuple[Array, Array]:
    """`indptr` and `indices` for keys of `row << 32 | column`."""
    indptr, indices = engine.xp.empty(num_nodes + 1, np.int64), engine.xp.empty(len(sorted_keys), np.int32)
    engine.launch(_unpack_arcs, len(indices) + 1, sorted_keys, indptr, indices)
    return indptr, indices


@kernel
def _unpack_arcs(arc: int, keys: I64, indptr: I64, indices: I32) -> None:
    """Each arc starts the rows since that of the arc before. One past the last starts those that are left."""
    row = len(indptr) - 1
    if arc < len(keys):
        row, indices[arc] = keys[arc] >> 32, keys[arc] & 0xFFFFFFFF
    for node in range((keys[arc - 1] >> 32) + 1 if arc > 0 else 0, row + 1):
        indptr[node] = arc


@kernel
def _pack_arcs(row: int, src: I32, dst: I32, keys: I64) -> None:
    keys[row] = (i64(src[row]) << 32) | i64(dst[row])
    if len(keys) > len(src):
        keys[len(src) + row] = (i64(dst[row]) << 32) | i64(src[row])


@kernel(lanes=BY_LENGTH)
def _fill_sources(node: int, indptr: I64, sources: I32) -> None:
    for arc in range(indptr[node] + lane(), indptr[node + 1], LANES):
        sources[arc] = node


@kernel(lanes=BY_LENGTH)
def _pack_renumbered_arcs(
    node: int, indptr: I64, indices: I32, new_ids: I32, transpose: bool, keys: I64
) -> None:
    row = i64(new_ids[node])
    for arc in range(indptr[node] + lane(), indptr[node + 1], LANES):
        column = i64(new_ids[indices[arc]])
        keys[arc] = (column << 32) | row if transpose else (row << 32) | column


@kernel
def _add_weights(
    row: int, src: I32, dst: I32, weight: F64, indptr: I64, indices: I32, sums: F64, occurrence_counts: I32
) -> None:
    node = i64(src[row])
    arc = lower_bound(indices, indptr[node], indptr[node + 1], dst[row])
    atomic_add(sums, arc, weight[row])
    atomic_add(occurrence_counts, arc, 1)
