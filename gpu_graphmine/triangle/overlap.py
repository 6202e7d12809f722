"""The neighbours that pairs of nodes share.

The shorter row of a pair is walked and the longer one searched, so a question about a few nodes costs nothing
that grows with the graph, and a hub costs its logarithm.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.intrinsics import F64, I32, I64, LANES, WARP, i64, inline, kernel, lane, lane_sum
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import lower_bound, offsets_from_counts

STEPS_PER_PAIR = 64


class Arcs(NamedTuple):
    """The arcs of some nodes, one node after another. Those of the i-th lie from `offsets[i]` on."""

    offsets: I64
    tails: I32
    positions: I64


def arcs_of(rows: Adjacency, nodes: Array) -> Arcs:
    engine = rows.engine
    offsets = offsets_from_counts(engine, degrees_of(rows, nodes))
    count = int(offsets[-1])
    arcs = Arcs(offsets, engine.xp.empty(count, np.int32), engine.xp.empty(count, np.int64))
    engine.launch(_list_arcs, len(nodes), nodes, rows.indptr, arcs, work=count + len(nodes))
    return arcs


def degrees_of(rows: Adjacency, nodes: Array | None) -> Array:
    return rows.degrees() if nodes is None else rows.indptr[nodes + 1] - rows.indptr[nodes]


def shared_neighbors(
    rows: Adjacency, src: Array, dst: Array, *, by_node: Array | None = None, by_arc: Array | None = None
) -> Array:
    """The float64 number of neighbours that each pair of int32 nodes shares.

    A neighbour counts for its entry of `by_node`, times the entries of `by_arc` of the two arcs to it.
    """
    engine = rows.engine
    sums = engine.xp.empty(len(src))
    factors = (engine.xp.empty(0) if given is None else given for given in (by_node, by_arc))
    arrays = (src, dst, rows.indptr, rows.indices, *factors, sums)
    engine.launch(_sum_shared, len(src), *arrays, work=STEPS_PER_PAIR * len(src))
    return sums


def sum_around(rows: Adjacency, nodes: Array, by_arc: Array | None = None) -> Array:
    """The closed walks of three steps from each node, each counting for the product of `by_arc` along it."""
    xp, arcs = rows.engine.xp, arcs_of(rows, nodes)
    walks = shared_neighbors(rows, arcs.tails, rows.indices[arcs.positions], by_arc=by_arc)
    if by_arc is not None:
        walks *= by_arc[arcs.positions]
    sums = xp.empty(len(nodes))
    rows.engine.launch(_sum_runs, len(nodes), arcs.offsets, walks, sums, work=len(walks) + len(nodes))
    return sums


@inline
def find_arc(indptr: I64, indices: I32, tail: int, head: int) -> int:
    """The position of an arc, or -1."""
    arc = lower_bound(indices, indptr[tail], indptr[tail + 1], head)
    if arc == indptr[tail + 1] or indices[arc] != head:
        arc = -1
    return arc


@inline
def shorter_first(indptr: I64, one: int, other: int) -> tuple[int, int]:
    shorter, longer = i64(one), i64(other)
    if indptr[shorter + 1] - indptr[shorter] > indptr[longer + 1] - indptr[longer]:
        shorter, longer = longer, shorter
    return shorter, longer


@inline
def seek(indices: I32, first: int, last: int, key: int) -> int:
    """As `lower_bound`, but quicker when the key lies near `first`, as it does for rows of similar length."""
    reach = 4
    while first + reach < last and indices[first + reach] < key:
        first += reach
        reach *= 4
    if reach > 4:
        return lower_bound(indices, first, min(first + reach, last), key)
    while first < last and indices[first] < key:
        first += 1
    return first


@kernel(lanes=WARP)
def _list_arcs(item: int, nodes: I64, indptr: I64, arcs: Arcs) -> None:
    node, start = nodes[item], arcs.offsets[item]
    for step in range(lane(), arcs.offsets[item + 1] - start, LANES):
        arcs.tails[start + step] = node
        arcs.positions[start + step] = indptr[node] + step


@kernel(lanes=WARP)
def _sum_runs(run: int, offsets: I64, values: F64, sums: F64) -> None:
    total = 0.0
    for position in range(offsets[run] + lane(), offsets[run + 1], LANES):
        total += values[position]
    total = lane_sum(total)
    if lane() == 0:
        sums[run] = total


@kernel(lanes=WARP)
def _sum_shared(
    pair: int, src: I32, dst: I32, indptr: I64, indices: I32, by_node: F64, by_arc: F64, sums: F64
) -> None:
    walked, searched = shorter_first(indptr, src[pair], dst[pair])
    found, last = indptr[searched], indptr[searched + 1]
    total = 0.0
    for arc in range(indptr[walked] + lane(), indptr[walked + 1], LANES):
        neighbor = indices[arc]
        found = seek(indices, found, last, neighbor)
        if found < last and indices[found] == neighbor:
            value = 1.0
            if len(by_node) > 0:
                value = by_node[neighbor]
            if len(by_arc) > 0:
                value *= by_arc[arc] * by_arc[found]
            total += value
    total = lane_sum(total)
    if lane() == 0:
        sums[pair] = total
