"""The backend beside NetworkX itself, on a large graph."""

import random

import networkx as nx

from benchmarks.harness import Bench, case, check
from benchmarks.nx_backend.calls import agree, forget_conversion, networkx_graph, random_pairs, time_call

_GRAPH = "communities:1000000"


def _compare(bench: Bench, graph: nx.Graph, name: str, *args, first: bool = False, **row) -> None:
    nx.config.warnings_to_ignore.add("cache")
    nx.config.backends.graphmine.device = bench.device
    ours = time_call(name, graph, *args, backend="graphmine")  # loads the kernels
    theirs = time_call(name, graph, *args, backend="networkx")
    check(agree(name, ours.result, theirs.result), f"{name} differs from NetworkX's")
    figures = {"networkx": theirs.seconds}
    del ours, theirs
    for call, before in {"first": forget_conversion, "later": None}.items():
        if first or not before:
            seconds, _ = time_call(
                name, graph, *args, repeats=bench.repeats, before=before, backend="graphmine"
            )
            figures |= {call: seconds, f"{call}_ratio": figures["networkx"] / seconds}
    bench.report(function=name, **row, **figures)


@case
def networkx_main(bench: Bench) -> None:
    """Triangles, clustering, transitivity and PageRank: a first call with its conversion, and a later one."""
    for name, rows in bench.inputs(_GRAPH):
        for label in (int, str):
            graph = networkx_graph(rows, label)
            for function in ("triangles", "clustering", "transitivity", "pagerank"):
                _compare(bench, graph, function, first=True, graph_name=name, labels=label.__name__)


@case
def networkx_weighted(bench: Bench) -> None:
    """PageRank and clustering with weights, which are read again at every call."""
    for name, rows in bench.inputs(_GRAPH):
        graph, draw = networkx_graph(rows), random.Random(0).random
        for _, _, attributes in graph.edges(data=True):
            attributes["weight"] = draw()
        _compare(bench, graph, "pagerank", first=True, graph_name=name)
        _compare(bench, graph, "clustering", None, "weight", first=True, graph_name=name)


@case
def networkx_triangles(bench: Bench) -> None:
    """The other functions of triangles and shared neighbours, on a converted graph."""
    for name, rows in bench.inputs(_GRAPH):
        graph = networkx_graph(rows)
        for function in ("all_triangles", "average_clustering", "generalized_degree"):
            _compare(bench, graph, function, graph_name=name)
        _compare(bench, graph, "square_clustering", list(graph)[::50], graph_name=name, nodes="every 50th")
        for function in ("jaccard_coefficient", "adamic_adar_index", "resource_allocation_index"):
            _compare(bench, graph, function, random_pairs(graph, 100_000), graph_name=name)


@case
def networkx_structure(bench: Bench) -> None:
    """Cores, trusses, onion layers and components, on a converted graph."""
    for name, rows in bench.inputs(_GRAPH):
        graph = networkx_graph(rows)
        for function in ("core_number", "onion_layers", "k_core", "k_shell", "k_crust"):
            _compare(bench, graph, function, graph_name=name)
        _compare(bench, graph, "k_corona", 10, graph_name=name)
        _compare(bench, graph, "k_truss", 5, graph_name=name)
        for function in ("connected_components", "number_connected_components"):
            _compare(bench, graph, function, graph_name=name)
        graph = networkx_graph(rows, directed=True)
        for function in ("weakly_connected_components", "number_weakly_connected_components"):
            _compare(bench, graph, function, graph_name=name)
