"""The published methods equal their one-change-at-a-time forms, and refuse what their papers exclude."""

import math

import networkx as nx
import numpy as np
import pytest

import gpu_graphmine as gm
from tests.triangle.oracles import Sequential, clean_stream, feed, final_graph, total

SAMPLING = {
    "thinkd-fast": {"rate": 0.4},
    "thinkd-acc": {"budget": 90},
    "wrs": {"budget": 90, "alpha": 0.3},
    "mascot": {"rate": 0.4},
    "triest-impr": {"budget": 90},
    "triest-fd": {"budget": 120},
    "esd": {"rate": 0.5},
}


def stream_for(method, seed=0, length=600):
    insertions_only = method in ("mascot", "triest-impr")
    return clean_stream(36, length // 2 if insertions_only else length, 0 if insertions_only else 0.25, seed)


def assert_equals_sequential(method, rows, batch, seed, device="cpu", **options):
    expected = Sequential(seed, **options).run(*rows)
    counter = feed(gm.TriangleCounter(method, seed=seed, device=device, **options), rows, batch)
    assert counter.count == pytest.approx(expected.count, abs=1e-6)
    local = counter.local().to_dict()
    assert local == pytest.approx({node: expected.local[node] for node in local}, abs=1e-6)
    assert counter.stored_edges == len(expected.room + expected.reservoir)


@pytest.mark.parametrize("batch", [1, 7, 100, 600])
@pytest.mark.parametrize("method", list(SAMPLING)[:5])
def test_every_batch_size_gives_the_sequential_result(method, batch):
    for seed in range(2):
        assert_equals_sequential(method, stream_for(method, seed), batch, seed, **SAMPLING[method])


@pytest.mark.parametrize("method", list(SAMPLING)[:3])
def test_a_gpu_gives_the_sequential_result(method, gpu):
    assert_equals_sequential(method, stream_for(method), 170, 3, gpu, **SAMPLING[method])


@pytest.mark.parametrize("seed", range(12))
def test_random_budgets_and_streams_give_the_sequential_result(seed):
    rng = np.random.default_rng(seed)
    rows = clean_stream(int(rng.integers(8, 30)), 400, rng.uniform(0.3, 0.5), seed)
    options = {"budget": int(rng.integers(4, 60)), "alpha": rng.choice([0, 0.1, 0.5])}
    assert_equals_sequential("wrs", rows, int(rng.integers(1, 400)), seed, **options)


def test_a_stream_longer_than_one_internal_batch_does_not_depend_on_its_cuts():
    from gpu_graphmine.generators import community_edges, with_deletions

    rows = with_deletions(*community_edges(150_000), 0.2)
    for method in ("thinkd-acc", "wrs"):
        whole, cut = (feed(gm.TriangleCounter(method, budget=20_000), rows, size) for size in (10**6, 3001))
        assert whole.count == pytest.approx(cut.count, rel=1e-9)
        assert whole.local().array == pytest.approx(cut.local().array, abs=1e-6)


@pytest.mark.parametrize("method", list(SAMPLING)[:6])
def test_a_budget_above_the_edge_count_is_exact(method, device):
    rows = stream_for(method, length=400)
    options = {"rate": 1} if "rate" in SAMPLING[method] else {"budget": 1000}
    counter = feed(gm.TriangleCounter(method, device=device, **options), rows, 150)
    graph = final_graph(*rows)
    assert counter.exact
    assert counter.interval() == (total(graph), total(graph))
    assert counter.local().to_dict() == nx.triangles(graph)
    assert counter.clustering().to_dict() == pytest.approx(nx.clustering(graph))


@pytest.mark.parametrize("method", SAMPLING)
def test_estimates_are_unbiased(method):
    rows, runs = stream_for(method), 400
    counters = [feed(gm.TriangleCounter(method, seed=s, **SAMPLING[method]), rows, 600) for s in range(runs)]
    counts, truth = np.array([counter.count for counter in counters]), total(final_graph(*rows))
    error = counts.std() / math.sqrt(runs)
    assert 0 < error < 0.02 * truth
    assert abs(counts.mean() - truth) < 3.5 * error
    assert not counters[0].exact
    assert np.mean([low <= truth <= high for low, high in (c.interval() for c in counters)]) > 0.9


@pytest.mark.parametrize("method", ["triest-fd", "esd"])
def test_comparison_methods_agree_across_devices_and_batch_sizes(method, device):
    rows = stream_for(method)
    one = feed(gm.TriangleCounter(method, device="cpu", **SAMPLING[method]), rows, 1)
    other = feed(gm.TriangleCounter(method, device=device, **SAMPLING[method]), rows, 250)
    assert other.count == pytest.approx(one.count)
    assert one.count > 0


@pytest.mark.parametrize(
    ("method", "last", "cause"),
    [
        ("thinkd-acc", (2, 1, 1), "already there"),
        ("wrs", (3, 1, 1), "already there"),
        ("thinkd-acc", (7, 8, -1), "not there"),
        ("triest-impr", (1, 2, -1), "only insertions"),
    ],
)
def test_a_dirty_change_stops_a_published_method_and_loses_nothing(method, last, cause):
    counter = gm.TriangleCounter(method, budget=100)
    with pytest.raises(gm.ChangeError, match=f"change 4 .*{cause}.*auto") as caught:
        counter.update(*zip((1, 2, 1), (2, 3, 1), (1, 3, 1), last, (1, 4, 1), strict=True))
    assert (caught.value.index, counter.changes, counter.count) == (3, 3, 1)
    counter.update([1, 2], [4, 4])
    assert counter.count == 2
    assert counter.clustering()[4] == 1


def test_running_sums_are_never_clamped():
    rows = clean_stream(12, 300, 0.5)
    counts = [feed(gm.TriangleCounter("thinkd-fast", rate=0.3, seed=s), rows, 300).count for s in range(20)]
    assert min(counts) < 0
