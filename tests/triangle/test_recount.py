"""Large exact updates are deferred and recounted, with the results of applying each change."""

import tracemalloc

import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.generators import community_edges, with_deletions
from gpu_graphmine.triangle.stream import hash_sampling
from tests.triangle.oracles import dirty_stream, feed, final_graph
from tests.triangle.test_auto import assert_exact


@pytest.fixture
def recount_calls(monkeypatch):
    """The number of pending changes at each recount."""
    sizes, recount = [], hash_sampling.recount_triangles

    def record_recount(store, pending):
        sizes.append(sum(changes.size for changes in pending))
        return recount(store, pending)

    monkeypatch.setattr(hash_sampling, "recount_triangles", record_recount)
    return sizes


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_recounts_alternate_with_small_updates(device, recount_calls, method):
    rows, counter, done = dirty_stream(90, 11_000), gm.TriangleCounter(method, device=device), 0
    for last in (300, 5000, 5100, 10_900, 11_000):
        counter.update(*rows[:, done:last])
        assert_exact(counter, final_graph(*rows[:, :last]))
        done = last
    assert len(recount_calls) >= 1


@pytest.mark.parametrize("seed", range(12))
def test_any_batches_and_reads_give_the_exact_counts(monkeypatch, recount_calls, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(hash_sampling, "_MIN_DEFERRED_CHANGES", 20)
    monkeypatch.setattr(hash_sampling, "_EDGES_PER_CHANGE_AT_BREAK_EVEN", 4)
    rows = dirty_stream(int(rng.integers(5, 70)), 3000, rng.random() / 2, seed)
    rows[:2] = (rows[:2] - 3) * rng.choice([1, 2**56])
    counter, cuts = gm.TriangleCounter("exact"), np.sort(rng.integers(3000, size=40))
    for last, part in zip([*cuts, 3000], np.split(rows.copy(), cuts, axis=1), strict=True):
        counter.update(*part)
        part[:] = 0  # the counter must have copied what it defers
        if rng.random() < 0.5 or last == 3000:
            assert_exact(counter, final_graph(*rows[:, :last]))
    assert recount_calls


@pytest.mark.parametrize(
    "options", [{"budget": 30_000}, {"memory": "3MB"}, {"memory": "3MB", "local": False}]
)
def test_a_later_sample_does_not_depend_on_deferral(monkeypatch, recount_calls, options):
    src, dst, signs = with_deletions(*community_edges(150_000), 0.2)
    src[::50], src[1::9], dst[1::9] = dst[::50], src[0], dst[0]  # loops and repeats
    monkeypatch.setattr(hash_sampling, "_MIN_DEFERRED_CHANGES", 1000)
    deferred = feed(gm.TriangleCounter(**options), np.stack([src, dst, signs]), 5000)
    assert recount_calls
    monkeypatch.setattr(hash_sampling, "_MIN_DEFERRED_CHANGES", 2**62)
    immediate = feed(gm.TriangleCounter(**options), np.stack([src, dst, signs]), 5000)
    assert not deferred.exact and deferred.stored_edges == immediate.stored_edges
    assert (deferred.count, *deferred.interval()) == pytest.approx((immediate.count, *immediate.interval()))


def test_a_checkpoint_includes_deferred_changes(tmp_path, recount_calls):
    rows, counter = dirty_stream(90, 9000), gm.TriangleCounter()
    counter.update(*rows[:, :8000])
    counter.save(tmp_path / "counter")
    loaded = gm.load(tmp_path / "counter")
    loaded.update(*rows[:, 8000:])
    assert_exact(loaded, final_graph(*rows))
    assert recount_calls == [8000]


def test_an_interrupted_recount_loses_nothing(monkeypatch):
    rows, counter = dirty_stream(90, 9000), gm.TriangleCounter()
    counter.update(*rows)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gpu_graphmine.triangle.stream.recount.count_prepared", interrupt)
        counter.top()
    assert_exact(counter, final_graph(*rows))


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize("node_count", [700, 20_000, 2**60])
def test_recounts_stay_within_the_memory(recount_calls, node_count, local):
    rng, memory = np.random.default_rng(0), 30_000_000
    src, dst = rng.integers(node_count, size=(2, 200_000)) * 7919
    signs = np.where(rng.random(len(src)) < 0.3, -1, 1).astype(np.int8)
    for is_traced in (False, True):  # the first run compiles
        if is_traced:
            tracemalloc.start()
        counter = gm.TriangleCounter(memory=memory, local=local)
        for first in range(0, len(src), 5000):
            counter.update(*(column[first : first + 5000] for column in (src, dst, signs)))
        counter.interval()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert recount_calls and peak <= memory
