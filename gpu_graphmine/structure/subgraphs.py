"""Parts of a graph, chosen by a mask or a list of nodes."""

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.intrinsics import I32, I64, LANES, WARP, kernel, lane
from gpu_graphmine.graph import Adjacency, BipartiteLabels, Graph, Labels
from gpu_graphmine.primitives.arrays import offsets_from_counts


def arcs_among(rows: Adjacency, kept_nodes: Array) -> Array:
    """A mask of the arcs that have both ends in a mask of nodes."""
    return kept_nodes[rows.sources()] & kept_nodes[rows.indices]


def kept_degrees(rows: Adjacency, kept_arcs: Array) -> Array:
    before = offsets_from_counts(rows.engine, kept_arcs)[rows.indptr]
    return before[1:] - before[:-1]


def subgraph(graph: Graph, kept_nodes: Array, kept_arcs: Array) -> Graph:
    """The masked nodes with their loops, and the masked arcs, which must lie among those nodes."""
    rows = graph.adjacency
    engine, xp = rows.engine, rows.engine.xp
    nodes, numbers = xp.flatnonzero(kept_nodes), xp.cumsum(kept_nodes, dtype=np.int32) - 1
    kept_loops = kept_nodes[rows.loops]
    part = Adjacency(
        engine,
        rows.directed,
        offsets_from_counts(engine, kept_degrees(rows, kept_arcs)[nodes]),
        numbers[rows.indices[kept_arcs]],
        numbers[rows.loops[kept_loops]],
        None if rows.weights is None else rows.weights[kept_arcs],
        None if rows.loop_weights is None else rows.loop_weights[kept_loops],
    )
    return Graph(_kept_labels(graph.labels, nodes), part, graph.unused_attributes)


def induced_rows(rows: Adjacency, nodes: Array) -> Adjacency:
    """The arcs among some rising int64 nodes, renumbered. Only their rows are read."""
    engine, xp = rows.engine, rows.engine.xp
    numbers = xp.full(rows.num_nodes, -1, np.int32)
    numbers[nodes] = xp.arange(len(nodes), dtype=np.int32)
    bounds = offsets_from_counts(engine, rows.indptr[nodes + 1] - rows.indptr[nodes])
    heads = xp.empty(int(bounds[-1]), np.int32)
    engine.launch(
        _renumber_row, len(nodes), nodes, rows.indptr, rows.indices, numbers, bounds, heads, work=len(heads)
    )
    kept = heads >= 0
    return Adjacency(
        engine, rows.directed, offsets_from_counts(engine, kept)[bounds], heads[kept], rows.loops[:0]
    )


@kernel(lanes=WARP)
def _renumber_row(
    item: int, nodes: I64, indptr: I64, indices: I32, numbers: I32, bounds: I64, heads: I32
) -> None:
    for at in range(lane(), bounds[item + 1] - bounds[item], LANES):
        heads[bounds[item] + at] = numbers[indices[indptr[nodes[item]] + at]]


def _kept_labels(labels: Labels, nodes: Array) -> Labels:
    if not isinstance(labels, BipartiteLabels):
        return Labels(labels.take(nodes))
    split = len(labels.first)
    first, second = labels.first.take(nodes[nodes < split]), labels.second.take(nodes[nodes >= split] - split)
    return BipartiteLabels(labels.sides, Labels(first), Labels(second))
