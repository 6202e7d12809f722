"""Personalized PageRank for many seed sets at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device, cpu_engine
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.graph.checks import check_count, check_tol
from gpu_graphmine.io import as_graph
from gpu_graphmine.progress import report_progress
from gpu_graphmine.rank.block_sweeps import MAX_BLOCK_WIDTH
from gpu_graphmine.rank.checks import Seeds, check_alpha, read_seeds, warn_if_short
from gpu_graphmine.rank.push_scheduler import solve_locally
from gpu_graphmine.rank.score_lists import Found, ScoreLists
from gpu_graphmine.rank.scores import highest
from gpu_graphmine.rank.solver import solve
from gpu_graphmine.rank.transition import Walk, walk_on

# A narrower block spends more on its short loops than it saves by reading the arcs once.
_MIN_BLOCK_WIDTH = 8
_BYTES_PER_SCORE = 24  # the values, the scores made from them, and a Chebyshev step's second copy
_TASK = "ranking"


def personalized_pagerank(
    graph: Any,
    seed_sets: Iterable[Any],
    top: int | None = None,
    *,
    alpha: float = 0.85,
    tol: float = 1e-6,
    weight: Any = "weight",
    directed: bool | None = None,
    device: Device = "auto",
) -> ScoreLists:
    """`pagerank` for each of many personalizations, several times faster than one by one.

    Parameters
    ----------
    seed_sets
        Each is a mapping from label to weight, a collection of labels or one label.
    top
        Keep only this many nodes of each result, highest first. Memory then does not grow with sets x nodes.

    >>> path = ([1, 2, 3], [2, 3, 4])
    >>> [list(scores) for scores in personalized_pagerank(path, [[1], {4: 3, 3: 1}], top=2, directed=False)]
    [[2, 1], [3, 4]]
    """
    alpha, tol = check_alpha(alpha), check_tol(tol)
    top = None if top is None else check_count(top, "top")
    if isinstance(seed_sets, str | bytes) or hasattr(seed_sets, "keys") or not hasattr(seed_sets, "__iter__"):
        raise InputError(f"seed_sets must be a list of seed sets, not a {type(seed_sets).__name__}")
    g = as_graph(graph, directed, weight=weight, build_device=device)
    sets = [read_seeds(g.labels, seeds, f"seed_sets[{position}]") for position, seeds in enumerate(seed_sets)]

    def rank(rows: Adjacency) -> ScoreLists:
        walk, engine = walk_on(rows, g.labels), rows.engine

        def convert(found: Found) -> Found:
            if top is not None:
                return _highest_found(found, min(top, rows.num_nodes))
            return Found(
                None, g.deliver(Seeds(found.nodes, found.scores).dense(rows.num_nodes)), found.error_bound
            )

        results = solve_locally(walk, alpha, sets, tol, convert)
        rest = [position for position in range(len(sets)) if position not in results]
        for block, scores, bounds in solve_in_blocks(walk, alpha, sets.__getitem__, rest, len(sets), tol):
            if top is None:
                nodes, values = [None] * len(block), g.deliver(scores)
            else:
                nodes, values = map(engine.to_host, highest(engine, scores, top))
            results.update(zip(block, map(Found, nodes, values, bounds), strict=True))
            del scores
        return ScoreLists(g, [results[position] for position in range(len(sets))], engine.name)

    results = g.run(rank, device, passes=len(sets))
    warn_if_short(results.error_bound, tol)
    return results


def solve_in_blocks(
    walk: Walk,
    alpha: float,
    get_seeds: Callable[[int], Seeds],
    indices: list[int],
    set_count: int,
    tol: float,
) -> Iterator[tuple[list[int], Array, Array]]:
    """Some of the sets' indices at a time, with their rows of scores and their error bounds."""
    max_width = walk.rows.engine.workspace_bytes // (_BYTES_PER_SCORE * max(1, walk.rows.num_nodes))
    width = min(MAX_BLOCK_WIDTH, max_width // _MIN_BLOCK_WIDTH * _MIN_BLOCK_WIDTH)
    done = 0
    while done < len(indices):
        block = indices[done : done + width]
        if len(block) < _MIN_BLOCK_WIDTH:
            block = indices[done : done + 1]
        yield block, *solve(walk.system(alpha), list(map(get_seeds, block)), tol)
        done += len(block)
        report_progress(_TASK, set_count - len(indices) + done, set_count)


def _highest_found(found: Found, k: int) -> Found:
    """As from a row with all nodes, where those that the push did not reach have 0."""
    reached = found.scores > 0
    nodes, scores = found.nodes[reached], found.scores[reached]
    if len(nodes) > k:
        kept = scores >= highest(cpu_engine(), scores[None], k)[1][0, -1]
        nodes, scores = nodes[kept], scores[kept]
    else:
        unreached = np.setdiff1d(np.arange(k), nodes)
        nodes, scores = np.concatenate([nodes, unreached]), np.concatenate([scores, np.zeros(len(unreached))])
    best = np.lexsort((nodes, -scores))[:k]
    return Found(nodes[best], scores[best], found.error_bound)
