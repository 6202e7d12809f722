"""PageRank by its definition, with dense matrices, and the small graphs that the tests run on."""

import numpy as np

import gpu_graphmine as gm
from gpu_graphmine.engine import to_host


def random_weights(seed, nodes=60, arcs=240, *, directed=True, weighted=False):
    """A table of weights by source and target, with loops, sinks, a hub and an isolated last node."""
    random = np.random.default_rng(seed)
    src = random.integers(nodes * 4 // 5, size=arcs)
    dst = ((nodes - 1) * random.random(arcs) ** 2).astype(int)
    table = np.zeros((nodes, nodes))
    table[src, dst] = random.exponential(size=arcs) if weighted else 1
    table[[1, 2], [1, 2]] = 1
    return table if directed else np.maximum(table, table.T)


def graph_of(table, *, directed=True, device="cpu"):
    src, dst = np.nonzero(table if directed else np.triu(table))
    weight = None if np.isin(table, (0, 1)).all() else table[src, dst]
    return gm.Graph.from_edges(src, dst, weight, directed, np.arange(len(table)), device=device)


def distribution(nodes, weights=None):
    vector = np.ones(nodes)
    if weights is not None:
        vector[:] = 0
        for node, weight in weights.items():
            vector[node] = weight
    return vector / vector.sum()


def chances_of(table):
    totals = table.sum(axis=1, keepdims=True)
    return table / np.where(totals > 0, totals, 1)


def stationary(chances, alpha=0.85, personalization=None, dangling=None):
    """Whatever a row of `chances` lacks of 1 goes to `dangling`."""
    nodes = len(chances)
    teleport = distribution(nodes, personalization)
    exits = teleport if dangling is None else distribution(nodes, dangling)
    steps = chances + np.outer(1 - chances.sum(axis=1), exits)
    return np.linalg.solve(np.eye(nodes) - alpha * steps.T, (1 - alpha) * teleport)


def pagerank(table, alpha=0.85, personalization=None, dangling=None):
    return stationary(chances_of(table), alpha, personalization, dangling)


def distance(scores, exact):
    """In L1, over the nodes that `scores` has. Labels are positions in `exact`."""
    return np.abs(to_host(scores.array) - exact[to_host(scores.labels)]).sum()


def assert_within_bound(scores, exact, tol):
    assert distance(scores, exact) <= scores.error_bound + 1e-13
    assert scores.error_bound <= tol


def typed_rows(seed=0, nodes=80, arcs=500, types=3):
    """Distinct arcs among all of the nodes, some of which lack a type or have no way out."""
    random = np.random.default_rng(seed)
    src = random.integers(nodes - 5, size=arcs)
    dst = np.append(np.arange(nodes), (nodes * random.random(arcs - nodes) ** 2).astype(int))
    return tuple(np.unique([src, dst, random.integers(types, size=arcs)], axis=1))


def typed_pagerank(rows, weights, form, *, arc_weights=1.0, **options):
    src, dst, types = rows
    tables = np.zeros((len(weights), dst.max() + 1, dst.max() + 1))
    np.add.at(tables, (types, src, dst), arc_weights)
    shares = np.asarray(weights) / np.sum(weights)
    if form == "scaled":
        return pagerank(np.tensordot(shares, tables, 1), **options)
    return stationary(np.tensordot(shares, [chances_of(table) for table in tables], 1), **options)
