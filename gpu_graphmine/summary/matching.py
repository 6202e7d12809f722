"""Picks proposals that share no supernode, the best first.

In each pass every open proposal competes for both of its supernodes, and one that wins both is chosen. Run to
the end, that is the greedy matching. A few passes settle nearly all, and the rest can wait for a later round.
"""

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    I8,
    I32,
    I64,
    atomic_max,
    i64,
    inline,
    kernel,
    relaxed_load,
    relaxed_store,
)
from gpu_graphmine.summary.quotient import LOW_HALF

SCORE_BITS = 24
_PASSES = 4
_OPEN, _CHOSEN, _BEATEN = 0, 1, 2
_TAKEN = (1 << 63) - 1
# Odd, so no two proposals tie. Breaking ties in plain order would let a chain settle only one link a pass.
_SHUFFLE = 0x61C88647


def match(engine: Engine, supernodes: int, ones: Array, others: Array, scores: Array) -> Array:
    """The positions of the chosen proposals. All three arrays are int32, and scores fit SCORE_BITS."""
    xp, count = engine.xp, len(scores)
    states, best = xp.zeros(count, np.int8), xp.zeros(supernodes, np.int64)
    for iteration in range(1, _PASSES + 1):
        for step in (_propose_match, _accept_match):
            engine.launch(step, count, ones, others, scores, iteration, states, best)
    return xp.flatnonzero(states == _CHOSEN)


@inline
def _get_priority(item: int, scores: I32, iteration: int) -> int:
    """Any priority exceeds those of earlier passes, so `best` needs no clearing."""
    return (((iteration << SCORE_BITS) | i64(scores[item])) << 32) | ((item * _SHUFFLE) & LOW_HALF)


@kernel
def _propose_match(
    item: int, ones: I32, others: I32, scores: I32, iteration: int, states: I8, best: I64
) -> None:
    if states[item] == _OPEN:
        if relaxed_load(best, ones[item]) == _TAKEN or relaxed_load(best, others[item]) == _TAKEN:
            states[item] = _BEATEN
        else:
            atomic_max(best, ones[item], _get_priority(item, scores, iteration))
            atomic_max(best, others[item], _get_priority(item, scores, iteration))


@kernel
def _accept_match(
    item: int, ones: I32, others: I32, scores: I32, iteration: int, states: I8, best: I64
) -> None:
    priority = _get_priority(item, scores, iteration)
    if (
        states[item] == _OPEN
        and relaxed_load(best, ones[item]) == priority
        and relaxed_load(best, others[item]) == priority
    ):
        states[item] = _CHOSEN
        relaxed_store(best, ones[item], _TAKEN)
        relaxed_store(best, others[item], _TAKEN)
