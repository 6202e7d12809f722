"""SWeG (Shin, Ghoting, Kim and Raghavan, WWW 2019): divide by min-hash, then merge within each group.

One worker takes a group and goes through it in order, as in the paper. Groups run side by side in a few
waves, and a group sees the merges of earlier waves only, so the result does not depend on timing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    WARP,
    Private,
    atomic_add,
    atomic_exchange,
    f64,
    i64,
    inline,
    kernel,
    lane,
    lane_max,
    lane_min,
    lane_sum,
    lane_sync,
)
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import lower_bound, offsets_from_counts, run_starts
from gpu_graphmine.progress import report_progress
from gpu_graphmine.summary.contraction import contract
from gpu_graphmine.summary.quotient import (
    FULL_SAVING,
    LOW_HALF,
    Quotient,
    inner_cost,
    pair_cost,
    saving,
    singletons,
)
from gpu_graphmine.summary.sweg_groups import divide

_WAVES = 8
_NONE = -1


class _Index(NamedTuple):
    """Which supernodes touch a node, and with how many members: a sorted list for each group and column.

    Supernodes go by their place in the pool. The one whose turn it is heads every list that holds it.
    """

    places: I32
    weights: I32
    heads: I64
    ends: I64
    columns: I32
    link_starts: I64
    links: I32
    """For each place, the lists that it was in when the round began; _NONE where a merge left a repeat."""


class _Pool(NamedTuple):
    """The state of each place during a round. A union takes the later of its two places."""

    group_starts: I64
    place_of_node: I32
    shared: I64
    volumes: I64
    sizes: I32
    owners: I32
    next_part: I32
    last_part: I32
    settled_sizes: I32
    settled_owners: I32
    """`sizes` and `owners` as the last wave left them."""
    shift: int


def falling_thresholds(rounds: int) -> list[float]:
    return [1 / (1 + round_) if round_ < rounds else 0.0 for round_ in range(1, rounds + 1)]


def sweg(rows: Adjacency, thresholds: Sequence[float], seed: int) -> tuple[Array, Quotient]:
    """The int32 supernode of each node and their quotient, after one round for each threshold."""
    engine, nodes = rows.engine, singletons(rows)
    leaders = engine.xp.arange(rows.num_nodes, dtype=np.int32)
    tallies = engine.scratch(rows.num_nodes << nodes.shift, np.int64)
    for round_, threshold in enumerate(thresholds):
        report_progress("Merging", round_, len(thresholds))
        supernodes, group_starts = divide(engine, nodes, leaders, seed, round_)
        pool = _fill_pool(engine, nodes, leaders, supernodes, group_starts)
        _merge_groups(engine, nodes, pool, int(threshold * FULL_SAVING), tallies)
        placed = engine.xp.flatnonzero(pool.place_of_node != _NONE)
        leaders[placed] = supernodes.astype(np.int32)[pool.owners[pool.place_of_node[placed]]]
    return leaders, contract(engine, nodes, leaders)


def _merge_groups(engine: Engine, nodes: Quotient, pool: _Pool, least: int, tallies: Array) -> None:
    index = _index_neighbors(engine, nodes, pool)
    for wave in range(_WAVES):
        groups = len(range(wave, len(pool.group_starts) - 1, _WAVES))
        engine.launch(_merge_group, groups, wave, least, pool, index, tallies, work=8 * len(index.places))
        pool.settled_sizes[:], pool.settled_owners[:] = pool.sizes, pool.owners


def _fill_pool(engine: Engine, nodes: Quotient, leaders: Array, supernodes: Array, starts: Array) -> _Pool:
    xp, count = engine.xp, len(supernodes)
    own = xp.arange(count, dtype=np.int32)
    places = xp.full(len(leaders), _NONE, np.int32)
    places[supernodes] = own
    sizes = xp.bincount(leaders)[supernodes].astype(np.int32)
    volumes = xp.bincount(leaders, nodes.ends - nodes.starts)[supernodes].astype(np.int64)
    return _Pool(
        group_starts=starts,
        place_of_node=places[leaders],
        shared=xp.zeros(count, np.int64),
        volumes=volumes,
        sizes=sizes,
        owners=own,
        next_part=xp.full(count, _NONE, np.int32),
        last_part=own.copy(),
        settled_sizes=sizes.copy(),
        settled_owners=own.copy(),
        shift=nodes.shift,
    )


def _index_neighbors(engine: Engine, nodes: Quotient, pool: _Pool) -> _Index:
    xp, count = engine.xp, len(pool.sizes)
    keys = xp.empty(len(nodes.columns), np.int64)
    engine.launch(_key_entries, nodes.schedule(engine), nodes, pool.place_of_node, keys, work=len(keys))
    firsts = xp.flatnonzero(run_starts(engine, engine.sort(keys)))
    weights = xp.diff(firsts, append=len(keys)).astype(np.int32)
    keys = keys[firsts]
    places, columns = keys.astype(np.int32), (keys >> 32).astype(np.int32)

    groups = xp.zeros(count, np.int32)
    groups[pool.group_starts[1:-1]] = 1
    opens_list = run_starts(engine, columns) | run_starts(engine, xp.cumsum(groups, dtype=np.int32)[places])
    heads = xp.flatnonzero(opens_list)
    ends = xp.concatenate([heads[1:], xp.full(1, len(places), np.int64)])
    link_starts = offsets_from_counts(engine, xp.bincount(places, minlength=count))
    index = _Index(places, weights, heads, ends, columns[heads], link_starts, xp.empty(len(places), np.int32))
    engine.launch(_link_lists, len(heads), index, link_starts.copy(), work=4 * len(places))
    return index


@kernel(lanes=BY_LENGTH)
def _key_entries(node: int, nodes: Quotient, place_of_node: I32, keys: I64) -> None:
    for entry in range(nodes.starts[node] + lane(), nodes.ends[node], LANES):
        column = i64(nodes.columns[entry])
        seen_from_there = (node << nodes.shift) | ((column & nodes.shift) ^ nodes.shift)
        keys[entry] = (seen_from_there << 32) | i64(place_of_node[column >> nodes.shift])


@kernel
def _link_lists(item: int, index: _Index, cursors: I64) -> None:
    for entry in range(index.heads[item], index.ends[item]):
        link = atomic_add(cursors, index.places[entry], 1)
        index.links[link] = item


@inline
def _most_similar(pool: _Pool, index: _Index, place: int, end: int) -> int:
    """The later place of highest SuperJaccard similarity."""
    part = place
    while part != _NONE:
        for link in range(index.link_starts[part], index.link_starts[part + 1]):
            listed = i64(index.links[link])
            if listed != _NONE:
                head = index.heads[listed]
                weight = i64(index.weights[head])
                for entry in range(head + 1 + lane(), index.ends[listed], LANES):
                    pool.shared[index.places[entry]] += min(weight, i64(index.weights[entry]))
                lane_sync()
        part = i64(pool.next_part[part])
    highest, best = -1.0, end
    for other in range(place + 1 + lane(), end, LANES):
        shared = pool.shared[other]
        pool.shared[other] = 0
        similarity = f64(shared) / f64(pool.volumes[place] + pool.volumes[other] - shared)
        if similarity > highest:
            highest, best = similarity, other
    if highest < lane_max(highest):
        best = end
    return lane_min(best)


@inline
def _column_of_list(pool: _Pool, index: _Index, listed: int, first: int, end: int) -> int:
    """The supernode that holds a list's node, with the direction."""
    column = i64(index.columns[listed])
    place = i64(pool.place_of_node[column >> pool.shift])
    owner = i64(pool.owners[place]) if place >= first and place < end else i64(pool.settled_owners[place])
    return (owner << pool.shift) | (column & pool.shift)


@inline
def _tally_edges(
    pool: _Pool, index: _Index, place: int, first: int, end: int, unit: int, tallies: I64
) -> None:
    part = place
    while part != _NONE:
        for link in range(index.link_starts[part] + lane(), index.link_starts[part + 1], LANES):
            listed = i64(index.links[link])
            if listed != _NONE:
                entry = lower_bound(index.places, index.heads[listed], index.ends[listed], place)
                column = _column_of_list(pool, index, listed, first, end)
                atomic_add(tallies, column, unit * i64(index.weights[entry]))
        part = i64(pool.next_part[part])


@inline
def _saving_of(pool: _Pool, index: _Index, place: int, other: int, first: int, end: int, tallies: I64) -> int:
    """`tallies` has the edges of `place` in its low halves and of `other` in its high ones; it ends clear."""
    _tally_edges(pool, index, place, first, end, 1, tallies)
    _tally_edges(pool, index, other, first, end, 1 << 32, tallies)
    lane_sync()
    size, other_size, shift = i64(pool.sizes[place]), i64(pool.sizes[other]), pool.shift
    before, after, own_ends, other_ends, between = 0, 0, 0, 0, 0
    for side in range(2):
        part = place if side == 0 else other
        while part != _NONE:
            for link in range(index.link_starts[part] + lane(), index.link_starts[part + 1], LANES):
                if index.links[link] != _NONE:
                    column = _column_of_list(pool, index, i64(index.links[link]), first, end)
                    both = atomic_exchange(tallies, column, 0)
                    mine, theirs, target = both & LOW_HALF, both >> 32, column >> shift
                    if target == place:
                        own_ends += mine
                    elif target == other:
                        before += pair_cost(size * other_size, mine)
                        between += mine
                        other_ends += theirs
                    else:
                        is_near = target >= first and target < end
                        members = i64(pool.sizes[target]) if is_near else i64(pool.settled_sizes[target])
                        before += pair_cost(size * members, mine) + pair_cost(other_size * members, theirs)
                        after += pair_cost((size + other_size) * members, mine + theirs)
            part = i64(pool.next_part[part])
    own_ends = lane_sum(own_ends)
    other_ends = lane_sum(other_ends)
    between = lane_sum(between)
    before = lane_sum(before) + inner_cost(size, own_ends, shift) + inner_cost(other_size, other_ends, shift)
    after = lane_sum(after) + inner_cost(size + other_size, own_ends + other_ends + 2 * between, shift)
    return saving(before, after)


@inline
def _leave_lists(pool: _Pool, index: _Index, place: int, heir: int) -> None:
    """Take `place` off the head of its lists, and hand its weights to `heir` unless that is _NONE."""
    part = place
    while part != _NONE:
        for link in range(index.link_starts[part] + lane(), index.link_starts[part + 1], LANES):
            listed = i64(index.links[link])
            if listed != _NONE and heir == _NONE:
                index.heads[listed] += 1
            elif listed != _NONE:
                head, end = index.heads[listed], index.ends[listed]
                weight, entry = index.weights[head], lower_bound(index.places, head, end, heir)
                if entry < end and index.places[entry] == heir:
                    index.weights[entry] = i64(index.weights[entry]) + i64(weight)
                    index.heads[listed] = head + 1
                    index.links[link] = _NONE
                else:
                    for earlier in range(head, entry - 1):
                        index.places[earlier] = index.places[earlier + 1]
                        index.weights[earlier] = index.weights[earlier + 1]
                    index.places[entry - 1] = heir
                    index.weights[entry - 1] = weight
        part = i64(pool.next_part[part])


@inline
def _unite(pool: _Pool, place: int, heir: int) -> None:
    pool.sizes[heir] = i64(pool.sizes[heir]) + i64(pool.sizes[place])
    pool.volumes[heir] += pool.volumes[place]
    pool.next_part[pool.last_part[heir]] = place
    pool.last_part[heir] = pool.last_part[place]
    part = place
    while part != _NONE:
        pool.owners[part] = heir
        part = i64(pool.next_part[part])


@kernel(lanes=WARP)
def _merge_group(item: int, wave: int, least: int, pool: _Pool, index: _Index, tallies: Private[I64]) -> None:
    group = item * _WAVES + wave
    first, end = pool.group_starts[group], pool.group_starts[group + 1]
    for place in range(first, end - 1):
        heir = _most_similar(pool, index, place, end)
        if _saving_of(pool, index, place, heir, first, end, tallies) < least:
            heir = _NONE
        _leave_lists(pool, index, place, heir)
        lane_sync()
        if heir != _NONE and lane() == 0:
            _unite(pool, place, heir)
        lane_sync()
