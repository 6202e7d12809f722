"""Made-up graphs, and slow, obvious versions of what the kernels compute."""

import itertools
from collections import Counter
from fractions import Fraction

import numpy as np

import gpu_graphmine as gm


def blocky_graph(seed, directed=False, nodes=60):
    """Noisy blocks with twins, loops and isolated nodes: something for every step to do."""
    random = np.random.default_rng(seed)
    groups = random.integers(7, size=nodes)
    density = random.choice([0, 0.03, 0.5, 0.9, 1], (7, 7), p=[0.4, 0.2, 0.1, 0.2, 0.1])
    joined = random.random((nodes, nodes)) < density[np.ix_(groups, groups)]
    joined = joined if directed else np.triu(joined) | np.triu(joined).T
    copied = np.concatenate([np.arange(nodes), random.integers(nodes, size=nodes // 5)])
    src, dst = np.nonzero(joined[np.ix_(copied, copied)])
    return gm.Graph.from_edges(3 * src, 3 * dst, directed=directed, nodes=3 * np.arange(len(copied) + 2))


def arcs_of(graph):
    """Pairs of labels, an undirected edge both ways."""
    arcs = set(zip(*(ends.tolist() for ends in graph.edges()), strict=True))
    return arcs if graph.directed else arcs | {(v, u) for u, v in arcs}


def numbered_arcs(rows):
    return list(zip(rows.sources().tolist(), rows.indices.tolist(), strict=True))


def arcs_meant_by(summary):
    """The definition of a summary, applied to its exported tables."""
    rows = {
        name: set(zip(*(column.tolist() for column in columns.values()), strict=True))
        for name, columns in summary.to_tables().items()
    }
    home = dict(rows.pop("supernodes"))
    if not summary.directed:
        rows = {name: pairs | {(v, u) for u, v in pairs} for name, pairs in rows.items()}
    implied = {(u, v) for u, v in itertools.permutations(home, 2) if (home[u], home[v]) in rows["superedges"]}
    assert rows["removals"] <= implied and not rows["additions"] & implied
    return (implied - rows["removals"]) | rows["additions"]


def pair_costs(arcs, homes, directed):
    """What each pair of supernodes costs at best. `arcs` has an undirected edge both ways."""
    sizes, costs = Counter(homes), {}
    for (a, b), edges in Counter((homes[u], homes[v]) for u, v in arcs).items():
        pairs = sizes[a] * (sizes[b] - (a == b))
        if a == b and not directed:
            pairs, edges = pairs // 2, edges // 2
        if directed or a <= b:
            costs[a, b] = min(edges, pairs - edges + 1)
    return costs


def cost_around(arcs, homes, directed, supernodes):
    return sum(
        cost for pair, cost in pair_costs(arcs, homes, directed).items() if set(pair) & set(supernodes)
    )


def merged(homes, one, other):
    return [other if home == one else home for home in homes]


def saving(arcs, homes, directed, one, other):
    after = cost_around(arcs, merged(homes, one, other), directed, [other])
    return 1 - Fraction(after, cost_around(arcs, homes, directed, [one, other]))


def super_jaccard(arcs, homes, directed, one, other):
    def touched(supernode):
        leaving = Counter((v, "out") for u, v in arcs if homes[u] == supernode)
        return leaving + Counter((u, "in") for u, v in arcs if directed and homes[v] == supernode)

    return Fraction((touched(one) & touched(other)).total(), (touched(one) | touched(other)).total())
