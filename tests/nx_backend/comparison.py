"""Awkward graphs, and the comparison of one call's outcome on the backend with that on NetworkX."""

import math
from collections.abc import Iterator

import networkx as nx

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
LABELS = {
    "in order": lambda node: node,
    "out of order": lambda node: node * 7 % 31,
    "sparse": lambda node: (node - 9) * 2**57 + 1,
    "beyond 64 bits": lambda node: node * 2**62,
    "text": lambda node: f"{node:03}",
    "tuples": lambda node: divmod(node, 4),
    "mixed": lambda node: [node, str(node - 1), (node - 2,), node + 0.5, frozenset([node])][node % 5],
}


def awkward_graph(draw, kind, label, loops):
    """Up to 24 nodes, some isolated, with repeated edges, and attributes on most edges, nodes and the graph."""
    nodes = list(map(label, range(draw.randint(1, 24))))
    graph = kind(title="awkward")
    graph.add_nodes_from((node, {"tag": draw.random()}) for node in nodes)
    joined = draw.sample(nodes, max(len(nodes) - draw.randrange(3), 1))
    for _ in range(draw.randint(0, 6 * len(nodes))):
        u, v = draw.choices(joined, k=2)
        attributes = {"weight": draw.choice([1, 3, 0.25, draw.random()]), "cost": draw.randint(1, 9)}
        if loops or u != v:
            graph.add_edge(u, v, **(attributes if draw.random() < 0.8 else {}))
    return graph


def outcome(name, graph, *args, **kwargs):
    try:
        result = getattr(nx, name)(graph, *args, **kwargs)
        return list(result) if isinstance(result, Iterator) else result
    except (
        nx.NetworkXException,
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        return error


def assert_as_networkx(name, graph, *args, ours=None, **kwargs):
    """`ours` is what the backend is given, if not `graph` itself."""
    expected = outcome(name, graph, *args, backend="networkx", **kwargs)
    found = outcome(name, graph if ours is None else ours, *args, backend="graphmine", **kwargs)
    if name == "all_triangles" and isinstance(expected, list) and isinstance(found, list):
        found, expected = sorted(found, key=repr), sorted(expected, key=repr)
    if name == "onion_layers" and isinstance(expected, dict):  # within a layer, NetworkX lists by degree
        assert list(found.values()) == list(expected.values())
        found = {node: found[node] for node in expected}
    assert is_same(found, expected), f"{name}{args}{kwargs}: {found!r} is not {expected!r}"


def is_same(found, expected):
    """Equal to rounding, in the same order, and of the same plain types."""
    if type(found) is not type(expected):
        return False
    if isinstance(expected, Exception):
        return not isinstance(expected, nx.NetworkXException) or str(found) == str(expected)
    if isinstance(expected, nx.Graph):
        return nx.utils.graphs_equal(found, expected) and not nx.is_frozen(found)
    if type(expected) is dict:
        return is_same(list(found.items()), list(expected.items()))
    if isinstance(expected, list | tuple):
        return len(found) == len(expected) and all(map(is_same, found, expected))
    return math.isclose(found, expected, abs_tol=1e-14) if isinstance(expected, float) else found == expected
