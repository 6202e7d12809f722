"""The samplers of the published methods, as one sequential loop on the host.

WRS is a waiting room in front of a random-pairing reservoir. ThinkD-ACC is that without the room, and
ThinkD-FAST replaces the reservoir by a coin. The loop only settles when edges enter and leave; the triangles
are found afterwards, in parallel.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.hashing import below, random_bits, unit_float
from gpu_graphmine.engine.intrinsics import (
    I32,
    I64,
    U64,
    Bits,
    I32Table,
    U64Table,
    host_loop,
    i64,
    inline,
    prefetch,
)
from gpu_graphmine.triangle.stream.changes import Changes, ends_of, sign_of
from gpu_graphmine.triangle.stream.index import ABSENT, CERTAIN, SAMPLED

FINE, REPEAT, IMPOSSIBLE_DELETION, DELETION = range(4)
IN_RESERVOIR, IN_ROOM, OUTSIDE, UNPAIRED_STORED, UNPAIRED_UNSTORED, FREE, FRESH, EVENTS = range(8)
"""The tallies. OUTSIDE counts live edges that have left the room; FREE heads the list of reusable entries."""
CHAIN, PLACE, OLDER, NEWER = range(4, 8)
"""The columns of `entries`. PLACE is -1 in the room. Entry 0 is no edge, and closes the room's ring."""
MOST_EVENTS_PER_CHANGE = 3
_LOOK_AHEAD = 8


class Rule(NamedTuple):
    seed: Bits
    room: int
    reservoir: int
    rate: float
    """If above zero, each edge is stored with this probability and `reservoir` is not used."""
    takes_deletions: bool


class Sample(NamedTuple):
    tallies: I64
    keys: U64Table
    """Each entry's two keys. `entries` is a view of the same rows, so that an entry is one cache line."""
    entries: I32Table
    members: I32
    """The entry at each place of the reservoir."""
    heads: I32

    @staticmethod
    def holding(size: int, tallies: Array, keys: Array, members: Array) -> "Sample":
        """Room for `size` entries, starting with the given ones."""
        rows = np.zeros((size, 4), np.uint64)
        # Most changes look for an edge that is not there, which is quickest when most chains are empty.
        sample = Sample(
            tallies, rows, rows.view(np.int32), np.zeros(size, np.int32), np.zeros(8 * size, np.int32)
        )
        rows[: len(keys)], sample.members[: len(members)] = keys, members
        _chain_all(sample)
        return sample


class Events(NamedTuple):
    near: U64
    far: U64
    moments: I32
    populations: I64
    """For each change, the edges from which the reservoir had been drawn."""


@inline
def _chain(sample: Sample, entry: int) -> None:
    head = below(sample.keys[entry, 0] + sample.keys[entry, 1], len(sample.heads))
    sample.entries[entry, CHAIN], sample.heads[head] = sample.heads[head], entry


@host_loop
def _chain_all(sample: Sample) -> None:
    for place in range(sample.tallies[IN_RESERVOIR]):
        _chain(sample, sample.members[place])
    entry = sample.entries[0, NEWER]
    while entry != 0:
        _chain(sample, entry)
        entry = sample.entries[entry, NEWER]


@inline
def _find(sample: Sample, u: Bits, v: Bits) -> int:
    entry = i64(sample.heads[below(u + v, len(sample.heads))])
    while entry != 0 and (sample.keys[entry, 0] != min(u, v) or sample.keys[entry, 1] != max(u, v)):
        entry = i64(sample.entries[entry, CHAIN])
    return entry


@inline
def _create(sample: Sample, u: Bits, v: Bits) -> int:
    entry = sample.tallies[FREE]
    if entry != 0:
        sample.tallies[FREE] = sample.entries[entry, CHAIN]
    else:
        sample.tallies[FRESH] += 1
        entry = sample.tallies[FRESH]
    sample.keys[entry, 0], sample.keys[entry, 1] = min(u, v), max(u, v)
    _chain(sample, entry)
    return entry


@inline
def _emit(sample: Sample, events: Events, entry: int, change: int, status: int) -> None:
    at = sample.tallies[EVENTS]
    events.near[at], events.far[at] = sample.keys[entry, 0], sample.keys[entry, 1]
    events.moments[at] = (change << 2) | status
    sample.tallies[EVENTS] = at + 1


@inline
def _discard(sample: Sample, events: Events, entry: int, change: int) -> None:
    _emit(sample, events, entry, change, ABSENT)
    head = below(sample.keys[entry, 0] + sample.keys[entry, 1], len(sample.heads))
    before = i64(sample.heads[head])
    if before == entry:
        sample.heads[head] = sample.entries[entry, CHAIN]
    else:
        while sample.entries[before, CHAIN] != entry:
            before = i64(sample.entries[before, CHAIN])
        sample.entries[before, CHAIN] = sample.entries[entry, CHAIN]
    sample.entries[entry, CHAIN], sample.tallies[FREE] = sample.tallies[FREE], entry


@inline
def _leave_room(sample: Sample, entry: int) -> None:
    older, newer = sample.entries[entry, OLDER], sample.entries[entry, NEWER]
    sample.entries[older, NEWER], sample.entries[newer, OLDER] = newer, older
    sample.tallies[IN_ROOM] -= 1


@inline
def _join_room(sample: Sample, entry: int) -> None:
    newest = sample.entries[0, OLDER]
    sample.entries[entry, PLACE], sample.entries[entry, OLDER], sample.entries[entry, NEWER] = -1, newest, 0
    sample.entries[newest, NEWER], sample.entries[0, OLDER] = entry, entry
    sample.tallies[IN_ROOM] += 1


@inline
def _offer(tallies: I64, rule: Rule, draw: Bits) -> int:
    """The reservoir place that an edge from outside gets, or -1."""
    stored, unpaired = tallies[IN_RESERVOIR], tallies[UNPAIRED_STORED] + tallies[UNPAIRED_UNSTORED]
    tallies[OUTSIDE] += 1
    if rule.rate > 0:
        return stored if unit_float(draw) < rule.rate else -1
    if unpaired > 0:
        if below(draw, unpaired) < tallies[UNPAIRED_STORED]:
            tallies[UNPAIRED_STORED] -= 1
            return stored
        tallies[UNPAIRED_UNSTORED] -= 1
        return -1
    if stored < rule.reservoir:
        return stored
    place = below(draw, tallies[OUTSIDE])
    return place if place < rule.reservoir else -1


@inline
def _insert(sample: Sample, rule: Rule, events: Events, change: int, draw: Bits, u: Bits, v: Bits) -> None:
    if sample.tallies[IN_ROOM] == rule.room:
        place = _offer(sample.tallies, rule, draw)
        entry = i64(sample.entries[0, NEWER])
        if entry != 0:
            _leave_room(sample, entry)
        if place >= 0:
            if place < sample.tallies[IN_RESERVOIR]:
                _discard(sample, events, sample.members[place], change)
            else:
                sample.tallies[IN_RESERVOIR] += 1
            if entry == 0:
                entry = _create(sample, u, v)
            sample.members[place], sample.entries[entry, PLACE] = entry, place
            _emit(sample, events, entry, change, SAMPLED)
        elif entry != 0:
            _discard(sample, events, entry, change)
    if rule.room > 0:
        entry = _create(sample, u, v)
        _join_room(sample, entry)
        _emit(sample, events, entry, change, CERTAIN)


@inline
def _delete(sample: Sample, events: Events, change: int, entry: int) -> None:
    if entry == 0:
        sample.tallies[OUTSIDE] -= 1
        sample.tallies[UNPAIRED_UNSTORED] += 1
        return
    place = sample.entries[entry, PLACE]
    if place < 0:
        _leave_room(sample, entry)
    else:
        sample.tallies[OUTSIDE] -= 1
        sample.tallies[UNPAIRED_STORED] += 1
        sample.tallies[IN_RESERVOIR] -= 1
        last = sample.members[sample.tallies[IN_RESERVOIR]]
        sample.members[place], sample.entries[last, PLACE] = last, place
    _discard(sample, events, entry, change)


@host_loop
def settle(changes: Changes, position: int, rule: Rule, sample: Sample, events: Events) -> tuple[int, int]:
    """Take changes until they end, the events fill up or one is at fault. Returns how many, and the fault."""
    tallies = sample.tallies
    tallies[EVENTS] = 0
    for change in range(len(changes.src)):
        if tallies[EVENTS] + MOST_EVENTS_PER_CHANGE > len(events.moments):
            return change, FINE
        events.populations[change] = tallies[OUTSIDE] + tallies[UNPAIRED_STORED] + tallies[UNPAIRED_UNSTORED]
        u, v = ends_of(changes, min(change + _LOOK_AHEAD, len(changes.src) - 1))
        prefetch(sample.heads, below(u + v, len(sample.heads)))
        u, v = ends_of(changes, change)
        if u == v:
            continue
        entry = _find(sample, u, v)
        if sign_of(changes, change) > 0:
            if entry != 0:
                return change, REPEAT
            _insert(sample, rule, events, change, random_bits(rule.seed, position + change), u, v)
        elif not rule.takes_deletions:
            return change, DELETION
        elif entry == 0 and tallies[OUTSIDE] == tallies[IN_RESERVOIR]:
            return change, IMPOSSIBLE_DELETION
        else:
            _delete(sample, events, change, entry)
    return len(changes.src), FINE
