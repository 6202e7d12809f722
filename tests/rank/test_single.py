import gc
import re
import weakref

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

import gpu_graphmine as gm
from gpu_graphmine.engine import cpu_engine, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.rank import solver
from gpu_graphmine.rank.tile_layout import build_layout
from gpu_graphmine.rank.transition import measure_reciprocity, walk_on
from tests.rank import oracles
from tests.rank.oracles import assert_within_bound, graph_of, random_weights

PATH = (["a", "b"], ["b", "c"])


@pytest.mark.parametrize("personalization", [None, {3: 2.0, 50: 1.0, 59: 0.5}])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_scores_match_a_dense_solve(device, directed, weighted, personalization):
    table = random_weights(0, directed=directed, weighted=weighted)
    scores = gm.pagerank(graph_of(table, directed=directed), 0.85, personalization, 1e-9, device=device)
    assert_within_bound(scores, oracles.pagerank(table, 0.85, personalization), 1e-9)
    assert scores.device == device
    assert scores.array.min() >= 0 and scores.array.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("seed", range(60))
def test_the_bound_holds_for_any_graph_alpha_and_tol(seed):
    random = np.random.default_rng(seed)
    nodes, directed = int(random.integers(4, 150)), bool(seed % 2)
    table = random_weights(
        seed, nodes, int(random.integers(1, 5 * nodes)), directed=directed, weighted=seed % 3 == 0
    )
    alpha, tol = random.choice([0, 1e-3, 0.5, 0.85, 0.99]), 10 ** random.uniform(-11, -1)
    seeds = None if seed % 4 < 2 else {int(random.integers(nodes)): 1}
    scores = gm.pagerank(graph_of(table, directed=directed), alpha, seeds, tol)
    assert_within_bound(scores, oracles.pagerank(table, alpha, seeds), tol)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("directed", [False, True])
def test_cycles_converge_whichever_way_they_run(device, directed, step):
    table = np.roll(np.eye(40), step, axis=1)
    table = table if directed else table + table.T
    scores = gm.pagerank(graph_of(table, directed=directed), 0.95, [7], device=device)
    assert_within_bound(scores, oracles.pagerank(table, 0.95, {7: 1}), 1e-6)


@pytest.mark.parametrize("personalization", [None, {4: 1}])
def test_sinks_may_lead_elsewhere_than_restarts(device, personalization):
    table, dangling = random_weights(1), {9: 1, 55: 3}
    scores = gm.pagerank(graph_of(table), 0.85, personalization, dangling=dangling, device=device)
    assert_within_bound(scores, oracles.pagerank(table, 0.85, personalization, dangling), 1e-6)


def test_networkx_agrees_on_a_multigraph_with_loops_and_zero_weights():
    g = nx.MultiGraph([("a", "b"), ("a", "b"), ("b", "c"), ("c", "c")])
    g.add_weighted_edges_from([("c", "d", 2.5), ("d", "e", 0)])
    assert gm.pagerank(g, tol=1e-10).to_dict() == pytest.approx(nx.pagerank(g, tol=1e-13, max_iter=500))


def test_weights_can_be_ignored():
    table = random_weights(2, weighted=True)
    assert_within_bound(gm.pagerank(graph_of(table), weight=None), oracles.pagerank(1.0 * (table > 0)), 1e-6)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_a_long_row_is_shared_among_workers(gpu, directed, weighted):
    table = random_weights(3, 1200, 1500, weighted=weighted)
    table[1:-20, 0] = 1
    table = table if directed else np.maximum(table, table.T)
    graph = graph_of(table, directed=directed, device=gpu)
    assert_within_bound(gm.pagerank(graph, tol=1e-4), oracles.pagerank(table), 1e-4)
    assert walk_on(graph.adjacency, graph.labels).system(0.85).layout.segment_tile_count > 1


def test_no_worker_gets_much_of_a_row_with_a_million_arcs(monkeypatch):
    engine, leaves = cpu_engine(), 1_000_000
    monkeypatch.setattr(engine, "threads", 1 << 20)
    indptr = np.append(0, np.full(leaves + 1, leaves))
    layout = build_layout(engine, indptr, np.arange(1, leaves + 1, dtype=np.int32), None)
    assert layout.tile_costs.max() < leaves / 400


def test_reciprocity_is_the_share_of_arcs_with_a_reverse(engine):
    table = random_weights(4, 30, 400)
    rows, shares = graph_of(table).on(engine), engine.xp.empty(30, np.float32)
    back = rows.transposed
    engine.launch(measure_reciprocity, 30, rows.indptr, rows.indices, back.indptr, back.indices, shares)
    np.fill_diagonal(table, 0)
    expected = (table * table.T).sum(axis=1) / np.maximum(table.sum(axis=1), 1)
    np.testing.assert_allclose(to_host(shares), expected, rtol=1e-6)


def test_sweeping_only_the_unsettled_part_keeps_the_bound(monkeypatch):
    """A long chain that runs against the order of the sweeps settles long after the rest."""
    chain, leaves = np.arange(100), np.arange(100, 200_000)
    src, dst = np.append(chain[1:], leaves), np.append(chain[:-1], leaves - 100)
    partial_sweeps, sweep = [], solver._sweep_active_tiles
    monkeypatch.setattr(solver, "_sweep_active_tiles", lambda *args: partial_sweeps.append(1) or sweep(*args))
    monkeypatch.setattr("gpu_graphmine.rank.push_scheduler.MIN_GRAPH_SIZE", np.inf)
    scores = gm.pagerank((src, dst), 0.85, [99], directed=True)
    exact = np.zeros(200_000)
    exact[:100] = 0.85 ** chain[::-1]
    assert_within_bound(scores, exact / exact.sum(), 1e-6)
    assert partial_sweeps


@pytest.mark.parametrize("seed", range(8))
def test_local_push_keeps_the_bound(pushing, seed):
    directed, seeds, tol = bool(seed & 1), {seed: 1, 57: 0.25}, 10.0 ** -(seed + 2)
    table = random_weights(seed, directed=directed, weighted=bool(seed & 2))
    scores = gm.pagerank(graph_of(table, directed=directed), 0.85, seeds, tol)
    assert_within_bound(scores, oracles.pagerank(table, 0.85, seeds), tol)


@pytest.mark.parametrize("name", ["wiki-vote.txt.gz", "cnr-2000.parquet"])
def test_real_graphs_are_within_tol_of_a_tight_scipy_solve(data, name):
    graph = gm.read_graph(data / name, directed=True)
    src, dst = (graph.labels.find(ends) for ends in graph.edges())
    steps = sp.csr_array((0.85 / np.bincount(src)[src], (dst, src)), (graph.num_nodes,) * 2)
    some = src[:: len(src) // 5]
    for seeds in (None, dict.fromkeys(some, 1)):
        exact = teleport = oracles.distribution(graph.num_nodes, seeds)
        for _ in range(150):
            exact = steps @ exact + teleport
        scores = gm.pagerank(graph, personalization=seeds and graph.labels.take(some))
        assert np.abs(scores.array - exact / exact.sum()).sum() <= scores.error_bound + 1e-10
        assert scores.error_bound <= 1e-6


def test_results_of_device_input_stay_on_the_device(gpu):
    scores = gm.pagerank(graph_of(random_weights(0), device=gpu), tol=1e-2)
    assert scores.device == "gpu" and hasattr(scores.array, "__cuda_array_interface__")


def test_graphs_without_edges(device):
    assert gm.pagerank(gm.Graph.from_edges([], []), device=device).to_dict() == {}
    lonely = gm.Graph.from_edges([], [], nodes=["a", "b"])
    assert gm.pagerank(lonely, device=device).to_dict() == pytest.approx({"a": 0.5, "b": 0.5})


def test_a_ranked_graph_can_be_freed():
    graph = graph_of(random_weights(0))
    gm.pagerank(graph)
    rows = weakref.ref(graph.adjacency)
    del graph
    gc.collect()
    assert rows() is None


@pytest.mark.parametrize("given", ["a", ["a"], {"a"}, ("a", "a"), {"a": 1e308, "b": 0}, np.array(["a"])])
def test_ways_to_name_a_seed(given):
    scores = gm.pagerank(PATH, 0.5, given, directed=True)
    assert scores.to_dict() == pytest.approx({"a": 4 / 7, "b": 2 / 7, "c": 1 / 7}, abs=1e-6)


def test_a_tol_below_rounding_is_reported():
    with pytest.warns(UserWarning, match="tol=1e-30 is finer than float64 allows"):
        scores = gm.pagerank(graph_of(random_weights(0)), tol=1e-30)
    assert_within_bound(scores, oracles.pagerank(random_weights(0)), 1e-13)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 1}, "alpha must be at least 0 and below 1, not 1"),
        ({"alpha": -0.1}, "not -0.1"),
        ({"alpha": float("nan")}, "not nan"),
        ({"tol": 0}, "tol must be a positive number, not 0"),
        ({"personalization": ["a", "z"]}, "personalization names 'z', which is not in the graph"),
        ({"personalization": {"a": 1, "b": -2}}, "has -2 for 'b'"),
        ({"personalization": {"a": float("nan")}}, "has nan for 'a'"),
        ({"personalization": {"a": 0}}, "personalization is 0 everywhere"),
        ({"personalization": {"a": "much"}}, "'much'"),
        ({"personalization": []}, "names no node"),
        ({"dangling": {"c": float("inf")}}, "dangling has inf for 'c'"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        gm.pagerank(PATH, directed=True, **options)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2, 1], "from 'a' to 'c' has the weight -2.0"),
        ([1, 1, -3], "from 'c' to 'c' has the weight -3.0"),
        ([0, 0, 0], "every edge has the weight 0"),
        ([1, np.nan, 1], "nan"),
        ([1e308, 1e308, 1], "more than a float can hold"),
    ],
)
def test_bad_weights_are_named(device, weights, message):
    with pytest.raises(InputError, match=re.escape(message)):
        gm.pagerank(gm.Graph.from_edges(list("aac"), list("bcc"), weights, True), device=device)


def test_diverging_over_relaxation_is_recovered_from():
    arcs = [(0, 0, 1e4), (0, 1, 1), (0, 2, 1), (1, 0, 1e8), (1, 2, 1e5), (2, 0, 1e7)]
    scores = gm.pagerank(arcs, 0.99, directed=True)
    assert scores.array == pytest.approx([0.9931, 0.0034, 0.0034], abs=1e-4)
    assert 0 < scores.error_bound <= 1e-6


@pytest.mark.parametrize("seed", range(25))
def test_the_bound_holds_for_extreme_weights_and_alpha(device, seed):
    rng = np.random.default_rng(seed)
    for _ in range(12 if device == "cpu" else 1):
        size, directed = int(rng.integers(2, 12)), bool(rng.integers(2))
        table = (rng.random((size, size)) < 0.4) * 10.0 ** rng.integers(0, rng.choice([2, 9]), (size, size))
        table[0, 1] = 1
        table = table if directed else np.maximum(table, table.T)
        alpha = rng.choice([0.98, 0.99, 0.999, 0.9999] if device == "cpu" else [0.9, 0.99])
        scores = gm.pagerank(graph_of(table, directed=directed), alpha, device=device)
        assert_within_bound(scores, oracles.pagerank(table, alpha), 1e-6)
