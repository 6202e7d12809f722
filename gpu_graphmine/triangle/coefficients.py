"""Clustering coefficients: plain, weighted as by Onnela and others, and directed as by Fagiolo.

All are one sum over the triangles of the graph without direction. An edge's strength is the cube root of its
weight over the largest weight, added up over its one or two arcs, and a triangle counts for the product.
"""

from typing import Any

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.engine.intrinsics import BY_LENGTH, F64, I32, I64, LANES, i64, inline, kernel, lane
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, NodeValues
from gpu_graphmine.io import as_graph
from gpu_graphmine.triangle.edge_support import weigh_triangles
from gpu_graphmine.triangle.exact import count_triangles
from gpu_graphmine.triangle.jobs import measure_nodes, simple_graph
from gpu_graphmine.triangle.overlap import degrees_of, find_arc, shared_neighbors


def clustering(
    graph: Any, *, weight: Any = None, directed: bool = False, device: Device = "auto"
) -> NodeValues:
    """The share of each node's pairs of neighbours that are joined; 0 with fewer than two neighbours.

    Loops are ignored. So are weights, unless `weight` names them, and direction, unless `directed` is true.
    The definitions are NetworkX's.

    >>> clustering(([1, 2, 3, 3], [2, 3, 1, 4])).top(3)
    [(1, 1.0), (2, 1.0), (3, 0.3333333333333333)]
    """
    return measure_nodes(
        as_graph(graph, directed, weight=weight, build_device=device), local_clustering, device
    )


def average_clustering(
    graph: Any, *, weight: Any = None, directed: bool = False, device: Device = "auto"
) -> float:
    """The mean of `clustering` over all nodes; 0 for a graph without nodes."""
    shares = clustering(graph, weight=weight, directed=directed, device=device).array
    return float(shares.sum()) / max(len(shares), 1)


def transitivity(graph: Any, *, device: Device = "auto") -> float:
    """The share of all paths of two edges that a third closes. Direction, weights and loops are ignored.

    >>> transitivity(([1, 2, 3, 3], [2, 3, 1, 4]))
    0.6
    """
    return simple_graph(graph, device).run(closed_share, device)


def closed_share(rows: Adjacency) -> float:
    """With direction: the share of the ordered pairs of a node's successors that an arc joins."""
    degrees = rows.degrees()
    if rows.directed:
        closed = int(shared_neighbors(rows, rows.sources(), rows.indices).sum())
    else:
        closed = 2 * int(count_triangles(rows).sum())
    return closed / max(int((degrees * (degrees - 1)).sum()), 1)


def local_clustering(rows: Adjacency, nodes: Array | None = None) -> Array:
    """The coefficient of each node, or of the given int64 nodes."""
    xp = rows.engine.xp
    if not rows.directed:
        degrees = degrees_of(rows, nodes)
        if rows.weights is None:
            closed = count_triangles(rows, nodes)
        else:
            closed = weigh_triangles(rows, _arc_strengths(rows), nodes)
        return 2 * closed / xp.maximum(degrees * (degrees - 1), 1)

    edges = rows.undirected
    strengths = xp.empty(edges.num_arcs)
    arrays = (edges.indptr, edges.indices, rows.indptr, rows.indices, _arc_strengths(rows), strengths)
    rows.engine.launch(_add_both_ways, edges.schedule, *arrays, work=8 * edges.num_arcs)
    arcs = degrees_of(rows, nodes) + degrees_of(rows.transposed, nodes)
    mutual = arcs - degrees_of(edges, nodes)
    return weigh_triangles(edges, strengths, nodes) / xp.maximum(arcs * (arcs - 1) - 2 * mutual, 1)


def _arc_strengths(rows: Adjacency) -> Array:
    xp = rows.engine.xp
    if rows.weights is None or not rows.num_arcs:
        return xp.ones(rows.num_arcs)
    largest = float(xp.concatenate([rows.weights, rows.loop_weights]).max())
    if largest == 0:
        raise InputError("weighted clustering divides by the largest weight, which is 0")
    return xp.cbrt(rows.weights / largest)


@inline
def _value_of_arc(indptr: I64, indices: I32, values: F64, tail: int, head: int) -> float:
    arc = find_arc(indptr, indices, tail, head)
    return values[arc] if arc >= 0 else 0.0


@kernel(lanes=BY_LENGTH)
def _add_both_ways(
    node: int, edge_indptr: I64, neighbors: I32, indptr: I64, indices: I32, values: F64, sums: F64
) -> None:
    for place in range(edge_indptr[node] + lane(), edge_indptr[node + 1], LANES):
        neighbor = i64(neighbors[place])
        outward = _value_of_arc(indptr, indices, values, node, neighbor)
        sums[place] = outward + _value_of_arc(indptr, indices, values, neighbor, node)
