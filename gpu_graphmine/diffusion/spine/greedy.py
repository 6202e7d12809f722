"""SPINE's two phases. The likelihood is a sum over nodes of terms in their own arcs, so each node orders its own.

Phase 1 takes arcs until every activation has a cause, and phase 2 adds the arc of largest gain. Gains only
fall as arcs are added, so merging the nodes' orders by gain is the greedy order of the whole graph.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.diffusion.spine.evidence import Evidence, failure_terms
from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    F64,
    I64,
    LANES,
    WARP,
    f64,
    i64,
    inline,
    kernel,
    lane,
    lane_max,
    lane_min,
    lane_sum,
    lane_sync,
    log,
)

_UNKNOWN, _TAKEN, _NOBODY = 1e300, -1e300, 2**62


class _State(NamedTuple):
    chances: F64
    penalties: F64
    priorities: F64
    """If not empty, phase 2 follows these instead of the gains."""
    explained: F64
    bounds: F64
    """What an arc was last worth to the phase at hand, which it can no longer exceed."""
    turns: I64
    """An arc's turn at its node; those of phase 1 are less 2**32."""
    gains: F64
    keys: F64
    """What the arc was worth when it was taken, and no more than the one before."""


def greedy_order(
    engine: Engine, evidence: Evidence, chances: Array, priorities: Array | None
) -> tuple[Array, Array, int]:
    """Host arrays of the arcs in order and of the log-likelihood after each, and the length of phase 1."""
    xp, arcs = engine.xp, len(chances)
    fixed = xp.empty(0) if priorities is None else priorities
    blank = (
        xp.zeros(evidence.num_acts),
        xp.empty(arcs),
        xp.empty(arcs, np.int64),
        xp.empty(arcs),
        xp.empty(arcs),
    )
    state = _State(chances, failure_terms(engine, evidence, chances), fixed, *blank)
    engine.launch(_order_arcs, len(evidence.node_arcs) - 1, evidence, state, work=16 * len(evidence.act_arcs))
    turns, gains, keys = map(engine.to_host, state[-3:])
    order = np.lexsort((turns, -keys, turns >= 0))
    return order, np.cumsum(gains[order]), int((turns < 0).sum())


@inline
def _worth(evidence: Evidence, state: _State, arc: int, covering: bool) -> float:
    """The gain in log-likelihood; or for `covering` the activations explained, and a little for a likelier arc."""
    total, chance = 0.0, state.chances[arc]
    for pair in range(evidence.arc_indptr[arc] + lane(), evidence.arc_indptr[arc + 1], LANES):
        before = state.explained[evidence.arc_acts[pair]]
        if covering:
            total += f64(before == 0.0)
        else:
            total += log(before + chance * (1.0 - before)) - (log(before) if before > 0.0 else 0.0)
    total = lane_sum(total)
    return total + (chance / 2.0 if covering else state.penalties[arc])


@inline
def _highest(bounds: F64, first: int, last: int) -> int:
    most, best = _TAKEN, _NOBODY
    for arc in range(first + lane(), last, LANES):
        if bounds[arc] > most:
            most, best = bounds[arc], arc
    overall = lane_max(most)
    return lane_min(best if most == overall else _NOBODY)


@inline
def _next_arc(evidence: Evidence, state: _State, first: int, last: int, covering: bool) -> int:
    """Bring the highest bound up to date until it stays the highest."""
    arc, fresh = _highest(state.bounds, first, last), -1
    while arc != fresh and (covering or len(state.priorities) == 0):
        gain = _worth(evidence, state, arc, covering)
        if lane() == 0:
            state.bounds[arc] = gain
        lane_sync()
        fresh = arc
        arc = _highest(state.bounds, first, last)
    return arc


@inline
def _open_phase(evidence: Evidence, state: _State, first: int, last: int, covering: bool) -> None:
    for arc in range(first, last):
        worth = _TAKEN
        if covering or state.bounds[arc] != _TAKEN:
            worth = _worth(evidence, state, arc, covering)
            if not covering and len(state.priorities) > 0:
                worth = state.priorities[arc]
        lane_sync()
        if lane() == 0:
            state.bounds[arc] = worth
    lane_sync()


@kernel(lanes=WARP)
def _order_arcs(node: int, evidence: Evidence, state: _State) -> None:
    first, last = evidence.node_arcs[node], evidence.node_arcs[node + 1]
    covering, key, turn = True, _UNKNOWN, 0
    _open_phase(evidence, state, first, last, covering)
    while turn < last - first:
        arc = _next_arc(evidence, state, first, last, covering)
        worth = state.bounds[arc]
        if covering and worth < 1.0:
            covering, key = False, _UNKNOWN
            _open_phase(evidence, state, first, last, covering)
        else:
            key = min(key, worth)
            gain = _worth(evidence, state, arc, False)
            if lane() == 0:
                state.gains[arc] = gain
                state.bounds[arc], state.keys[arc], state.turns[arc] = (
                    _TAKEN,
                    key,
                    turn - (i64(covering) << 32),
                )
            for pair in range(evidence.arc_indptr[arc] + lane(), evidence.arc_indptr[arc + 1], LANES):
                act = evidence.arc_acts[pair]
                state.explained[act] += state.chances[arc] * (1.0 - state.explained[act])
            turn += 1
            lane_sync()
