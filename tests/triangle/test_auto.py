"""The methods "auto" and "exact": the graph is a set, and memory is bounded."""

import math
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_graphmine as gm
from gpu_graphmine.generators import community_edges, with_deletions
from tests.triangle.oracles import clean_stream, dirty_stream, feed, final_graph, total


def assert_exact(counter, graph):
    assert counter.exact
    assert (counter.count, counter.stored_edges) == (total(graph), graph.number_of_edges())
    assert counter.local().to_dict() == nx.triangles(graph)
    assert counter.clustering().to_dict() == pytest.approx(nx.clustering(graph))


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_a_dirty_stream_is_counted_as_a_set(method, device):
    rows = dirty_stream(40, 3000)
    assert_exact(feed(gm.TriangleCounter(method, device=device), rows, 700), final_graph(*rows))


@pytest.mark.parametrize("seed", range(10))
def test_counts_are_exact_after_every_batch(seed):
    rng = np.random.default_rng(seed)
    rows = dirty_stream(int(rng.integers(3, 70)), 4000, rng.uniform(0, 0.6), seed)
    rows[:2] = (rows[:2] - 5) * rng.choice([1, 2**57 - 1])
    counter, done = gm.TriangleCounter(), 0
    for cut in [*np.sort(rng.integers(4000, size=5)), 4000]:
        counter.update(*rows[:, done:cut])
        assert_exact(counter, final_graph(*rows[:, :cut]))
        done = cut


def test_a_large_stream_agrees_with_the_static_count():
    src, dst, signs = with_deletions(*community_edges(200_000), 0.2)
    keys, counts = np.unique(src << 32 | dst, return_counts=True)
    expected = gm.triangles(gm.Graph.from_edges(*np.divmod(keys[counts == 1], 2**32), nodes=np.r_[src, dst]))
    for batch in (10**6, 9000):
        counter = feed(gm.TriangleCounter("exact"), (src, dst, signs), batch)
        assert counter.local().to_dict() == expected.to_dict()


@pytest.mark.parametrize("options", [{"budget": 200}, {"memory": "256kB"}])
def test_a_sample_is_the_same_on_every_device_and_at_every_batch_size(options, device):
    rows = dirty_stream(150, 9000, 0.1)
    one = feed(gm.TriangleCounter(device="cpu", **options), rows, 37)
    other = feed(gm.TriangleCounter(device=device, **options), rows, 5000)
    assert not one.exact
    assert other.stored_edges == one.stored_edges
    assert other.interval() == pytest.approx(one.interval())
    assert other.local().to_dict() == pytest.approx(one.local().to_dict(), abs=1e-6)
    assert other.clustering().to_dict() == pytest.approx(one.clustering().to_dict())
    assert sum(other.local().values()) == pytest.approx(3 * other.count)


def repeated_stream():
    src, dst, _ = clean_stream(60, 900, 0)
    picks = np.random.default_rng(0).zipf(1.3, 6000) % 900
    return np.r_[src, dst[picks]], np.r_[dst, src[picks]], np.ones(6900, int)


@pytest.mark.parametrize(
    "rows",
    [clean_stream(60, 1600), dirty_stream(50, 6000, 0.35), repeated_stream()],
    ids=["clean", "dirty", "repeats"],
)
def test_estimates_are_unbiased_and_intervals_cover_the_truth(rows):
    runs, graph = 300, final_graph(*rows)
    counters = [feed(gm.TriangleCounter(budget=250, seed=seed), rows, 10**6) for seed in range(runs)]
    counts, truth = np.array([counter.count for counter in counters]), total(graph)
    error = counts.std() / math.sqrt(runs)
    assert 0 < error < 0.02 * truth
    assert abs(counts.mean() - truth) < 3.5 * error
    assert 0.9 <= np.mean([low <= truth <= high for low, high in (c.interval() for c in counters)]) <= 0.995
    at_node = np.array([counter.local()[7] for counter in counters])
    assert abs(at_node.mean() - nx.triangles(graph, 7)) < 3.5 * at_node.std() / math.sqrt(runs)


def test_intervals_cover_the_truth_when_a_log_of_repeats_leaves_few_triangles_in_the_sample(data):
    src, dst, _ = pd.read_csv(data / "sx-mathoverflow.txt.gz", sep=" ", header=None).to_numpy().T
    covered = []
    for seed in range(100):
        counter = gm.TriangleCounter(budget=1880, local=False, seed=seed)
        counter.update(src, dst)
        low, high = counter.interval()
        covered.append(low <= 1_403_919 <= high)
    assert np.mean(covered) >= 0.85


def test_the_count_turns_into_an_estimate_only_when_the_live_graph_outgrows_the_budget():
    src, dst, _ = clean_stream(60, 1000, 0)
    counter = gm.TriangleCounter(budget=300)
    for first in range(0, 1000, 250):
        counter.update(src[first : first + 250], dst[first : first + 250])
        counter.update(src[first : first + 250], dst[first : first + 250], -1)
    assert (counter.exact, counter.count) == (True, 0)
    counter.update(src, dst)
    assert not counter.exact
    assert counter.stored_edges < 350


@pytest.mark.parametrize(
    "options",
    [
        {"memory": 4_000_000, "local": False},
        {"memory": 4_000_000},
        {"memory": 400_000, "local": False},
        {"memory": 4_000_000, "window": 300_000},
        {"memory": 8_000_000, "method": "wrs"},
        {"memory": 8_000_000, "method": "thinkd-acc", "local": False},
    ],
    ids=str,
)
def test_memory_covers_the_peak(options):
    src, dst, signs = with_deletions(*community_edges(400_000), 0.1)
    times = np.arange(len(src), dtype=float) if "window" in options else None
    gm.TriangleCounter(**options).update(src, dst, signs, times)  # loads the kernels
    tracemalloc.start()
    counter = gm.TriangleCounter(**options)
    counter.update(src, dst, signs, times)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not counter.exact
    assert options["memory"] / 4 < counter.nbytes <= peak <= options["memory"]


def test_too_many_nodes_for_the_memory_is_said_with_the_way_out():
    counter, nodes = gm.TriangleCounter(memory="300kB"), np.arange(100_000)
    with pytest.raises(gm.InputError, match="local=False"):
        counter.update(nodes, nodes + 1)
    assert 0 < counter.changes < 100_000
    assert counter.count == 0


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_a_window_holds_the_edges_inserted_or_renewed_within_it(method, device):
    rows = dirty_stream(25, 1500, 0.15)
    times = np.cumsum(np.random.default_rng(1).integers(3, size=1500))
    counter = gm.TriangleCounter(method, window=200, device=device)
    for last in range(300, 1501, 300):
        counter.update(*rows[:, last - 300 : last], times[last - 300 : last])
        assert_exact(counter, final_graph(*rows[:, :last], times, since=times[last - 1] - 200))
    counter.advance_to(times[-1] + 120)
    assert_exact(counter, final_graph(*rows, times, since=times[-1] - 80))


def test_a_sampled_window_is_unbiased_and_bounded():
    rows, times, runs = dirty_stream(50, 4000, 0.1), np.arange(4000), 150
    truth = total(final_graph(*rows, times, since=3999 - 1500))
    counters = [gm.TriangleCounter(budget=300, window=1500, seed=seed) for seed in range(runs)]
    counts = np.array([feed(counter, (*rows, times), 4000).count for counter in counters])
    assert abs(counts.mean() - truth) < 3.5 * counts.std() / math.sqrt(runs) < 0.1 * truth
    assert np.mean([low <= truth <= high for low, high in (c.interval() for c in counters)]) > 0.88
    assert max(counter.stored_edges for counter in counters) < 350


def test_reading_a_sampled_window_does_not_change_it(device):
    rows = (*dirty_stream(50, 2000, 0.1), np.arange(2000))
    unread = feed(gm.TriangleCounter(budget=300, window=900, device="cpu"), rows, 2000)
    read = gm.TriangleCounter(budget=300, window=900, device=device)
    for first in range(0, 2000, 250):
        read.update(*(column[first : first + 250] for column in rows))
        assert read.count > 0
    assert not read.exact
    assert read.interval() == pytest.approx(unread.interval())
