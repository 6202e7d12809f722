"""The square clustering coefficient: the share of the possible cycles of four edges at a node that exist."""

from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.engine.intrinsics import (
    F64,
    I32,
    I64,
    LANES,
    WARP,
    Private,
    i64,
    inline,
    kernel,
    lane,
    lane_sum,
    lane_sync,
)
from gpu_graphmine.graph import Adjacency, NodeValues
from gpu_graphmine.triangle.jobs import measure_nodes, simple_graph
from gpu_graphmine.triangle.overlap import STEPS_PER_PAIR, seek, shorter_first


def square_clustering(graph: Any, *, device: Device = "auto") -> NodeValues:
    """Each node's square clustering, as NetworkX defines it. Direction, weights and loops are ignored.

    The work is the sum of the squared degrees.

    >>> square_clustering(([1, 2, 3, 4], [2, 3, 4, 1])).to_dict()
    {1: 1.0, 2: 1.0, 3: 1.0, 4: 1.0}
    """
    return measure_nodes(simple_graph(graph, device), local_square_clustering, device)


def local_square_clustering(rows: Adjacency, nodes: Array | None = None, undefined: float = 0.0) -> Array:
    """The coefficient of each node, or of the given int64 nodes; `undefined` where no square is possible.

    With direction, neighbours are successors.
    """
    engine = rows.engine
    nodes = engine.xp.arange(rows.num_nodes, dtype=np.int64) if nodes is None else nodes
    shares = engine.xp.full(len(nodes), undefined, np.float64)
    paths = engine.scratch(rows.num_nodes, np.int32, workers=len(nodes))
    work = STEPS_PER_PAIR * len(nodes) * (1 + rows.num_arcs // max(rows.num_nodes, 1))
    arrays = (nodes, rows.indptr, rows.indices, rows.directed, paths, shares)
    engine.launch(_close_squares, len(nodes), *arrays, work=work)
    return shares


@inline
def _count_shared(indptr: I64, indices: I32, one: int, other: int) -> int:
    walked, searched = shorter_first(indptr, one, other)
    found, last = indptr[searched], indptr[searched + 1]
    count = 0
    for arc in range(indptr[walked], indptr[walked + 1]):
        found = seek(indices, found, last, indices[arc])
        count += i64(found < last and indices[found] == indices[arc])
    return count


@inline
def _collect(indptr: I64, indices: I32, directed: bool, paths: I32, node: int, other: int) -> int:
    """How many neighbours `other` shares with `node` when first asked, and 0 from then on."""
    shared = i64(paths[other])
    paths[other] = 0
    if other == node:
        shared = 0
    if directed and shared > 0:  # paths lead to `other`, which says nothing about where its own arcs go
        shared = _count_shared(indptr, indices, node, other)
    return shared


@kernel(lanes=WARP)
def _close_squares(
    item: int, nodes: I64, indptr: I64, indices: I32, directed: bool, paths: Private[I32], shares: F64
) -> None:
    node = nodes[item]
    first, last = indptr[node], indptr[node + 1]
    if last - first < 2:
        return
    onward_arcs = 0
    for arc in range(first, last):
        middle = i64(indices[arc])
        onward_arcs += indptr[middle + 1] - indptr[middle]
        for onward in range(indptr[middle] + lane(), indptr[middle + 1], LANES):
            paths[indices[onward]] = i64(paths[indices[onward]]) + 1
        lane_sync()

    chords, corners = 0, 0
    for arc in range(first + lane(), last, LANES):
        if directed:
            paths[indices[arc]] = 1
        shared = _collect(indptr, indices, directed, paths, node, i64(indices[arc]))
        chords += shared
        corners += shared * (shared - 1)
    for arc in range(first, last):
        lane_sync()
        middle = i64(indices[arc])
        for onward in range(indptr[middle] + lane(), indptr[middle + 1], LANES):
            shared = _collect(indptr, indices, directed, paths, node, i64(indices[onward]))
            corners += shared * (shared - 1)
    lane_sync()

    squares = lane_sum(corners) // 2
    possible = (last - first - 1) * (onward_arcs - (last - first)) - lane_sum(chords) - squares
    if lane() == 0 and possible > 0:
        shares[item] = squares / possible
