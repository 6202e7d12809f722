"""Runs of a contagion in discrete steps. A draw depends on its run, step and arc alone, so any run can be replayed.

An independent cascade is the case where a node recovers after one step, and SI the one where it never does.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import random_bits
from gpu_graphmine.engine.intrinsics import (
    I32,
    I64,
    LANES,
    U32,
    WARP,
    Bits,
    I32Table,
    Private,
    Tally,
    i64,
    inline,
    kernel,
    lane,
    lane_max,
    lane_sum,
    lane_sync,
    lane_votes,
    popcount,
    tally,
    u64,
)
from gpu_graphmine.graph import Adjacency

CERTAIN = 1 << 31
NO_LIMIT = 2**31 - 2
_LONGEST_CURVE = 10_000


class Contagion(NamedTuple):
    indptr: I64
    indices: I32
    chances: U32
    """Like `recovery`, out of CERTAIN."""
    recovery: int
    steps: int
    size: int
    """A run ends with the step in which it has infected this many."""
    seed: Bits


class Starts(NamedTuple):
    """Run r starts from the distinct nodes in row `r % rows`. Runs may have negative numbers."""

    indptr: I64
    nodes: I32


class Runs(NamedTuple):
    sizes: I64
    steps: I64
    cuts: I64
    """If not empty, the arcs from infected to healthy nodes at the end."""
    watched: I32
    """If not empty, each node's column in `times`, or -1."""
    times: I32Table
    """The step at which each watched node was infected, or -1."""


def contagion(
    rows: Adjacency, recovery: float, steps: int | None, size: int | None, seed: np.uint64
) -> Contagion:
    """The weights of `rows` are the probabilities."""
    chances = rows.engine.xp.rint(rows.weights * CERTAIN).astype(np.uint32)  # type: ignore[operator]
    limits = (NO_LIMIT if limit is None else min(limit, NO_LIMIT) for limit in (steps, size))
    return Contagion(rows.indptr, rows.indices, chances, int(np.ceil(recovery * CERTAIN)), *limits, seed)  # type: ignore[call-arg]


def same_start(engine: Engine, nodes: Array) -> Starts:
    return Starts(engine.asarray([0, len(nodes)], np.int64), engine.asarray(nodes, np.int32))


def run_all(
    engine: Engine,
    model: Contagion,
    starts: Starts,
    runs: range,
    *,
    watched: Array | None = None,
    cuts: bool = False,
) -> tuple[Runs, Array, Array]:
    """The runs; how many of them infected each node; and the infections in each step, the last taking the rest."""
    xp, nodes, count = engine.xp, len(model.indptr) - 1, len(runs)
    columns = xp.full(nodes * (watched is not None), -1, np.int32)
    if watched is not None:
        columns[watched] = xp.arange(len(watched), dtype=np.int32)
    times = xp.full((count, 0 if watched is None else len(watched)), -1, np.int32)
    result = Runs(
        xp.empty(count, np.int64), xp.empty(count, np.int64), xp.empty(count * cuts, np.int64), columns, times
    )
    reached, curve = (
        engine.tallies(nodes, np.int64),
        engine.tallies(min(model.steps, _LONGEST_CURVE) + 1, np.int64),
    )
    scratch = (engine.scratch(nodes, np.int32, workers=count) for _ in range(2))
    work = count * (len(model.indices) + 1)
    engine.launch(_spread, count, runs.start, model, starts, *scratch, result, reached, curve, work=work)
    return result, reached.sum(axis=0), curve.sum(axis=0)


@inline
def _attack(
    model: Contagion, node: int, key: Bits, stamp: int, stamps: I32, queue: I32, tail: int
) -> tuple[int, bool]:
    """One step of one node. Returns the queue's new end, and whether the node stays a danger to any other."""
    last, targets, lasts = model.indptr[node + 1], 0, model.recovery < CERTAIN
    for arcs in range(model.indptr[node], last, LANES):
        arc, wins = arcs + lane(), False
        if LANES == 1 or arc < last:
            wins = i64(random_bits(key, arc) >> u64(33)) < i64(model.chances[arc])
            if lasts:
                is_open = i64(stamps[model.indices[arc]] == 0) & i64(model.chances[arc] > 0)
                wins, targets = (i64(wins) & is_open) == 1, targets | is_open
            elif wins:
                wins = stamps[model.indices[arc]] == 0
        votes = lane_votes(wins)
        if wins:
            queue[tail + popcount(votes & u64((1 << lane()) - 1))] = model.indices[arc]
            stamps[model.indices[arc]] = stamp
        tail += popcount(votes)
    if lasts:
        targets = lane_max(targets)
    lane_sync()
    return tail, targets == 1 and i64(random_bits(~key, node) >> u64(33)) >= model.recovery


@inline
def _count_cut(model: Contagion, stamps: I32, queue: I32, tail: int) -> int:
    cut = 0
    for place in range(lane(), tail, LANES):
        for arc in range(model.indptr[queue[place]], model.indptr[i64(queue[place]) + 1]):
            cut += i64(stamps[model.indices[arc]] == 0)
    return lane_sum(cut)


@kernel(lanes=WARP)
def _spread(
    item: int,
    first_run: int,
    model: Contagion,
    starts: Starts,
    stamps: Private[I32],
    queue: Private[I32],
    runs: Runs,
    reached: Tally[I64],
    curve: Tally[I64],
) -> None:
    """A stamp is the step of infection plus one. The queue holds the spent nodes, then from `head` on the others."""
    row, seed = (first_run + item) % (len(starts.indptr) - 1), random_bits(model.seed, first_run + item)
    head, tail, step = 0, starts.indptr[row + 1] - starts.indptr[row], 0
    for place in range(lane(), tail, LANES):
        queue[place] = starts.nodes[starts.indptr[row] + place]
        stamps[queue[place]] = 1
    lane_sync()
    while head < tail and step < model.steps and tail < model.size:
        step += 1
        key, end = random_bits(seed, step), tail
        for place in range(head, end):
            node = i64(queue[place])
            tail, stays = _attack(model, node, key, step + 1, stamps, queue, tail)
            if not stays:
                if lane() == 0 and place > head:
                    queue[place] = queue[head]
                    queue[head] = node
                head += 1
        lane_sync()
    if len(runs.cuts) > 0:
        cut = _count_cut(model, stamps, queue, tail)
        if lane() == 0:
            runs.cuts[item] = cut
    last_step = 0
    for place in range(lane(), tail, LANES):
        node = i64(queue[place])
        time = i64(stamps[node]) - 1
        stamps[node], last_step = 0, max(last_step, time)
        tally(reached, node, 1)
        tally(curve, min(time, len(curve) - 1), 1)
        if len(runs.watched) > 0 and runs.watched[node] >= 0:
            runs.times[item, runs.watched[node]] = time
    last_step = lane_max(last_step)
    if lane() == 0:
        runs.steps[item] = last_step
        runs.sizes[item] = tail
