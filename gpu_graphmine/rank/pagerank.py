"""PageRank, global or for one personalization."""

from typing import Any

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.graph.checks import check_tol
from gpu_graphmine.io import as_graph
from gpu_graphmine.rank.checks import Seeds, check_alpha, read_seeds, warn_if_short
from gpu_graphmine.rank.push_scheduler import solve_locally
from gpu_graphmine.rank.scores import Scores
from gpu_graphmine.rank.solver import solve
from gpu_graphmine.rank.transition import Walk, walk_on


def pagerank(
    graph: Any,
    alpha: float = 0.85,
    personalization: Any = None,
    tol: float = 1e-6,
    *,
    dangling: Any = None,
    weight: Any = "weight",
    directed: bool | None = None,
    device: Device = "auto",
) -> Scores:
    """The share of its time that a random walk with restarts spends at each node.

    Parameters
    ----------
    alpha
        The probability of following an edge rather than restarting.
    personalization
        Where the walk restarts: a mapping from label to weight, a collection of labels or one label.
        By default, anywhere.
    tol
        The most that the errors of all scores may add up to, whatever the graph's size. The result's
        `error_bound` says what was reached.
    dangling
        Where the walk goes from a node that has no way out, given like `personalization`, which is the default.
    weight, directed
        As in `as_graph`. `weight=None` ignores weights.

    >>> scores = pagerank(([1, 2, 3], [2, 3, 2]), directed=True)
    >>> [(label, round(score, 3)) for label, score in scores.top(2)]
    [(2, 0.486), (3, 0.464)]
    """
    alpha, tol = check_alpha(alpha), check_tol(tol)
    g = as_graph(graph, directed, weight=weight, build_device=device)
    seeds = None if personalization is None else read_seeds(g.labels, personalization)
    exits = None if dangling is None else read_seeds(g.labels, dangling, "dangling")

    def rank(rows: Adjacency) -> Scores:
        walk = walk_on(rows, g.labels)
        if not rows.num_nodes:
            scores, bound = rows.engine.xp.empty(0), 0.0
        elif exits is None or not walk.is_sink.any():
            scores, bound = solve_one(walk, alpha, seeds, tol)
        else:
            scores, bound = _solve_with_exits(walk, alpha, seeds, exits, tol)
        return Scores(g.labels, g.deliver(scores), rows.engine.name, bound)

    result = g.run(rank, device)
    warn_if_short(result.error_bound, tol)
    return result


def solve_one(walk: Walk, alpha: float, seeds: Seeds | None, tol: float) -> tuple[Array, float]:
    """The scores on the walk's device, and their error bound."""
    if seeds is not None and (local := solve_locally(walk, alpha, [seeds], tol)):
        nodes, values, bound = local[0]
        return Seeds(nodes, values).dense(walk.rows.num_nodes), bound
    scores, bounds = solve(walk.system(alpha), [seeds], tol, "ranking")
    return scores[0], float(bounds[0])


def _solve_with_exits(
    walk: Walk, alpha: float, seeds: Seeds | None, exits: Seeds, tol: float
) -> tuple[Array, float]:
    """A blend of two plain solutions: a walk is of the first kind until it meets a sink, and then of the second.

    The share of each comes from the first solution, whose error it magnifies by up to 1 / (1 - alpha).
    """
    before, before_bound = solve_one(walk, alpha, seeds, tol * (1 - alpha))
    after, after_bound = solve_one(walk, alpha, exits, tol * (1 - alpha))
    share = (1 - alpha) / (1 - alpha + alpha * float(before[walk.is_sink].sum()))
    return share * before + (1 - share) * after, max(before_bound, after_bound) / (1 - alpha)
