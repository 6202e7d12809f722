"""Link prediction: scores for pairs of nodes, from the neighbours that they share."""

import weakref
from typing import Any, Literal, get_args

import numpy as np

from gpu_graphmine.engine import Array, Device, run_job
from gpu_graphmine.engine.intrinsics import F64, I32, I64, i64, inline, kernel
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import lower_bound
from gpu_graphmine.triangle.jobs import simple_graph
from gpu_graphmine.triangle.overlap import find_arc, shared_neighbors

Method = Literal["common-neighbors", "jaccard", "adamic-adar", "resource-allocation"]

# Kept so that scoring a few pairs costs nothing that grows with the graph.
_node_values: "weakref.WeakKeyDictionary[Adjacency, dict[Method, Array]]" = weakref.WeakKeyDictionary()


def link_scores(
    graph: Any, src: Any, dst: Any, method: Method = "adamic-adar", *, device: Device = "auto"
) -> Array:
    """A score for each pair of labels from the columns `src` and `dst`. Direction and weights are ignored.

    Parameters
    ----------
    method
        "common-neighbors" counts the neighbours that the two share, and "jaccard" divides that by the
        neighbours that either has. "adamic-adar" adds up 1 / log(degree) of the shared neighbours, and
        "resource-allocation" 1 / degree. As in NetworkX, a loop adds 2 to a degree and makes a node its own
        neighbour, but never a shared one.

    >>> link_scores(([1, 2, 3, 3], [2, 3, 1, 4]), [1, 1], [4, 2], "jaccard").round(2).tolist()
    [0.5, 0.33]
    """
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {', '.join(get_args(Method))}, not {method!r}")
    g = simple_graph(graph, device)
    try:
        tails, heads = g.labels.nodes(src), g.labels.nodes(dst)
    except KeyError as error:
        raise InputError(f"a pair names {error.args[0]!r}, which is not in the graph") from None
    if len(tails) != len(heads):
        raise InputError(f"src has {len(tails)} labels but dst has {len(heads)}")
    scores = run_job(
        lambda engine: score_pairs(g.on(engine), tails, heads, method),
        device,
        len(tails),
        input_engine=g.built.engine,
    )
    return g.deliver(scores)


def score_pairs(rows: Adjacency, src: Array, dst: Array, method: Method, undefined: float = 0.0) -> Array:
    """The scores of pairs of nodes of an undirected graph. Jaccard's is `undefined` for two isolated nodes."""
    engine = rows.engine
    src, dst = engine.asarray(src, np.int32), engine.asarray(dst, np.int32)
    if method in ("adamic-adar", "resource-allocation"):
        return shared_neighbors(rows, src, dst, by_node=_worth_of_nodes(rows, method))
    scores = shared_neighbors(rows, src, dst)
    if method == "jaccard":
        arrays = (src, dst, rows.indptr, rows.indices, rows.loops)
        engine.launch(_divide_by_union, len(src), *arrays, undefined, scores)
    return scores


def _worth_of_nodes(rows: Adjacency, method: Method) -> Array:
    kept = _node_values.setdefault(rows, {})
    if method not in kept:
        degrees = rows.degrees().astype(np.float64)
        degrees[rows.loops] += 2
        with np.errstate(divide="ignore"):  # only a node paired with itself shares a neighbour of degree 1
            kept[method] = 1 / (rows.engine.xp.log(degrees) if method == "adamic-adar" else degrees)
    return kept[method]


@inline
def _count_loops(loops: I32, node: int) -> int:
    return lower_bound(loops, 0, len(loops), node + 1) - lower_bound(loops, 0, len(loops), node)


@kernel
def _divide_by_union(
    pair: int, src: I32, dst: I32, indptr: I64, indices: I32, loops: I32, undefined: float, scores: F64
) -> None:
    one, other = i64(src[pair]), i64(dst[pair])
    listed = indptr[one + 1] - indptr[one] + indptr[other + 1] - indptr[other]
    if listed == 0 and _count_loops(loops, one) + _count_loops(loops, other) == 0:
        scores[pair] = undefined
    elif scores[pair] > 0:
        if one == other:
            listed += _count_loops(loops, one)
        elif len(loops) > 0 and find_arc(indptr, indices, one, other) < 0:
            listed += _count_loops(loops, one) + _count_loops(loops, other)
        scores[pair] = scores[pair] / (listed - scores[pair])
