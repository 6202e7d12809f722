"""Reverse-reachable sets: the nodes that would, in one run of a cascade, have infected a random node.

Most arcs into a node are dead, so they are not tried one by one. An arc is live if a Poisson process of rate
-ln(1 - p) hits it, and the hits on a whole row are one draw for their number and one each for their places.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Engine
from gpu_graphmine.engine.hashing import below, random_bits, unit_float
from gpu_graphmine.engine.intrinsics import (
    F32,
    I32,
    I64,
    Bits,
    F64Table,
    Private,
    atomic_add,
    f64,
    i64,
    inline,
    kernel,
    u64,
)
from gpu_graphmine.graph import Adjacency

_MOST_HITS, _HITS_PER_ARC = 30, 0.5
_HITS, _NO_HIT = 0, 1
_FIRST_GUESS = 32


class Inflow(NamedTuple):
    indptr: I64
    indices: I32
    odds: F32
    """An arc's probability where the row is tried arc by arc, and otherwise its rate over the row's highest."""
    rows: F64Table
    """Each row's expected hits, or -1 to try it arc by arc, and its chance of no hit."""


class ReverseSets(NamedTuple):
    """Set i is `members[starts[i] : starts[i] + lengths[i]]`."""

    starts: I64
    lengths: I32
    members: I32


def inflow_of(rows: Adjacency) -> Inflow:
    """`rows` has the arcs into each node, with their probabilities. Logarithms are taken on the host alone."""
    engine = rows.engine
    indptr, chances = engine.to_host(rows.indptr), engine.to_host(rows.weights)
    degrees, highest = np.diff(indptr), np.zeros(rows.num_nodes)
    highest[degrees > 0] = np.maximum.reduceat(chances, indptr[:-1][degrees > 0]) if len(chances) else 0
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = -np.log1p(-highest)
        by_hits = (rates * degrees <= _MOST_HITS) & (rates <= _HITS_PER_ARC)
        hits, odds = (
            np.where(by_hits, rates * degrees, -1),
            np.where(by_hits, 1, highest).astype(np.float32).repeat(degrees),
        )
        lower = np.flatnonzero(chances != highest.repeat(degrees))
        owners = np.searchsorted(indptr, lower, "right") - 1
        odds[lower] = np.where(by_hits[owners], -np.log1p(-chances[lower]) / rates[owners], chances[lower])
    table = np.stack([hits, np.exp(-hits)], axis=1)
    return Inflow(rows.indptr, rows.indices, engine.asarray(odds), engine.asarray(table))


def with_more(
    engine: Engine, inflow: Inflow, sets: ReverseSets | None, count: int, seed: np.uint64
) -> ReverseSets:
    """Extend a collection on the host to `count` sets."""
    xp, done = engine.xp, 0 if sets is None else len(sets.starts)
    new, nodes = count - done, len(inflow.indptr) - 1
    room = _FIRST_GUESS * new if sets is None else int(1.3 * new * len(sets.members) / done)
    scratch = [engine.scratch(nodes, np.int32, workers=new) for _ in range(2)]
    while True:
        found = ReverseSets(xp.empty(new, np.int64), xp.empty(new, np.int32), xp.empty(room, np.int32))
        used = xp.zeros(1, np.int64)
        engine.launch(_sample, new, done, inflow, seed, *scratch, found, used, work=8 * room)
        if (room := int(used[0])) <= len(found.members):
            break
    more = ReverseSets(*map(engine.to_host, found._replace(members=found.members[:room])))
    if sets is None:
        return more
    return ReverseSets(
        *map(np.concatenate, zip(sets, more._replace(starts=more.starts + len(sets.members)), strict=True))
    )


@inline
def _count_hits(inflow: Inflow, node: int, draw: float) -> int:
    hits, term = 0, inflow.rows[node, _NO_HIT]
    while draw >= term and term > 0.0:
        hits += 1
        draw, term = draw - term, term * inflow.rows[node, _HITS] / f64(hits)
    return hits


@kernel
def _sample(
    item: int,
    first: int,
    inflow: Inflow,
    seed: Bits,
    seen: Private[I32],
    queue: Private[I32],
    sets: ReverseSets,
    used: I64,
) -> None:
    """A set that finds no room is only counted. `seen` is clear before and after."""
    key, draws = random_bits(seed, first + item), 0
    queue[0] = below(key, len(seen))
    seen[queue[0]] = 1
    head, tail = 0, 1
    while head < tail:
        node = i64(queue[head])
        start, degree = inflow.indptr[node], inflow.indptr[node + 1] - inflow.indptr[node]
        by_hits, tries = inflow.rows[node, _HITS] >= 0.0, degree
        head, draws = head + 1, draws + 1
        if by_hits:
            tries = _count_hits(inflow, node, unit_float(random_bits(key, draws)))
        for attempt in range(tries):
            bits = random_bits(key, draws + 1 + attempt)
            arc = start + (below(bits, degree) if by_hits else attempt)
            source = inflow.indices[arc]
            is_new = i64(unit_float(bits << u64(32)) < f64(inflow.odds[arc])) & i64(seen[source] == 0)
            if is_new == 1:
                seen[source], queue[tail] = 1, source
                tail += 1
        draws += tries
    place = atomic_add(used, 0, tail)
    sets.starts[item], sets.lengths[item] = place, tail
    for member in range(tail):
        seen[queue[member]] = 0
        if place + tail <= len(sets.members):
            sets.members[place + member] = queue[member]
