"""Greedy maximum coverage of reverse-reachable sets, on the host, since each pick depends on the one before."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.diffusion.reverse_sets import ReverseSets
from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.engine.intrinsics import I32, I64, Bools, host_loop, i64, inline, kernel
from gpu_graphmine.primitives.arrays import offsets_from_counts


class _Ranking(NamedTuple):
    """Nodes by falling count of uncovered sets. Lowering a count by one takes one swap."""

    counts: I64
    nodes: I64
    places: I64
    ends: I64
    """For each count, the place after the last node that has it or more."""


def pick_greedily(sets: ReverseSets, nodes: int, k: int) -> tuple[Array, int]:
    """The picks in order, and a bound on the sets that any k nodes cover."""
    engine, counts = cpu_engine(), np.bincount(sets.members, minlength=nodes)
    order, places = engine.order(counts.max() - counts), np.empty(nodes, np.int64)
    places[order] = np.arange(nodes)
    ranking = _Ranking(counts, order, places, np.cumsum(np.bincount(counts)[::-1])[::-1].copy())
    indptr, holders = offsets_from_counts(engine, counts), np.empty(len(sets.members), np.int32)
    _list_holders(sets, indptr[:-1].copy(), holders)
    picks = np.empty(k, np.int64)
    bound = _pick(
        sets, indptr, holders, ranking, np.zeros(len(sets.starts), np.bool_), np.zeros(nodes, np.bool_), picks
    )
    return picks, bound


def covered_by_each(sets: ReverseSets, nodes: int, picks: Array) -> Array:
    """How many sets each pick is the first to cover."""
    ranks, firsts = np.full(nodes, len(picks), np.int32), np.empty(len(sets.starts), np.int32)
    ranks[picks] = np.arange(len(picks))
    cpu_engine().launch(_first_pick, len(firsts), sets, ranks, firsts, work=len(sets.members))
    return np.bincount(firsts, minlength=len(picks) + 1)[:-1]


@kernel
def _first_pick(item: int, sets: ReverseSets, ranks: I32, firsts: I32) -> None:
    first = len(ranks)
    for place in range(sets.starts[item], sets.starts[item] + i64(sets.lengths[item])):
        first = min(first, i64(ranks[sets.members[place]]))
    firsts[item] = first


@host_loop
def _list_holders(sets: ReverseSets, cursors: I64, holders: I32) -> None:
    for item in range(len(sets.starts)):
        for place in range(sets.starts[item], sets.starts[item] + sets.lengths[item]):
            holders[cursors[sets.members[place]]] = item
            cursors[sets.members[place]] += 1


@inline
def _lower(ranking: _Ranking, node: int) -> None:
    last = ranking.ends[ranking.counts[node]] - 1
    other, place = ranking.nodes[last], ranking.places[node]
    ranking.nodes[place], ranking.places[other] = other, place
    ranking.nodes[last], ranking.places[node] = node, last
    ranking.ends[ranking.counts[node]] = last
    ranking.counts[node] -= 1


@host_loop
def _pick(
    sets: ReverseSets,
    indptr: I64,
    holders: I32,
    ranking: _Ranking,
    is_covered: Bools,
    is_picked: Bools,
    picks: I64,
) -> int:
    """By submodularity, no k nodes cover more than those picked so far plus the k largest counts."""
    covered, bound, spare = 0, len(is_covered), 0
    for turn in range(len(picks) + 1):
        most = covered
        for place in range(len(picks)):
            most += ranking.counts[ranking.nodes[place]]
            if most >= bound or ranking.counts[ranking.nodes[place]] == 0:
                break
        bound = min(bound, most)
        if turn < len(picks):
            while is_picked[ranking.nodes[spare]]:  # only once every set is covered
                spare += 1
            node = ranking.nodes[spare]
            picks[turn], is_picked[node], covered = node, True, covered + ranking.counts[node]
            for entry in range(indptr[node], indptr[node + 1]):
                item = holders[entry]
                if not is_covered[item]:
                    is_covered[item] = True
                    for place in range(sets.starts[item], sets.starts[item] + sets.lengths[item]):
                        _lower(ranking, sets.members[place])
    return bound
