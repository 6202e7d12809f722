"""Orients each edge toward its endpoint of higher degree.

A row of the result is shorter than the square root of twice the number of edges, however large the hubs are.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, RowSchedule
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    i64,
    inline,
    kernel,
    lane,
    lane_add,
    lane_prefix,
    lane_sum,
)
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import offsets_from_counts


class OrientedRows(NamedTuple):
    """Sorted rows that contain each edge once, at its endpoint of lower degree."""

    indptr: I64
    indices: I32

    def get_lengths(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    def schedule(self, engine: Engine) -> RowSchedule:
        return engine.schedule_rows(len(self.indptr) - 1, self.get_lengths)


def orient_edges(adjacency: Adjacency) -> OrientedRows:
    engine, schedule, arc_count = adjacency.engine, adjacency.schedule, adjacency.num_arcs
    degrees = engine.xp.empty(adjacency.num_nodes, np.int32)
    engine.xp.subtract(adjacency.indptr[1:], adjacency.indptr[:-1], out=degrees, casting="unsafe")
    arrays = (adjacency.indptr, adjacency.indices, degrees)
    lengths = engine.xp.zeros(adjacency.num_nodes, np.int64)
    engine.launch(_count_upward_arcs, schedule, *arrays, lengths, work=arc_count)
    oriented = OrientedRows(offsets_from_counts(engine, lengths), engine.xp.empty(arc_count // 2, np.int32))
    engine.launch(_copy_upward_arcs, schedule, *arrays, oriented, work=arc_count)
    return oriented


@inline
def is_upward(degrees: I32, node: int, neighbor: int) -> int:
    return i64((i64(degrees[neighbor]) << 32) + neighbor > (i64(degrees[node]) << 32) + node)


@kernel(lanes=BY_LENGTH)
def _count_upward_arcs(node: int, indptr: I64, indices: I32, degrees: I32, lengths: I64) -> None:
    length = 0
    for arc in range(indptr[node] + lane(), indptr[node + 1], LANES):
        length += is_upward(degrees, node, indices[arc])
    lane_add(lengths, node, length)


@kernel(lanes=BY_LENGTH)
def _copy_upward_arcs(node: int, indptr: I64, indices: I32, degrees: I32, oriented: OrientedRows) -> None:
    arc = indptr[node] + lane()
    offset, end = oriented.indptr[node], oriented.indptr[node + 1]
    while offset < end:
        is_kept = is_upward(degrees, node, indices[arc]) if LANES == 1 or arc < indptr[node + 1] else 0
        position = offset + lane_prefix(is_kept)
        if LANES == 1 or is_kept == 1:  # a single lane overwrites a dropped arc, which avoids a branch
            oriented.indices[position] = indices[arc]
        offset += lane_sum(is_kept)
        arc += LANES
