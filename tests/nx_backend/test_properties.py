"""Every function against NetworkX, on seeded graphs of every kind: the same value, types, order or error."""

import random

import networkx as nx
import pytest

from _graphmine_networkx import FUNCTIONS
from tests.nx_backend.comparison import KINDS, LABELS, assert_as_networkx, awkward_graph, outcome

SEEDS = range(8)


def graphs(draw, kind, label):
    for seed in SEEDS:
        graph = awkward_graph(draw, kind, label, loops=seed % 2)
        yield graph.subgraph(list(graph)[1:]) if seed in (2, 3) else graph
    yield kind()


def calls(draw, graph):
    nodes = list(graph)
    one, some = draw.choice(nodes or [0]), [*draw.choices(nodes or [0], k=5), "absent"]
    for name in FUNCTIONS["cluster"]:
        for chosen in [None] if name == "transitivity" else [None, one, some, [], -5, "absent", [[1]]]:
            yield name, *([] if chosen is None else [chosen])
    for weight in ("weight", "cost", "absent"):
        yield from (("clustering", chosen, weight) for chosen in (None, one, some))
        yield "average_clustering", None, weight, False
    for name in FUNCTIONS["components"]:
        yield (name, one) if name == "node_connected_component" else (name,)
    yield from [("node_connected_component", "absent"), ("core_number",), ("onion_layers",)]
    for name in ("k_core", "k_shell", "k_crust", "k_corona"):
        yield from ((name, k) for k in (None, 0, 2, 3, 2.5))
        yield name, 1, {node: draw.randrange(3) for node in nodes}
    yield from (("k_truss", k) for k in (0, 3, 4, 3.5))
    pairs = [draw.choices(nodes, k=2) for _ in nodes]
    for name in FUNCTIONS["link_prediction"]:
        yield from ((name, given) for given in (None, pairs, [], [(one, "absent")], [(one, [])], [(one,)]))


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("kind", KINDS)
def test_outcomes_are_those_of_networkx(kind, labels):
    draw = random.Random(f"{kind.__name__} {labels}")
    for graph in graphs(draw, kind, LABELS[labels]):
        for name, *args in calls(draw, graph):
            assert_as_networkx(name, graph, *args)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_the_configured_device_gives_the_same_outcomes(gpu, kind):
    draw = random.Random(5)
    with nx.config.backends.graphmine(device=gpu):
        for loops in (False, True):
            drawn = (awkward_graph(draw, kind, LABELS["mixed"], loops) for _ in range(50))
            graph = next(graph for graph in drawn if 40 < graph.number_of_edges() < 70)
            for name, *args in calls(draw, graph):
                assert_as_networkx(name, graph, *args)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("kind", KINDS)
def test_pagerank_is_the_limit_of_networkx(kind, labels):
    draw = random.Random(f"{kind.__name__} {labels}")
    for graph in filter(None, graphs(draw, kind, LABELS[labels])):
        options = {"alpha": draw.choice([0, 0.5, 0.85]), "weight": draw.choice([None, "weight", "cost"])}
        for name in draw.sample(["personalization", "nstart", "dangling"], draw.randrange(4)):
            options[name] = {node: draw.randint(1, 4) for node in [*draw.choices(list(graph), k=3), "absent"]}
        limit = nx.pagerank(graph, tol=1e-15, max_iter=1000, backend="networkx", **options)
        scores = nx.pagerank(graph, backend="graphmine", **options)
        assert list(scores) == list(limit) and set(map(type, scores.values())) == {float}
        assert scores == pytest.approx(limit, abs=1e-11), options


@pytest.mark.parametrize("kind", KINDS)
def test_pagerank_fails_to_converge_exactly_where_networkx_does(kind):
    draw, seen = random.Random(kind.__name__), set()
    for graph in graphs(draw, kind, LABELS["text"]):
        for max_iter in (0, 1, 4, 12, 40):
            options = {"max_iter": max_iter, "dangling": dict.fromkeys(list(graph)[:2], 1)}
            sides = [
                outcome("pagerank", graph, backend=side, **options) for side in ("graphmine", "networkx")
            ]
            assert type(sides[0]) is type(sides[1])
            seen.add(type(sides[0]))
    assert seen == {dict, nx.PowerIterationFailedConvergence}


def test_pagerank_meets_tol_on_a_graph_where_networkx_stops_far_from_it():
    graph = nx.scale_free_graph(12_000, seed=0)
    limit = nx.pagerank(graph, tol=1e-16, max_iter=1000, backend="networkx")
    ours, theirs = (
        sum(abs(score - limit[node]) for node, score in nx.pagerank(graph, backend=side).items())
        for side in ("graphmine", "networkx")
    )
    assert ours <= 1e-6 and theirs > 1e-4


@pytest.mark.parametrize(
    "options",
    [{"alpha": 1}, {"personalization": {0: 0}}, {"personalization": {0: 2, 1: -1}}, {"weight": "signed"}],
)
def test_pagerank_without_a_bound_is_networkx_s_own(options):
    graph = nx.karate_club_graph()
    graph[0][1]["signed"] = -0.5
    assert_as_networkx("pagerank", graph, **options)


@pytest.mark.parametrize("weight", [0, -2.0, "heavy", None])
def test_clustering_with_odd_weights(weight):
    graph = nx.complete_graph(4)
    graph[0][1]["weight"] = weight
    assert_as_networkx("clustering", graph, None, "weight")
    nx.set_edge_attributes(graph, weight, "weight")
    assert_as_networkx("clustering", graph, None, "weight")


def test_iterators_are_read_once():
    graph = nx.karate_club_graph()
    for name, items in [("triangles", [3, 1]), ("clustering", [3, 1]), ("jaccard_coefficient", [(0, 9)])]:
        expected = outcome(name, graph, items, backend="networkx")
        assert outcome(name, graph, iter(items), backend="graphmine") == expected


def test_a_returned_graph_shares_no_attribute_dict():
    graph = nx.karate_club_graph()
    core = nx.k_core(graph, backend="graphmine")
    core[0][1]["weight"] = core.nodes[0]["club"] = core.graph["name"] = "changed"
    assert nx.utils.graphs_equal(graph, nx.karate_club_graph())
