"""Each step of the two methods against its definition."""

import math
from collections import Counter

import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.engine import to_host
from gpu_graphmine.summary import contraction, matching, sweg, sweg_groups
from gpu_graphmine.summary.candidates import CANDIDATES, find_candidates
from gpu_graphmine.summary.merge_scoring import score_merges
from gpu_graphmine.summary.move_scoring import DRAW_BITS, score_moves
from gpu_graphmine.summary.quotient import FULL_SAVING, singletons
from gpu_graphmine.summary.twins import collapse_twins
from tests.summary import oracles

SEED = np.uint64(5)
both_kinds = pytest.mark.parametrize("directed", [False, True])


def assert_quotient(graph, arcs, homes):
    starts, ends, columns, counts, sizes, inner_ends, costs = (
        to_host(array).tolist() for array in graph[:-1]
    )
    between, pair_costs = (
        Counter((homes[u], homes[v]) for u, v in arcs),
        oracles.pair_costs(arcs, homes, graph.shift),
    )
    for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
        expected = [(b << graph.shift, count) for (a, b), count in between.items() if a == row != b]
        expected += [(2 * a + 1, count) for (a, b), count in between.items() if graph.shift and b == row != a]
        assert list(zip(columns[start:end], counts[start:end], strict=True)) == sorted(expected)
        assert (sizes[row], inner_ends[row]) == (homes.count(row), between[row, row] << graph.shift)
        assert costs[row] == sum(cost for pair, cost in pair_costs.items() if row in pair)


class Grouped:
    """A graph's classes of twins, grouped by their most similar class so that some pairs are dense."""

    def __init__(self, engine, directed, seed):
        rows = oracles.blocky_graph(seed, directed, nodes=30).on(engine)
        self.arcs = oracles.numbered_arcs(rows)
        classes, self.parts = collapse_twins(engine, singletons(rows), SEED)
        self.classes, own = to_host(classes), engine.xp.arange(len(self.parts.sizes), dtype=np.int32)
        similar = to_host(find_candidates(engine, self.parts, own, SEED))[:, 0].astype(np.int32)
        self.homes = np.minimum(similar, similar[similar])
        self.graph = contraction.regroup(engine, self.parts, self.parts, own, engine.asarray(self.homes))
        self.node_homes = self.homes[self.classes].tolist()

    def table(self, owners):
        """Any other supernodes, as candidates of the highest estimate."""
        random, live = np.random.default_rng(0), set(self.node_homes)
        others = [random.choice(sorted(live - {owner}), CANDIDATES) for owner in owners]
        return np.array(others, np.int64) + (FULL_SAVING << 32)


@both_kinds
def test_twins_are_exactly_the_nodes_with_equal_neighborhoods(engine, directed):
    rows = oracles.blocky_graph(1, directed).on(engine)
    arcs, nodes = oracles.numbered_arcs(rows), range(rows.num_nodes)
    classes, graph = collapse_twins(engine, singletons(rows), SEED)
    classes = classes.tolist()
    apart = [
        {(v, 0) for u, v in arcs if u == node} | {(u, 1) for u, v in arcs if v == node} for node in nodes
    ]
    joined = [apart[node] | {(node, 0), (node, 1)} for node in nodes]
    for u in nodes:
        twins = [v for v in nodes if joined[u] == joined[v] or (apart[u] and apart[u] == apart[v])]
        assert twins == [v for v in nodes if classes[v] == classes[u]]
    assert len(set(classes)) < len(classes)
    assert_quotient(graph, arcs, classes)


@both_kinds
@pytest.mark.parametrize("key_bits", [63, 15], ids=["roomy keys", "amounts split over keys"])
def test_regrouping_equals_counting_again(engine, directed, key_bits, monkeypatch):
    monkeypatch.setattr(contraction, "_KEY_BITS", key_bits)
    start, random = Grouped(engine, directed, 2), np.random.default_rng(2)
    graph, homes = start.graph, start.homes
    for share in (0.1, 0.5, 1):
        assert_quotient(graph, start.arcs, homes[start.classes].tolist())
        after = np.where(random.random(len(homes)) < share, random.integers(9, size=len(homes)), homes)
        after = after.astype(np.int32)
        graph = contraction.regroup(engine, graph, start.parts, engine.asarray(homes), engine.asarray(after))
        homes = after
    assert_quotient(graph, start.arcs, homes[start.classes].tolist())


@both_kinds
def test_merged_rows_fit_the_room_of_their_parts(engine, directed):
    start = Grouped(engine, directed, 3)
    live = np.unique(start.homes)
    leaders = np.arange(len(start.homes), dtype=np.int32)
    leaders[live] = live[np.arange(len(live)) // 3 * 3]
    graph = contraction.contract(engine, start.graph, engine.asarray(leaders))
    assert_quotient(graph, start.arcs, leaders[start.node_homes].tolist())
    assert (to_host(graph.ends) <= [*to_host(graph.starts)[1:], len(graph.columns)]).all()
    assert len(graph.columns) <= len(start.graph.columns)


@both_kinds
@pytest.mark.parametrize("seed", range(2))
def test_savings_are_exact(engine, directed, seed):
    start = Grouped(engine, directed, seed)
    table = start.table(range(len(start.homes))) * (to_host(start.graph.costs) > 0)[:, None]
    savings = to_host(score_merges(engine, start.graph, engine.asarray(table), 1))
    others = table.astype(np.int32)
    for one, rank in np.argwhere(table).tolist():
        other = int(others[one, rank])
        if not (other < one and one in others[other][table[other] > 0]):
            expected = oracles.saving(start.arcs, start.node_homes, directed, one, other)
            assert savings[one, rank] == math.floor(max(expected, -1) * FULL_SAVING)
    assert savings.any()


@both_kinds
@pytest.mark.parametrize("seed", range(2))
def test_the_best_move_has_its_exact_gain(engine, directed, seed):
    start = Grouped(engine, directed, seed)
    table, spare = start.table(start.homes), min(set(range(len(start.homes))) - set(start.node_homes))
    given = engine.asarray(start.homes), engine.asarray(table), spare, SEED
    targets, scores = map(to_host, score_moves(engine, start.graph, start.parts, *given))

    def size_with(part, target):
        homes = np.where(start.classes == part, target, start.node_homes).tolist()
        return sum(oracles.pair_costs(start.arcs, homes, directed).values())

    now = size_with(-1, -1)
    for part, choices in enumerate(table.astype(np.int32).tolist()):
        best = max(now - size_with(part, target) for target in [*choices, spare])
        assert scores[part] >> DRAW_BITS == max(best, 0)
        assert not scores[part] or now - size_with(part, targets[part]) == best
    assert (scores >> DRAW_BITS).any()


def test_matching_is_the_greedy_one(engine, monkeypatch):
    monkeypatch.setattr(matching, "_PASSES", 12)
    random = np.random.default_rng(3)
    (ones, others), scores = random.integers(80, size=(2, 200)), random.permutation(200)
    taken, expected = set(), []
    for item in np.argsort(-scores):
        if not taken & {ones[item], others[item]}:
            taken |= {ones[item], others[item]}
            expected.append(item)
    chosen = matching.match(
        engine, 80, *(engine.asarray(column, np.int32) for column in (ones, others, scores))
    )
    assert chosen.tolist() == sorted(expected)


def test_candidates_find_near_twins(engine):
    shared = np.random.default_rng(4).integers(100, 2000, size=(30, 40))
    src, dst = np.repeat(np.arange(60), 40), np.repeat(shared, 2, axis=0)
    dst[1::2, 0] += 1
    graph = singletons(gm.Graph.from_edges(src, dst.ravel()).on(engine))
    table = to_host(find_candidates(engine, graph, engine.xp.arange(len(graph.sizes), dtype=np.int32), SEED))
    found = table[:60, 0].astype(np.int32) == np.arange(60) ^ 1
    assert found.sum() >= 50
    assert np.allclose((table[:60, 0][found] >> 32) / FULL_SAVING, 39 / 80, atol=0.03)


@both_kinds
def test_sweg_equals_the_paper_with_the_same_groups(engine, directed):
    rows = oracles.blocky_graph(6, directed, nodes=24).on(engine)
    arcs, homes, thresholds = (
        oracles.numbered_arcs(rows),
        list(range(rows.num_nodes)),
        sweg.falling_thresholds(4),
    )
    assert thresholds == [1 / 2, 1 / 3, 1 / 4, 0]
    for round_, threshold in enumerate(thresholds):
        pool, starts = sweg_groups.divide(
            engine, singletons(rows), engine.asarray(homes, np.int32), 9, round_
        )
        groups = [group.tolist() for group in np.split(to_host(pool), starts.tolist()[1:-1])]
        for wave in range(sweg._WAVES):
            settled = homes
            for group in groups[wave :: sweg._WAVES]:
                seen = settled
                for place, one in enumerate(group[:-1]):
                    other = max(
                        group[place + 1 :], key=lambda b: oracles.super_jaccard(arcs, seen, directed, one, b)
                    )
                    if oracles.saving(arcs, seen, directed, one, other) >= threshold:
                        seen, homes = oracles.merged(seen, one, other), oracles.merged(homes, one, other)
    leaders, graph = sweg.sweg(rows, thresholds, 9)
    assert leaders.tolist() == homes and len(set(homes)) < len(homes) - 5
    assert_quotient(graph, arcs, homes)


def test_sweg_cuts_a_group_that_no_shingle_splits(engine, monkeypatch):
    monkeypatch.setattr(sweg_groups, "LARGEST_GROUP", 8)
    clique = singletons(gm.Graph.from_edges(*np.triu_indices(20, 1), nodes=[99]).on(engine))
    pool, starts = sweg_groups.divide(engine, clique, engine.xp.arange(21, dtype=np.int32), 0, 0)
    assert sorted(pool.tolist()) == list(range(20)) and starts.tolist() == [0, 8, 16, 20]
