"""Triangles seen from the edges: how many each edge is in, and their weight by the edges' strengths."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, RowSchedule
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    F64,
    I32,
    I64,
    LANES,
    Marks,
    Tally,
    find_in_row,
    i64,
    kernel,
    lane,
    mark_row,
    tally,
    unmark_row,
)
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import lower_bound, sum_tallies
from gpu_graphmine.triangle.orientation import OrientedRows, is_upward, orient_edges
from gpu_graphmine.triangle.overlap import arcs_of, shared_neighbors, sum_around


class Edges(NamedTuple):
    """An undirected graph's edges, numbered by their position in the oriented rows `indptr` and `indices`."""

    indptr: I64
    indices: I32
    of_arc: I64

    def schedule(self, engine: Engine) -> RowSchedule:
        return OrientedRows(self.indptr, self.indices).schedule(engine)


def number_edges(adjacency: Adjacency) -> Edges:
    edges = Edges(*orient_edges(adjacency), adjacency.engine.xp.empty(adjacency.num_arcs, np.int64))
    arrays = (adjacency.indptr, adjacency.indices, adjacency.degrees().astype(np.int32), edges)
    adjacency.engine.launch(_find_edges, adjacency.schedule, *arrays, work=4 * adjacency.num_arcs)
    return edges


def count_support(adjacency: Adjacency, edges: Edges) -> Array:
    """The int32 number of triangles that each edge is in."""
    engine, size = adjacency.engine, adjacency.num_nodes
    support = engine.tallies(len(edges.indices), np.int32)
    engine.launch(
        _support_edges,
        edges.schedule(engine),
        edges,
        engine.marks(size),
        support,
        work=8 * adjacency.num_arcs,
    )
    return sum_tallies(support)


def support_by_node(adjacency: Adjacency, nodes: Array | None = None) -> tuple[Array, Array]:
    """Offsets, and between them the number of triangles on each edge of each node, or of the given nodes."""
    if nodes is None:
        edges = number_edges(adjacency)
        return adjacency.indptr, count_support(adjacency, edges)[edges.of_arc]
    arcs = arcs_of(adjacency, nodes)
    return arcs.offsets, shared_neighbors(adjacency, arcs.tails, adjacency.indices[arcs.positions]).astype(
        np.int32
    )


def weigh_triangles(adjacency: Adjacency, strengths: Array, nodes: Array | None = None) -> Array:
    """The sum, over each node's triangles, of the product of the three edges' strengths, given by arc."""
    if nodes is not None:
        return sum_around(adjacency, nodes, strengths) / 2
    engine, size, edges = adjacency.engine, adjacency.num_nodes, number_edges(adjacency)
    by_edge = engine.xp.empty(len(edges.indices))
    by_edge[edges.of_arc] = strengths
    sums = engine.tallies(size, np.float64)
    engine.launch(
        _weigh_wedges,
        edges.schedule(engine),
        edges,
        by_edge,
        engine.marks(size),
        sums,
        work=8 * adjacency.num_arcs,
    )
    return sum_tallies(sums)


@kernel(lanes=BY_LENGTH)
def _find_edges(node: int, indptr: I64, indices: I32, degrees: I32, edges: Edges) -> None:
    for arc in range(indptr[node] + lane(), indptr[node + 1], LANES):
        low, high = i64(indices[arc]), i64(node)
        if is_upward(degrees, node, low) > 0:
            low, high = high, low
        edges.of_arc[arc] = lower_bound(edges.indices, edges.indptr[low], edges.indptr[low + 1], high)


@kernel(lanes=BY_LENGTH)
def _support_edges(node: int, edges: Edges, marks: Marks, support: Tally[I32]) -> None:
    first, last = edges.indptr[node], edges.indptr[node + 1]
    mark_row(marks, edges.indices, first, last)
    for edge in range(first, last):
        middle = i64(edges.indices[edge])
        edge_support = 0
        for onward in range(edges.indptr[middle] + lane(), edges.indptr[middle + 1], LANES):
            position = find_in_row(marks, edges.indices, first, last, edges.indices[onward])
            if position >= 0:
                tally(support, first + position, 1)
                tally(support, onward, 1)
                edge_support += 1
        tally(support, edge, edge_support)
    unmark_row(marks, edges.indices, first, last)


@kernel(lanes=BY_LENGTH)
def _weigh_wedges(node: int, edges: Edges, strengths: F64, marks: Marks, sums: Tally[F64]) -> None:
    first, last = edges.indptr[node], edges.indptr[node + 1]
    mark_row(marks, edges.indices, first, last)
    node_sum = 0.0
    for edge in range(first, last):
        middle = i64(edges.indices[edge])
        middle_sum = 0.0
        for onward in range(edges.indptr[middle] + lane(), edges.indptr[middle + 1], LANES):
            position = find_in_row(marks, edges.indices, first, last, edges.indices[onward])
            if position >= 0:
                product = strengths[edge] * strengths[onward] * strengths[first + position]
                tally(sums, edges.indices[onward], product)
                middle_sum += product
        tally(sums, middle, middle_sum)
        node_sum += middle_sum
    tally(sums, node, node_sum)
    unmark_row(marks, edges.indices, first, last)
