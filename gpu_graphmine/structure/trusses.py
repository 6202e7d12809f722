"""Truss numbers, from peeling the edges by the number of triangles that they are in."""

import math
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.engine.intrinsics import I32, I64, LANES, i64, inline, kernel, lane, relaxed_load
from gpu_graphmine.graph import Adjacency, Graph
from gpu_graphmine.io import as_graph
from gpu_graphmine.structure.peeling import (
    FIRST,
    LAST,
    LAYER,
    NEVER,
    PEELING_LANES,
    Batch,
    Peeling,
    decrement_count,
    get_chunk,
    get_first_batch,
    get_member,
    get_next_batch,
    peel,
)
from gpu_graphmine.structure.subgraphs import kept_degrees, subgraph
from gpu_graphmine.triangle.edge_support import Edges, count_support, number_edges
from gpu_graphmine.triangle.jobs import simple_graph
from gpu_graphmine.triangle.overlap import seek


def truss_number(graph: Any, *, device: Device = "auto") -> tuple[Array, Array, Array]:
    """For each edge, the largest k such that it is in a subgraph whose edges are all in k - 2 triangles.

    Returns three arrays: the labels of each edge's ends, and its number. Direction, weights and loops are
    ignored.

    >>> [column.tolist() for column in truss_number(([1, 2, 3, 3], [2, 3, 1, 4]))]
    [[1, 1, 2, 3], [2, 3, 3, 4], [3, 3, 3, 2]]
    """
    g = simple_graph(graph, device)
    numbers = g.deliver(g.run(truss_numbers, device))
    src, dst = g.adjacency.sources(), g.adjacency.indices
    once = src < dst
    return g.labels.take(src[once]), g.labels.take(dst[once]), numbers[once]


def k_truss(graph: Any, k: int, *, device: Device = "auto") -> Graph:
    """The undirected subgraph of the edges whose truss number is `k` or more, with their weights and ends."""
    g = as_graph(graph, False, build_device=device)
    kept = g.deliver(g.run(lambda rows: arcs_in_truss(rows, k), device))
    return subgraph(g, kept_degrees(g.adjacency, kept) > 0, kept)


def truss_numbers(adjacency: Adjacency) -> Array:
    """The int64 truss number of each arc of an undirected graph."""
    edges = number_edges(adjacency)
    layers, layer_levels = _peel_edges(adjacency, edges, None)
    return (layer_levels.take(layers).astype(np.int64) + 2)[edges.of_arc]


def arcs_in_truss(adjacency: Adjacency, k: float) -> Array:
    """A mask of the arcs of one truss, which takes less work than finding all."""
    edges = number_edges(adjacency)
    max_removed_support = math.ceil(min(max(k, 0), NEVER)) - 3
    return (_peel_edges(adjacency, edges, max_removed_support)[0] == NEVER)[edges.of_arc]


def _peel_edges(adjacency: Adjacency, edges: Edges, max_level: int | None) -> tuple[Array, Array]:
    engine = adjacency.engine
    tails = Adjacency(engine, True, edges.indptr, edges.indices, engine.xp.empty(0, np.int32)).sources()
    arrays = (adjacency.indptr, adjacency.indices, edges, tails)
    support = count_support(adjacency, edges)
    return peel(
        engine, support, lambda: adjacency.degrees()[tails], _remove_edges, *arrays, max_level=max_level
    )


@inline
def _break_triangle(state: Peeling, batch: Batch, edge: int, side: int, other_side: int) -> None:
    """Decrement `side` if it stays. Of two edges in one layer, the one with the lower number does that."""
    layer = batch[LAYER]
    side_layer, other_layer = relaxed_load(state.layers, side), relaxed_load(state.layers, other_side)
    if side_layer > layer and (other_layer > layer or (other_layer == layer and edge < other_side)):
        decrement_count(state, batch, side)


@inline
def _remove_edge(
    state: Peeling, batch: Batch, position: int, indptr: I64, indices: I32, edges: Edges, tails: I32
) -> None:
    edge = get_member(state, position)
    if state.counts[edge] <= 0:
        return
    tail, head = i64(tails[edge]), i64(edges.indices[edge])
    match, head_end = indptr[head], indptr[head + 1]
    first, last = get_chunk(state, position, indptr[tail], indptr[tail + 1])
    for arc in range(first + lane(), last, LANES):
        side = edges.of_arc[arc]
        if relaxed_load(state.layers, side) >= batch[LAYER]:
            match = seek(indices, match, head_end, indices[arc])
            if match < head_end and indices[match] == indices[arc]:
                _break_triangle(state, batch, edge, side, edges.of_arc[match])
                _break_triangle(state, batch, edge, edges.of_arc[match], side)


@kernel(lanes=PEELING_LANES)
def _remove_edges(
    worker: int, state: Peeling, indptr: I64, indices: I32, edges: Edges, tails: I32, step: int
) -> None:
    batch = get_first_batch(worker, state, step)
    while batch[FIRST] < batch[LAST]:
        for position in range(batch[FIRST], batch[LAST]):
            _remove_edge(state, batch, position, indptr, indices, edges, tails)
        batch = get_next_batch(state, batch)
