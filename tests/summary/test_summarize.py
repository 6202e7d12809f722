"""What `summarize` promises: nothing lost, or a bounded loss; small sizes; the same on any device."""

import doctest

import networkx as nx
import numpy as np
import pytest

import gpu_graphmine as gm
from benchmarks.summary.published_dropping import size_after_dropping
from gpu_graphmine.engine import cpu_engine
from gpu_graphmine.summary import building, twins
from tests.summary import oracles

both_methods = pytest.mark.parametrize("method", ["auto", "sweg"])
both_kinds = pytest.mark.parametrize("directed", [False, True])


def assert_lossless_and_optimal(graph, summary):
    restored = summary.restore()
    assert oracles.arcs_of(restored) == oracles.arcs_meant_by(summary) == oracles.arcs_of(graph)
    assert restored.nodes().tolist() == graph.nodes().tolist() and restored.directed == graph.directed
    homes = summary.supernodes().array.tolist()
    assert summary.size == sum(
        oracles.pair_costs(oracles.numbered_arcs(graph.adjacency), homes, graph.directed).values()
    )
    assert summary.size == summary.num_superedges + summary.num_additions + summary.num_removals


@both_methods
@both_kinds
def test_every_device_gives_the_same_lossless_summary(device, method, directed):
    graph = oracles.blocky_graph(0, directed)
    summary = gm.summarize(graph, method, seed=3, iterations=3, device=device)
    assert_lossless_and_optimal(graph, summary)
    assert (
        summary.device == device
        and summary.relative_size < 0.6
        and summary.num_removals
        and summary.num_loops
    )
    assert (
        summary.supernodes() == gm.summarize(graph, method, seed=3, iterations=3, device="cpu").supernodes()
    )


@both_methods
@pytest.mark.parametrize("seed", range(20))
def test_random_graphs_come_back(method, seed):
    graph = oracles.blocky_graph(seed, directed=seed % 2 == 1, nodes=2 + 4 * seed)
    assert_lossless_and_optimal(graph, gm.summarize(graph, method, seed=seed))


@both_methods
@pytest.mark.parametrize("edges", [[], [(1, 1)], [(1, 2)], [(1, 2), (2, 1), (2, 2)]])
@both_kinds
def test_tiny_graphs(device, method, edges, directed):
    graph = gm.as_graph(edges, directed)
    assert_lossless_and_optimal(graph, gm.summarize(graph, method, iterations=1, device=device))


@both_methods
def test_threads_do_not_change_the_summary_but_the_seed_does(method, monkeypatch):
    graph = gm.as_graph(nx.powerlaw_cluster_graph(4000, 10, 0.9, seed=1))
    results = []
    for threads, seed in ((1, 0), (5, 0), (5, 1)):
        monkeypatch.setattr(cpu_engine(), "threads", threads)
        results.append(
            gm.summarize(graph, method, seed=seed, iterations=4, device="cpu").supernodes().array.tolist()
        )
    assert results[0] == results[1] != results[2]


@pytest.mark.parametrize(
    "edges",
    [
        (np.zeros(100_000, int), np.arange(1, 100_001)),
        np.triu_indices(600, 1),
        (np.repeat(np.arange(300), 400), np.tile(np.arange(300, 700), 300)),
    ],
    ids=["star", "clique", "complete bipartite"],
)
def test_one_block_takes_one_superedge(edges):
    assert gm.summarize(edges, directed=False).size == 1


def test_colliding_hashes_lose_nothing(monkeypatch):
    monkeypatch.setattr(
        twins, "_first_equal", lambda _, hashes: np.arange(len(hashes), dtype=np.int32) // 3 * 3
    )
    graph = oracles.blocky_graph(3)
    assert oracles.arcs_of(gm.summarize(graph).restore()) == oracles.arcs_of(graph)


@both_kinds
@pytest.mark.parametrize("epsilon", [0.05, 0.1, 0.29, 0.5, 1])
@pytest.mark.parametrize("seed", range(4))
def test_every_node_of_a_lossy_summary_is_within_its_bound(directed, epsilon, seed):
    graph = oracles.blocky_graph(seed, directed)
    lossless, lossy = gm.summarize(graph), gm.summarize(graph, epsilon=epsilon)
    arcs, kept = oracles.arcs_of(graph), oracles.arcs_of(lossy.restore())
    assert kept == oracles.arcs_meant_by(lossy) and lossy.num_loops == graph.num_loops
    for end in (0, 1):
        errors = np.bincount([arc[end] for arc in arcs ^ kept], minlength=300)
        assert (
            errors <= epsilon * np.bincount([arc[end] for arc in arcs if arc[0] != arc[1]], minlength=300)
        ).all()
    assert lossy.size <= (lossless.size if directed else size_after_dropping(lossless, epsilon))
    assert epsilon < 0.1 or lossy.size < lossless.size


def test_a_lossy_summary_is_the_same_on_a_gpu(gpu):
    graph = oracles.blocky_graph(1)
    here, there = (gm.summarize(graph, epsilon=0.2, iterations=1, device=name) for name in ("cpu", gpu))
    assert oracles.arcs_meant_by(here) == oracles.arcs_meant_by(there)


@pytest.mark.parametrize(
    ("name", "mags", "sweg"),
    [("ego-facebook", 0.470, 0.4832), ("as-caida20071105", 0.444, 0.4767), ("email-enron", 0.6688, 0.6820)],
)
def test_real_graphs_are_as_small_as_the_peers_make_them(data, name, mags, sweg):
    graph = gm.Graph.from_edges(*gm.read_graph(data / f"{name}.txt.gz", directed=False).edges())
    for method, limit in (("auto", mags), ("sweg", 1.02 * sweg)):
        summary = gm.summarize(graph, method)
        assert summary.relative_size <= limit
        assert np.array_equal(summary.restore().edges(), graph.edges())


def test_a_falling_threshold_beats_a_constant_zero(data):
    graph = gm.read_graph(data / "ego-facebook.txt.gz", directed=False)
    assert gm.summarize(graph, "sweg").size < 0.95 * gm.summarize(graph, "sweg", threshold=0).size


@pytest.mark.parametrize(
    "bad",
    [{"method": "mags"}, {"epsilon": -0.1}, {"epsilon": 1.5}, {"epsilon": float("nan")}, {"epsilon": "0.1"},
     {"iterations": 0}, {"threshold": 2}, {"seed": 0.5}],
)  # fmt: skip
def test_bad_arguments_are_named(bad):
    with pytest.raises(gm.InputError, match=next(iter(bad))):
        gm.summarize(nx.path_graph(3), **bad)


def test_direction_is_not_guessed():
    with pytest.raises(gm.InputError, match="direction"):
        gm.summarize([(1, 2), (2, 3)])


def test_weights_and_attributes_are_not_dropped_silently():
    columns = {"source": [1, 2], "target": [2, 3], "weight": [0.5, 2], "year": [1999, 2000]}
    with pytest.warns(UserWarning, match="does not keep the edge weights, year"):
        assert not gm.summarize(columns, directed=True).restore().weighted


def test_the_example_in_the_docstring():
    assert doctest.testmod(building) == (0, 2)
