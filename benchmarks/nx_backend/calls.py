"""What the NetworkX cases share: graphs, arguments, and timing one call on either side."""

import gc
import math
import random
import statistics
import time
from collections.abc import Iterator

import networkx as nx

from benchmarks.graphs import Edges, simple
from benchmarks.harness import Timing


def networkx_graph(rows: Edges, label=int, directed: bool = False) -> nx.Graph:
    """As from a file: each mention of a node is an object of its own."""
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_edges_from(zip(*(map(label, column.tolist()) for column in simple(rows)), strict=True))
    return graph


def random_pairs(graph: nx.Graph, count: int) -> list[tuple]:
    choose, nodes = random.Random(0).sample, list(graph)
    return [tuple(choose(nodes, 2)) for _ in range(count)]


def forget_conversion(graph: nx.Graph) -> None:
    graph.__networkx_cache__.clear()


def time_call(name: str, graph: nx.Graph, *args, repeats: int = 1, before=None, **kwargs) -> Timing:
    """The median time. A generator is read to its end.

    Objects that exist already are hidden from the garbage collector, whose passes over a large graph would
    otherwise land on one side or the other by chance.
    """
    seconds = []
    for _ in range(repeats):
        result = None
        if before:
            before(graph)
        gc.freeze()
        started = time.perf_counter()
        result = getattr(nx, name)(graph, *args, **kwargs)
        result = list(result) if isinstance(result, Iterator) else result
        seconds.append(time.perf_counter() - started)
        gc.unfreeze()
    return Timing(statistics.median(seconds), result)


def agree(name: str, ours, theirs) -> bool:
    if name == "pagerank":  # NetworkX's own guarantee, at its default tolerance
        return sum(abs(ours[node] - theirs[node]) for node in theirs) <= len(theirs) * 1e-6 / 0.15 + 1e-6
    if name == "all_triangles":
        return len(ours) == len(theirs) and set(ours) == set(theirs)
    if isinstance(theirs, nx.Graph):
        return ours.nodes == theirs.nodes and ours.adj == theirs.adj
    if isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(agree(name, ours[key], theirs[key]) for key in theirs)
    if isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(agree(name, *pair) for pair in zip(ours, theirs, strict=True))
    return math.isclose(ours, theirs) if isinstance(theirs, float) else ours == theirs
