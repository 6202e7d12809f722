"""Core numbers and onion layers, which one peeling of the nodes by degree gives together."""

from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.engine.intrinsics import I32, I64, LANES, i64, inline, kernel, lane, prefetch
from gpu_graphmine.graph import Adjacency, Graph, NodeValues
from gpu_graphmine.io import as_graph
from gpu_graphmine.structure.peeling import (
    FIRST,
    LAST,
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
from gpu_graphmine.structure.subgraphs import arcs_among, subgraph
from gpu_graphmine.triangle.jobs import measure_nodes, simple_graph

_PREFETCH_DISTANCE = 6


def core_number(graph: Any, *, device: Device = "auto") -> NodeValues:
    """For each node, the largest k such that it is in a subgraph whose degrees are all k or more.

    Direction, weights and loops are ignored.

    >>> core_number(([1, 2, 3, 3], [2, 3, 1, 4])).to_dict()
    {1: 2, 2: 2, 3: 2, 4: 1}
    """
    return measure_nodes(simple_graph(graph, device), core_numbers, device)


def onion_layers(graph: Any, *, device: Device = "auto") -> NodeValues:
    """The round, counted from 1, in which peeling removes each node. Direction, weights and loops are ignored.

    >>> onion_layers(([1, 2, 3, 4], [2, 3, 4, 5])).to_dict()
    {1: 1, 2: 2, 3: 3, 4: 2, 5: 1}
    """
    return measure_nodes(simple_graph(graph, device), layer_numbers, device)


def k_core(graph: Any, k: int | None = None, *, device: Device = "auto") -> Graph:
    """The subgraph of the nodes whose core number is `k` or more; by default the innermost core.

    It keeps the input's weights, loops and direction, none of which count for the core numbers.
    """
    g = as_graph(graph, any_direction=True, build_device=device)
    cores = core_number(g, device=device).array
    kept = cores >= (cores.max() if k is None and len(cores) else k or 0)
    return subgraph(g, kept, arcs_among(g.adjacency, kept))


def core_numbers(adjacency: Adjacency) -> Array:
    """The int64 core number of each node. With direction, a degree counts the arcs in and the arcs out."""
    layers, layer_levels = _peel_nodes(adjacency)
    return layer_levels.take(layers).astype(np.int64)


def layer_numbers(adjacency: Adjacency) -> Array:
    return _peel_nodes(adjacency)[0].astype(np.int64)


def _peel_nodes(adjacency: Adjacency) -> tuple[Array, Array]:
    reverse = adjacency.transposed
    degrees = adjacency.degrees() + reverse.degrees() if adjacency.directed else adjacency.degrees()
    arrays = (adjacency.indptr, adjacency.indices, adjacency.directed, reverse.indptr, reverse.indices)
    return peel(adjacency.engine, degrees.astype(np.int32), lambda: degrees, _remove_nodes, *arrays)


@inline
def _decrement_neighbors(state: Peeling, batch: Batch, position: int, indptr: I64, indices: I32) -> None:
    node = get_member(state, position)
    first, last = get_chunk(state, position, indptr[node], indptr[node + 1])
    for arc in range(first + lane(), last, LANES):
        decrement_count(state, batch, i64(indices[arc]))


@kernel(lanes=PEELING_LANES, atomic_bound=True)
def _remove_nodes(
    worker: int,
    state: Peeling,
    indptr: I64,
    indices: I32,
    directed: bool,
    reverse_indptr: I64,
    reverse_indices: I32,
    step: int,
) -> None:
    batch = get_first_batch(worker, state, step)
    while batch[FIRST] < batch[LAST]:
        for position in range(batch[FIRST], batch[LAST]):
            if LANES == 1:  # the queue scatters the rows, so each would miss the cache twice
                prefetch(indptr, state.queue[min(position + 2 * _PREFETCH_DISTANCE, batch[LAST] - 1)])
                later_arc = indptr[state.queue[min(position + _PREFETCH_DISTANCE, batch[LAST] - 1)]]
                prefetch(indices, later_arc)
                prefetch(indices, later_arc + 16)
            _decrement_neighbors(state, batch, position, indptr, indices)
            if directed:
                _decrement_neighbors(state, batch, position, reverse_indptr, reverse_indices)
        batch = get_next_batch(state, batch)
