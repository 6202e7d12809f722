"""Whether NetworkX's PageRank would meet its stopping rule within `max_iter` steps.

Our solver takes other steps, so `max_iter` means nothing to it; but a program may count on the error.
"""

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.graph import Adjacency

_ROUNDING = 1e-13  # a change below this may be out of float64's reach


def always_stops(alpha: float, max_iter: int, enough: float) -> bool:
    """The first step changes the scores by at most 2, and each further one by alpha times as much."""
    return max_iter > 0 and max(2 * alpha ** (max_iter - 1), _ROUNDING) < enough


def stops_in_time(
    rows: Adjacency,
    alpha: float,
    max_iter: int,
    enough: float,
    restart: Array | None,
    start: Array | None,
    exits: Array | None,
) -> bool:
    """Whether some step changes the scores by less than `enough`. The distributions default as in NetworkX."""
    from scipy.sparse import csr_array

    size = rows.num_nodes
    weights = np.ones(rows.num_arcs) if rows.weights is None else rows.weights
    arcs, loops = csr_array((weights, rows.indices, rows.indptr), shape=(size, size)), np.zeros(size)
    loops[rows.loops] = 1 if rows.loop_weights is None else rows.loop_weights
    totals = arcs.sum(axis=1) + loops
    sinks = np.flatnonzero(totals == 0)
    totals[sinks] = 1

    uniform = np.full(size, 1 / size)
    scores, restart = (uniform if shares is None else shares for shares in (start, restart))
    exits = restart if exits is None else exits
    for _ in range(max_iter):
        sent = scores / totals
        following = alpha * (sent @ arcs + sent * loops + scores[sinks].sum() * exits) + (1 - alpha) * restart
        if np.abs(following - scores).sum() < enough:
            return True
        scores = following
    return False
