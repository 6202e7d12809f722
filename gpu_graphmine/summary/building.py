"""From a graph to its summary."""

import numbers
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, Graph
from gpu_graphmine.graph.checks import check_choice, check_count, check_share
from gpu_graphmine.io import as_graph
from gpu_graphmine.summary import auto, sweg
from gpu_graphmine.summary.encoding import encode
from gpu_graphmine.summary.lossy import drop_within
from gpu_graphmine.summary.quotient import Quotient, unmerged
from gpu_graphmine.summary.summary import Summary


class _Method(NamedTuple):
    partition: Callable[[Adjacency, Sequence[float], int], tuple[Array, Quotient]]
    thresholds: Callable[[int], list[float]]
    usual_iterations: int
    most_edges: int
    """The edges between two supernodes are counted in 32 bits, and SWeG counts both their ends."""


_METHODS = {
    "auto": _Method(auto.merge_and_refine, auto.falling_thresholds, 12, 2**31 - 1),
    "sweg": _Method(sweg.sweg, sweg.falling_thresholds, 20, 2**30 - 1),
}
MOST_NODES = 2**30 - 1
# A summary is about this many passes over the graph, where a PageRank solve is one.
_PASSES = 32


def summarize(
    graph: Any,
    method: str = "auto",
    epsilon: float = 0.0,
    seed: int = 0,
    *,
    iterations: int | None = None,
    threshold: float | None = None,
    directed: bool | None = None,
    device: Device = "auto",
) -> Summary:
    """Group nodes into supernodes so that few superedges and corrections describe the whole graph.

    Labels, isolated nodes, loops and direction are kept. Weights and attributes are not; a warning says so.

    Parameters
    ----------
    method
        "auto" is the smaller and faster. "sweg" is the method of Shin et al. (WWW 2019).
    epsilon
        From 0, which is lossless, to 1. Each node's missing plus spurious neighbours are at most epsilon
        times its degree; in a directed graph that holds for successors and for predecessors.
    seed
        The same seed gives the same summary on any device.
    iterations
        More take longer and give a smaller summary. The default is 12 for "auto" and 20 for "sweg".
    threshold
        The share of its cost that a merge must save, in place of a threshold that falls with the iterations.
    directed
        As in `as_graph`.

    >>> summary = summarize(([1, 1, 1, 2, 2, 2], [3, 4, 5, 3, 4, 5]), directed=False)
    >>> summary.num_supernodes, summary.size, summary.neighbors(4)
    (2, 1, [1, 2])
    """
    check_choice(method, "method", _METHODS)
    chosen, epsilon = _METHODS[method], check_share(epsilon, "epsilon")
    rounds = chosen.usual_iterations if iterations is None else check_count(iterations, "iterations")
    thresholds = (
        chosen.thresholds(rounds) if threshold is None else [check_share(threshold, "threshold")] * rounds
    )
    if not isinstance(seed, numbers.Integral):
        raise InputError(f"seed must be a whole number, not {seed!r}")
    g = as_graph(graph, directed, build_device=device)
    if g.num_edges > chosen.most_edges or g.num_nodes > MOST_NODES:
        raise InputError(
            f"method {method!r} takes at most {chosen.most_edges:,} edges and {MOST_NODES:,} nodes"
        )
    if lost := not_kept(g):
        warnings.warn(f"a summary does not keep {lost}", stacklevel=2)

    def build(rows: Adjacency) -> Summary:
        homes, quotient = chosen.partition(rows, thresholds, seed) if g.num_edges else unmerged(rows)
        encoding = encode(rows, homes, quotient)
        if epsilon:
            encoding = drop_within(encoding, epsilon)
        encoding = encoding.moved_to(g.result_engine)
        return Summary(g.labels, encoding, g.num_edges, method, epsilon, rows.engine.name)

    return as_graph(g, weight=None).run(build, device, passes=_PASSES)


def not_kept(graph: Graph) -> str:
    """What the input has and a summary lacks, in words; empty if nothing."""
    return ", ".join(["the edge weights"] * graph.weighted + list(graph.unused_attributes))
