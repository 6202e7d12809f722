"""Which calls come to the backend, and what it costs to ask."""

import importlib
import inspect
import subprocess
import sys

import networkx as nx
import pytest

import gpu_graphmine as gm
from _graphmine_networkx import FUNCTIONS
from gpu_graphmine.nx_backend import costs, interface, startup
from tests.nx_backend.comparison import assert_as_networkx, outcome
from tests.structure.shapes import simplified, tangled

HOMES = {name: module for module, names in FUNCTIONS.items() for name in names}


@pytest.fixture
def loaded(monkeypatch):
    monkeypatch.setattr(startup, "_used", {profile.kernel for profile in costs.PROFILES.values()})


@pytest.fixture
def large():
    return nx.gnm_random_graph(2000, 10_000, seed=0)


def runs(name, *args, **kwargs):
    return interface.should_run(name, args, kwargs) is True


@pytest.mark.parametrize("name", HOMES)
def test_parameters_are_those_of_networkx(name):
    ours = getattr(importlib.import_module(f"gpu_graphmine.nx_backend.{HOMES[name]}"), name)
    mine, theirs = (
        [(each.name, each.default) for each in inspect.signature(function).parameters.values()]
        for function in (ours, getattr(nx, name))
    )
    assert mine == [parameter for parameter in theirs if not parameter[0].startswith("backend")]


def test_importing_networkx_and_declining_a_call_load_no_numerical_library():
    program = """
import sys, networkx as nx
assert "graphmine" in nx.config.backends and "gpu_graphmine" not in sys.modules
nx.config.backend_priority.algos = ["graphmine"]
assert nx.triangles(nx.complete_graph(4), 0) == 3
print(sorted({"gpu_graphmine", "numpy", "numba", "scipy", "pyarrow"} & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "['gpu_graphmine']\n", run.stderr


def test_the_priority_sends_large_calls_here_and_leaves_small_ones(loaded, large):
    small = nx.path_graph(5)
    with nx.config.backend_priority(algos=["graphmine"]):
        for graph in (small, large):
            assert nx.triangles(graph) == nx.triangles(graph, backend="networkx")
    assert "graphmine" in large.__networkx_cache__ and not small.__networkx_cache__


@pytest.mark.parametrize("name", HOMES)
def test_tiny_graphs_are_declined(loaded, name):
    assert not runs(name, nx.path_graph(5))


def test_a_question_about_a_few_nodes_does_not_pay_for_a_conversion(loaded, large):
    assert runs("clustering", large) and runs("clustering", G=large, nodes=list(large))
    assert not runs("clustering", large, 0) and not runs("triangles", large, nodes=[0, 1])
    assert not runs("jaccard_coefficient", large, [(0, 1)])
    assert runs("jaccard_coefficient", large, list(large.edges))


def test_a_search_comes_here_only_on_a_converted_graph(loaded):
    graph = nx.path_graph(20_000)
    assert not runs("connected_components", graph)
    gm.as_graph(graph)
    assert runs("connected_components", graph)


def test_pagerank_is_declined_where_its_bound_takes_too_many_sweeps(loaded, large):
    assert runs("pagerank", large)
    assert not runs("pagerank", large, 0.99999) and not runs("pagerank", large, alpha=1)


def test_deciding_leaves_iterators_unread(loaded, large):
    nodes, pairs = iter(large), iter(large.edges)
    assert not runs("triangles", large, nodes) and not runs("jaccard_coefficient", large, pairs)
    assert len(list(nodes)) == 2000 and len(list(pairs)) == 10_000


def test_kernels_are_loaded_once_the_calls_passed_up_would_have_paid_for_it(monkeypatch, large):
    waits = []
    for is_on_disk in (True, False):
        monkeypatch.setattr(startup, "_used", set())
        monkeypatch.setattr(startup, "_passed_up", 0.0)
        monkeypatch.setattr(startup, "is_on_disk", lambda kernel, answer=is_on_disk: answer)
        waits.append(next(calls for calls in range(1000) if runs("triangles", large)))
    assert 0 < waits[0] < waits[1]


@pytest.mark.parametrize("name", HOMES)
def test_each_profile_names_a_kernel_that_is_then_found_on_disk(name):
    graph = nx.DiGraph(nx.karate_club_graph()) if "weakly" in name else nx.karate_club_graph()
    needed = {"k_corona": [2], "k_truss": [4], "node_connected_component": [0]}
    assert not isinstance(outcome(name, graph, *needed.get(name, []), backend="graphmine"), Exception)
    assert startup.is_on_disk.__wrapped__(costs.PROFILES[name].kernel)


def test_a_subclass_that_shows_other_edges_than_it_stores_is_refused():
    class Plain(nx.Graph):
        pass

    class Complement(nx.Graph):
        def neighbors(self, node):
            return iter(set(self) - set(self._adj[node]) - {node})

    assert_as_networkx("k_core", Plain(nx.karate_club_graph()))
    with pytest.raises(NotImplementedError):
        nx.triangles(Complement([(0, 1)]), backend="graphmine")


@pytest.mark.parametrize("directed", [False, True])
def test_our_own_graph_goes_straight_to_networkx(device, directed):
    weighted = tangled(directed) if directed else simplified(tangled(directed))
    ours = gm.Graph.from_edges(
        *zip(*weighted.edges(data="weight"), strict=True), directed, [41], device=device
    )
    graph = ours.to_networkx()
    needed = {"k_corona": [7], "k_truss": [4], "node_connected_component": [3]}
    needed |= {name: [[(0, 1), (2, 41)]] for name in FUNCTIONS["link_prediction"]}
    for name in HOMES.keys() - {"pagerank"}:
        assert_as_networkx(name, graph, *needed.get(name, []), ours=ours)
    assert_as_networkx("all_triangles", graph, [9, 2], ours=ours)
    assert_as_networkx("clustering", graph, 3, "weight", ours=ours)
    for weight in ("weight", None):
        limit = nx.pagerank(graph, tol=1e-14, weight=weight)
        assert nx.pagerank(ours, weight=weight) == pytest.approx(limit, abs=1e-10)


def test_our_own_graph_refuses_a_weight_that_it_does_not_hold():
    with pytest.raises(ValueError, match="no edge attribute 'cost'"):
        nx.pagerank(gm.Graph.from_edges([1], [2], [3.0]), weight="cost")


def test_other_functions_take_our_graph_by_fallback():
    graph = gm.Graph.from_edges([1, 2], [2, 3])
    with pytest.raises(NotImplementedError):
        nx.diameter(graph)
    with nx.config(fallback_to_nx=True):
        assert nx.diameter(graph) == 2


def test_the_configured_device_does_the_work(simulator):
    with nx.config.backends.graphmine(device="gpu"):
        assert nx.transitivity(nx.complete_graph(5), backend="graphmine") == 1
    assert simulator.counters["launches"]
