import tracemalloc

import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.engine import cpu_engine, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.rank import push_scheduler
from gpu_graphmine.rank.scores import highest
from tests.rank import oracles
from tests.rank.oracles import assert_within_bound, graph_of, random_weights


def seed_sets(count, nodes=60):
    random = np.random.default_rng(count)
    return [
        {int(node): random.random() + 0.1 for node in random.choice(nodes, 1 + at % 3)} for at in range(count)
    ]


def assert_all_right(results, table, sets, tol=1e-6, top=None):
    for scores, seeds in zip(results, sets, strict=True):
        exact = oracles.pagerank(table, 0.85, seeds)
        assert_within_bound(scores, exact, tol)
        assert len(scores) == min(top or len(table), len(table))
        if top:
            np.testing.assert_allclose(to_host(scores.array), np.sort(exact)[::-1][:top], atol=tol)


@pytest.mark.parametrize(("directed", "weighted"), [(True, False), (True, True), (False, False)])
def test_each_set_of_a_block_matches_a_dense_solve(device, directed, weighted):
    table, sets = random_weights(0, directed=directed, weighted=weighted), seed_sets(35)
    results = gm.personalized_pagerank(graph_of(table, directed=directed), sets, device=device)
    assert_all_right(results, table, sets)


@pytest.mark.parametrize("count", [0, 1, 7, 66, 150])
@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-11])
def test_any_number_of_sets_to_any_tol(count, tol):
    table, sets = random_weights(count, weighted=count % 2), seed_sets(count)
    assert_all_right(gm.personalized_pagerank(graph_of(table), iter(sets), tol=tol), table, sets, tol)


def test_blocks_share_a_long_row(gpu):
    table, sets = random_weights(3, 1100, 1200), seed_sets(8, 1100)
    table[1:-20, 0] = 1
    results = gm.personalized_pagerank(graph_of(table), sets, tol=1e-2, device=gpu)
    assert_all_right(results, table, sets, 1e-2)


@pytest.mark.parametrize("top", [5, 100])
def test_top_keeps_the_highest_in_order(device, top):
    table, sets = random_weights(1), seed_sets(9)
    results = gm.personalized_pagerank(graph_of(table, device=device), sets, top)
    assert_all_right(results, table, sets, top=top)


@pytest.mark.parametrize("top", [None, 5, 100])
def test_pushed_sets_match_too(pushing, top):
    table, sets = random_weights(2, weighted=True), [*seed_sets(30), {59: 1}]
    assert_all_right(gm.personalized_pagerank(graph_of(table), sets, top), table, sets, top=top)


def test_sets_that_outgrow_a_push_are_swept_and_keep_their_place(monkeypatch):
    monkeypatch.setattr(push_scheduler, "MIN_GRAPH_SIZE", 0)
    monkeypatch.setattr(push_scheduler, "_SOLVING_LIMITS", (0.5, 4.0))
    table, sets = (
        random_weights(3),
        [{node: 1} for pair in zip(range(12), range(48, 60), strict=True) for node in pair],
    )
    assert_all_right(gm.personalized_pagerank(graph_of(table), sets), table, sets)


def test_top_never_holds_sets_times_nodes(monkeypatch):
    nodes, sets = 5000, np.arange(400)[:, None]
    graph = gm.Graph.from_edges(
        *np.random.default_rng(0).integers(nodes, size=(2, 20_000)), nodes=range(nodes)
    )
    gm.personalized_pagerank(graph, sets[:8], top=3)
    monkeypatch.setattr(cpu_engine(), "workspace_bytes", 1 << 20)
    tracemalloc.start()
    gm.personalized_pagerank(graph, sets, top=3, tol=1e-2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(sets) * nodes * 8 / 6


@pytest.mark.parametrize(("count", "k"), [(1, 1), (10, 10), (97, 3), (1000, 20)])
def test_highest_equals_a_stable_sort(engine, count, k):
    scores = np.random.default_rng(count).integers(40, size=(5, count)).astype(float)
    positions, values = map(to_host, highest(engine, engine.asarray(scores), k))
    np.testing.assert_array_equal(positions, np.argsort(-scores, axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(values, -np.sort(-scores)[:, :k])


@pytest.mark.parametrize(
    ("sets", "top", "message"),
    [
        ([[1], [2, 99]], None, r"seed_sets\[1\] names 99"),
        ([[1], []], None, r"seed_sets\[1\] names no node"),
        ({1: 1.0}, None, "must be a list of seed sets, not a dict"),
        ([[1]], 0, "top must be a positive whole number, not 0"),
    ],
)
def test_bad_arguments_are_named(sets, top, message):
    with pytest.raises(InputError, match=message):
        gm.personalized_pagerank(graph_of(random_weights(0)), sets, top)
