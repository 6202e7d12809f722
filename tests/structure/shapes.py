"""Small graphs that between them reach every branch of the kernels, as NetworkX graphs to compare with."""

import random

import networkx as nx

from gpu_graphmine.engine import to_host


def _hub_over_path():
    """A row longer than a warp, searched from short ones."""
    graph = nx.path_graph(90)
    graph.add_edges_from((45, node) for node in range(90) if node != 45)
    return graph


def _pieces():
    parts = [nx.empty_graph(3), nx.complete_graph(5), nx.cycle_graph(4), nx.star_graph(20), nx.empty_graph(2)]
    return nx.disjoint_union_all(parts)


SHAPES = {
    "null": nx.null_graph(),
    "edgeless": nx.empty_graph(3),
    "path": nx.path_graph(41),
    "clique": nx.complete_graph(36),
    "grid": nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(6, 10)),
    "hub": _hub_over_path(),
    "pieces": _pieces(),
    "clustered": nx.relabel_nodes(nx.powerlaw_cluster_graph(70, 4, 0.7, seed=1), lambda node: f"n{node}"),
}


def tangled(directed, seed=0, nodes=40, edges=260):
    """A weighted graph with loops, isolated nodes and, with direction, mutual arcs."""
    draw = random.Random(seed)
    graph = nx.empty_graph(nodes + 2, nx.DiGraph if directed else nx.Graph)
    for _ in range(edges):
        graph.add_edge(draw.randrange(nodes), draw.randrange(nodes), weight=draw.uniform(0.1, 5))
    return graph


def simplified(graph):
    simple = nx.Graph(graph)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    return simple


def rows_of(columns):
    return list(zip(*(to_host(column).tolist() for column in columns), strict=True))
