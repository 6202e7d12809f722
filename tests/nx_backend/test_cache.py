"""A conversion is reused while it is right, and never after."""

import copy
import pickle

import networkx as nx
import pytest

import gpu_graphmine as gm
from gpu_graphmine.io import networkx_graphs
from tests.nx_backend.comparison import KINDS, assert_as_networkx


@pytest.fixture
def conversions(monkeypatch):
    """The graphs that were converted."""
    converted, convert = [], networkx_graphs.Conversion.__init__
    monkeypatch.setattr(
        networkx_graphs.Conversion,
        "__init__",
        lambda self, graph: converted.append(graph) or convert(self, graph),
    )
    return converted


@pytest.mark.parametrize(
    "view_of",
    [
        lambda graph: graph.subgraph(range(4)),
        lambda graph: graph.subgraph(range(5)).subgraph(range(4)),
        lambda graph: nx.restricted_view(graph, [4, 5], []),
        lambda graph: graph.edge_subgraph(nx.complete_graph(4).edges),
    ],
)
def test_a_view_follows_edits_to_its_parent(view_of):
    graph = nx.complete_graph(6)
    view = view_of(graph)
    assert nx.triangles(view, backend="graphmine") == gm.triangles(view) == {0: 3, 1: 3, 2: 3, 3: 3}
    graph.remove_edge(0, 1)
    assert nx.triangles(view, backend="graphmine") == gm.triangles(view) == {0: 1, 1: 1, 2: 2, 3: 2}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("had_weights", [False, True])
def test_a_weight_set_in_place_is_seen(conversions, kind, had_weights):
    graph = kind(nx.karate_club_graph() if had_weights else nx.wheel_graph(8))
    attributes = graph[0][1][0] if graph.is_multigraph() else graph[0][1]
    for edit in (
        dict,
        lambda: attributes.update(weight=50),
        lambda: attributes.update(weight=9),
        attributes.clear,
    ):
        edit()
        limit = pytest.approx(nx.pagerank(graph, tol=1e-14, max_iter=500, backend="networkx"), abs=1e-10)
        assert nx.pagerank(graph, backend="graphmine") == limit
        assert gm.pagerank(graph, tol=1e-11).to_dict() == limit
        assert_as_networkx("clustering", graph, None, "weight")
    assert conversions == [graph]


def test_a_subgraph_has_the_attributes_of_now():
    graph = nx.karate_club_graph()
    nx.k_core(graph, backend="graphmine")
    graph[0][1]["weight"] = graph.nodes[0]["club"] = graph.graph["name"] = "changed"
    assert_as_networkx("k_core", graph)


def test_both_interfaces_share_one_conversion_until_the_graph_changes(conversions):
    graph = nx.karate_club_graph()
    nx.pagerank(graph, backend="graphmine")
    assert_as_networkx("clustering", graph)  # without the weights that were just read
    assert gm.core_number(graph) == nx.core_number(graph, backend="graphmine")
    assert len(conversions) == 1
    graph.add_edge(0, 9)
    assert_as_networkx("triangles", graph)
    assert len(conversions) == 2


def test_nothing_is_kept_where_caching_is_off(conversions):
    graph = nx.karate_club_graph()
    with nx.config(cache_converted_graphs=False):
        assert_as_networkx("triangles", graph)
        assert not graph.__networkx_cache__
    graph.__networkx_cache__ = None
    assert_as_networkx("triangles", graph)
    assert len(conversions) == 2


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))])
def test_a_duplicate_holds_nothing_of_the_original(duplicate):
    graph = nx.karate_club_graph()
    nx.pagerank(graph, backend="graphmine")
    assert b"gpu_graphmine" not in pickle.dumps(graph)
    other = duplicate(graph)
    other[0][1]["weight"] = 99
    assert_as_networkx("clustering", other, None, "weight")


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("edges", [[(0, 0), (1, 1)], [(0, 1), (2, 3)], [(0, 1), (1, 2), (2, 2), (3, 0)]])
def test_edges_that_share_one_attribute_dict_or_none_are_converted(kind, edges):
    shared = {}
    thin = type("Thin", (kind,), {"edge_attr_dict_factory": lambda self: shared})(edges)
    unshared = kind(edges)
    for row in unshared._adj.values():
        row.update({neighbor: {} for neighbor in row})
    for graph in (thin, unshared):
        assert nx.utils.edges_equal(gm.as_graph(graph).to_networkx().edges, graph.edges)
