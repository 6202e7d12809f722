"""The nodes that personalized PageRank puts closest to each user, beyond those that the user already has."""

from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.engine.intrinsics import I32, I64, LANES, WARP, F64Table, kernel, lane
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, BipartiteLabels, Graph, Labels
from gpu_graphmine.graph.checks import check_count, check_tol, find_nodes, is_one_label
from gpu_graphmine.io import as_graph
from gpu_graphmine.rank.checks import Seeds, check_alpha, warn_if_short
from gpu_graphmine.rank.forward_push import OVER_BUDGET
from gpu_graphmine.rank.personalized import solve_in_blocks
from gpu_graphmine.rank.push_scheduler import rank_locally
from gpu_graphmine.rank.score_lists import Recommendations
from gpu_graphmine.rank.scores import highest
from gpu_graphmine.rank.top_k_push import Queries, TopLists
from gpu_graphmine.rank.transition import walk_on
from gpu_graphmine.rank.user_item import graph_with_sides

_SWEEP_TOL = 1e-6
_EXCLUDED = -1


def recommend(
    graph: Any,
    users: Any = None,
    k: int = 20,
    *,
    alpha: float = 0.85,
    among: Any = None,
    tol: float | None = None,
    weight: Any = "weight",
    directed: bool | None = None,
    bipartite: bool | None = None,
    device: Device = "auto",
) -> Recommendations:
    """For each user, the `k` nodes of highest personalized PageRank, without the user and their neighbours.

    On user-item data the results are items. A list is shorter than `k` if the walk reaches too few nodes.

    Parameters
    ----------
    users
        Labels; by default every user, or without items every node. In a bipartite graph,
        a bare label is one of the first side.
    among
        The labels of the only nodes that may be recommended. A bare label is one of the second side.
    tol
        By default the work stops once the `k` nodes have settled, when their scores may still be too low by up
        to the result's `error_bound`. With `tol`, the scores' L1 error is at most that.
    bipartite
        Whether the two columns of a table have labels of their own. Needed where that is unclear.

    >>> ratings = (["ann", "ann", "bob", "bob", "cy"], ["Up", "Jaws", "Jaws", "Heat", "Heat"])
    >>> [list(scores) for scores in recommend(ratings, ["ann", "cy"])]
    [['Heat'], ['Jaws', 'Up']]
    """

    def read(directed: bool | None, bipartite: bool) -> Graph:
        return as_graph(graph, directed, weight=weight, bipartite=bipartite, build_device=device)

    g, sides = graph_with_sides(graph, read, directed, bipartite)
    return recommend_on(
        g, sides, every_user(g, sides) if users is None else users, k, alpha, among, tol, device
    )


def every_user(g: Graph, sides: Array | None) -> list[Any]:
    return list((g.labels.host if sides is None else g.labels.host[sides == 0]).tolist())


def recommend_on(
    g: Graph,
    sides: Array | None,
    users: Any,
    k: int,
    alpha: float,
    among: Any,
    tol: float | None,
    device: str,
) -> Recommendations:
    """`recommend`, for what `graph_with_sides` returned."""
    k, alpha = min(check_count(k, "k"), max(1, g.num_nodes)), check_alpha(alpha)
    tol = None if tol is None else check_tol(tol)
    nodes = _find_on_side(g.labels, users, 0, "users")
    node_types = np.zeros(g.num_nodes, np.int8) if sides is None else sides
    requested_types = node_types[nodes] ^ np.int8(sides is not None)
    if among is not None:
        allowed = _find_on_side(g.labels, among, 1, "among")
        node_types = np.full(g.num_nodes, _EXCLUDED, np.int8)
        # The named nodes are the candidates for every user, whichever side they are on.
        node_types[allowed], requested_types = 0, np.zeros_like(requested_types)

    def get_seeds(query: int) -> Seeds:
        return Seeds(nodes[query : query + 1], np.ones(1))

    def rank(adjacency: Adjacency) -> Recommendations:
        walk, engine, xp = walk_on(adjacency, g.labels), adjacency.engine, adjacency.engine.xp
        queries = Queries(*map(engine.asarray, (nodes, requested_types, node_types)))
        shape = (len(nodes), k)
        bounds = xp.full(len(nodes), OVER_BUDGET)
        lists = TopLists(xp.zeros(shape, np.int64), xp.zeros(shape), xp.zeros(len(nodes), np.int64), bounds)
        if tol is None:
            rank_locally(walk, alpha, queries, lists)
        unsolved = xp.flatnonzero(bounds < 0).tolist()
        blocks = solve_in_blocks(walk, alpha, get_seeds, unsolved, len(nodes), tol or _SWEEP_TOL)
        for block, scores, block_bounds in blocks:
            indices = engine.asarray(block, np.int64)
            arrays = (queries.users[indices], adjacency.indptr, adjacency.indices, scores)
            engine.launch(_exclude_neighbors, len(block), *arrays)
            if sides is not None or among is not None:
                scores *= queries.node_types == queries.requested_types[indices][:, None]
            lists.nodes[indices], top_scores = highest(engine, scores, k)
            lists.scores[indices], lists.lengths[indices] = top_scores, (top_scores > 0).sum(axis=1)
            bounds[indices] = engine.asarray(block_bounds)
            del scores, arrays
        return Recommendations(g, nodes, TopLists(*map(engine.to_host, lists)), engine.name)

    results = g.run(rank, device, passes=len(nodes))
    if tol is not None:
        warn_if_short(results.error_bound, tol)
    return results


def _find_on_side(labels: Labels, given: Any, side: int, name: str) -> Array:
    if is_one_label(labels, given):
        raise InputError(f"{name} must be a list of labels, such as [{given!r}]")
    if isinstance(labels, BipartiteLabels):
        given = given.tolist() if hasattr(given, "tolist") else given
        given = [label if isinstance(label, tuple) else (labels.sides[side], label) for label in given]
    return find_nodes(labels, given, name)


@kernel(lanes=WARP)
def _exclude_neighbors(row: int, users: I64, indptr: I64, neighbors: I32, scores: F64Table) -> None:
    user = users[row]
    if lane() == 0:
        scores[row, user] = 0.0
    for arc in range(indptr[user] + lane(), indptr[user + 1], LANES):
        scores[row, neighbors[arc]] = 0.0
