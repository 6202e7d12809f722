"""Graphs whose rows reach every lane count and every shared-memory path. The CPU engine or SciPy is the oracle."""

import numpy as np
import pytest
import scipy.sparse

import gpu_graphmine as gm
from gpu_graphmine.engine import to_host
from gpu_graphmine.primitives import counting_table
from gpu_graphmine.rank import push_scheduler
from gpu_graphmine.triangle import exact
from gpu_graphmine.triangle.orientation import orient_edges


def build_hubs(lengths=(20, 50, 200, 300, 700, 9000), core_size=45, directed=False):
    """A dense core, and pairs of joined hubs whose rows have about the given lengths and mostly overlap."""
    rng, node_count = np.random.default_rng(0), max(lengths) + core_size
    core = np.array(np.triu_indices(core_size, 1))
    parts = [core[:, rng.random(core.shape[1]) < 0.9]]
    for index, length in enumerate(lengths):
        neighbors, hub = rng.choice(node_count, length, replace=False), node_count + 2 * index
        parts += [np.stack([neighbors, np.full(length, hub)]), np.array([[hub], [hub + 1]])]
        parts.append(np.stack([neighbors[length // 10 :], np.full(length - length // 10, hub + 1)]))
    return gm.Graph.from_edges(*np.concatenate(parts, axis=1), directed=directed)


def count_by_products(graph):
    lower = scipy.sparse.tril(graph.to_scipy(), -1).tocsr()
    by_ends, by_middle = (lower.T @ lower.T).multiply(lower.T), (lower.T @ lower).multiply(lower)
    return by_ends.sum(axis=0) + by_ends.sum(axis=1) + by_middle.sum(axis=1)


@pytest.mark.parametrize("max_slots", [16, 4096])
@pytest.mark.parametrize("uses_suffixes", [False, True])
def test_both_triangle_methods_match_matrix_products(engine, monkeypatch, uses_suffixes, max_slots):
    """With 16 slots, a row is inserted in several slices."""
    monkeypatch.setattr(exact, "_RENUMBERING_PROBES_PER_EDGE", -1 if uses_suffixes else 10**6)
    monkeypatch.setattr(counting_table, "_MAX_SLOTS", max_slots)
    graph = build_hubs((20, 50, 300, 1500))
    prepared = exact.prepare_count(graph.on(engine), orient_edges(graph.on(engine)))
    assert (prepared.ranks is not None) == uses_suffixes
    assert np.array_equal(to_host(exact.count_prepared(engine, prepared)), count_by_products(graph))


@pytest.mark.parametrize("seed", range(20))
def test_suffix_scans_match_matrix_products_on_random_graphs(monkeypatch, seed):
    monkeypatch.setattr(exact, "_RENUMBERING_PROBES_PER_EDGE", -1)
    rng = np.random.default_rng(seed)
    graph = gm.Graph.from_edges(
        *(rng.integers(3, 300) * rng.random((2, rng.integers(1, 9000))) ** 3).astype(int)
    )
    assert np.array_equal(gm.triangles(graph).array, count_by_products(graph))


@pytest.mark.parametrize(
    "job",
    [
        lambda graph, device: gm.triangles(graph, device=device).array,
        lambda graph, device: gm.onion_layers(graph, device=device).array,
        lambda graph, device: gm.truss_number(graph, device=device)[2],
        lambda graph, device: gm.connected_components(graph, device=device).array,
    ],
)
def test_structure_matches_the_cpu(gpu, job):
    graph = build_hubs()
    assert np.array_equal(job(graph, gpu), job(graph, "cpu"))


@pytest.mark.parametrize("directed", [False, True])
def test_summaries_match_the_cpu(gpu, directed):
    graph = build_hubs((20, 50, 200, 300, 700, 2000), directed=directed)
    ours, expected = (gm.summarize(graph, iterations=2, device=device) for device in (gpu, "cpu"))
    assert ours.size == expected.size
    assert np.array_equal(ours.encoding.supernodes, expected.encoding.supernodes)


@pytest.mark.parametrize("set_count", [1, 8])
def test_pagerank_matches_the_cpu(gpu, set_count):
    graph, sets = build_hubs((20, 300, 2500)), [[node] for node in range(set_count)]
    ours = gm.personalized_pagerank(graph, sets, tol=1e-3, alpha=0.7, device=gpu)
    for scores, expected in zip(
        ours, gm.personalized_pagerank(graph, sets, tol=1e-12, alpha=0.7), strict=True
    ):
        assert np.abs(scores.array - expected.array).sum() <= scores.error_bound <= 1e-3


def test_pushes_that_overflow_a_capacity_give_the_cpu_lists(gpu, monkeypatch):
    monkeypatch.setattr(push_scheduler, "MIN_GRAPH_SIZE", 0)
    monkeypatch.setattr(push_scheduler, "_GPU_CAPACITIES_AND_LANES", ((16, 32), (128, 64), (1024, 128)))
    monkeypatch.setattr(push_scheduler, "_RANKING_LIMITS", (1e9, 1e9))
    monkeypatch.setattr(push_scheduler, "_GPU_RANKING_LIMITS", (1e9, 1e9))
    monkeypatch.setattr(
        "gpu_graphmine.rank.transition.Walk.system", lambda *_: pytest.fail("the graph was swept")
    )
    sizes, rng = [10, 100, 600], np.random.default_rng(1)
    parts = [1000 * index + rng.integers(size, size=(2, 3 * size)) for index, size in enumerate(sizes)]
    graph = gm.Graph.from_edges(*np.concatenate(parts, axis=1))
    users = [part[0, 0] for part in parts]
    ours, expected = (gm.recommend(graph, users, 40, alpha=0.5, device=device) for device in (gpu, "cpu"))
    assert [list(top) for top in ours] == [list(top) for top in expected]
    assert ours.to_arrow()["score"].to_pylist() == pytest.approx(expected.to_arrow()["score"].to_pylist())
