"""NetworkX's `pagerank`: our solver's answer, and NetworkX's failure to converge."""

import itertools
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from gpu_graphmine import rank
from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Graph, Labels, NodeValues
from gpu_graphmine.nx_backend.costs import SMALL_FOR_PAGERANK
from gpu_graphmine.nx_backend.stopping import always_stops, stops_in_time
from gpu_graphmine.nx_backend.subject import Subject, device, plain

_LARGEST_ALPHA = 0.999  # beyond it a bound on the error can take millions of sweeps, whatever `max_iter` is
_FINEST_TOL = 1e-14  # a little above where rounding stops the solver at alpha 0


def pagerank(
    G: Any,
    alpha: float = 0.85,
    personalization: Any = None,
    max_iter: int = 100,
    tol: float = 1e-06,
    nstart: Any = None,
    weight: Hashable | None = "weight",
    dangling: Any = None,
) -> dict[Hashable, float]:
    subject = Subject(G)
    if not subject.graph.num_nodes:
        return {}
    try:
        if not (0 <= alpha <= _LARGEST_ALPHA and tol > 0 and isinstance(max_iter, int | np.integer)):
            raise InputError("no unique answer, or none that can be reached")
        graph = subject.weighted(weight)
        restart, start, exits = (
            _distribution(subject, given) for given in (personalization, nstart, dangling)
        )
        finest = _FINEST_TOL / (1 - alpha) ** (1 if exits is None else 2)
        is_small = graph.num_nodes + graph.adjacency.num_arcs < SMALL_FOR_PAGERANK
        goal = finest if is_small or start is not None else max(min(tol, 1.0), finest)
        scores = rank.pagerank(
            graph, alpha, _as_seeds(graph, restart), goal, dangling=_as_seeds(graph, exits), device=device()
        )
    except InputError:  # such as negative weights, with which NetworkX iterates regardless
        return subject.ask_networkx(
            "pagerank", alpha, personalization, max_iter, tol, nstart, weight, dangling
        )
    enough = graph.num_nodes * tol
    if not always_stops(alpha, max_iter, enough):
        if not stops_in_time(graph.on(cpu_engine()), alpha, max_iter, enough, restart, start, exits):
            raise nx.PowerIterationFailedConvergence(max_iter)
    return dict(zip(subject.labels, plain(scores.array), strict=True))


def _distribution(subject: Subject, given: Any) -> Array | None:
    """Each node's share. As in NetworkX, keys that are not nodes are ignored."""
    if given is None:
        return None
    shares = np.array(list(map(given.get, subject.labels, itertools.repeat(0))), np.float64)
    total = shares.sum()
    if shares.ndim != 1 or not (0 < total < np.inf and shares.min() >= 0):
        raise InputError("not a distribution")
    return shares / total


def _as_seeds(graph: Graph, shares: Array | None) -> NodeValues | None:
    if shares is None:
        return None
    nodes = np.flatnonzero(shares)
    return NodeValues(Labels(graph.labels.take(nodes)), shares[nodes], "cpu")
