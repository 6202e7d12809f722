"""The default method: collapse twins, merge in rounds under a falling threshold, then refine by moves.

Every step reads a frozen quotient and decides with integers, so the result is the same on any device.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import seed_bits
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.progress import report_progress
from gpu_graphmine.summary.contraction import contract, regroup
from gpu_graphmine.summary.merge_scoring import choose_merges
from gpu_graphmine.summary.move_scoring import choose_moves
from gpu_graphmine.summary.quotient import Quotient, singletons
from gpu_graphmine.summary.twins import collapse_twins

_HIGHEST_THRESHOLD, _LOWEST_THRESHOLD = 0.45, 0.03
# A round at most halves a crowd of similar nodes, and a lower threshold would let strangers into it. So a
# round is repeated while it removes this share of the summary, which also bounds the work of the repeats.
_WORTH_REPEATING = 0.03
_MOST_REPEATS = 8
_THRESHOLDS_PER_CYCLE = 3
_SWEEPS_PER_CYCLE = 2


class Step(NamedTuple):
    number: int
    threshold: float
    sweeps: int


def falling_thresholds(rounds: int) -> list[float]:
    # Rounded, because the last bit of a power may differ between machines.
    return np.geomspace(_HIGHEST_THRESHOLD, _LOWEST_THRESHOLD, rounds).round(4).tolist()


def merge_and_refine(rows: Adjacency, thresholds: Sequence[float], seed: int) -> tuple[Array, Quotient]:
    """The int32 supernode of each node, and their quotient."""
    engine = rows.engine
    classes, parts = collapse_twins(engine, singletons(rows), seed_bits(seed, "twins"))
    graph, homes = parts, engine.xp.arange(len(parts.sizes), dtype=np.int32)
    steps = steps_for(thresholds)
    for number, step in enumerate(steps):
        report_progress("Summarizing", number, len(steps))
        graph, homes = take_step(engine, graph, parts, homes, step, seed)
    return homes[classes], graph


def steps_for(thresholds: Sequence[float]) -> list[Step]:
    """A cycle of refinement is one round that takes any saving, and then some sweeps."""
    cycles = -(-len(thresholds) // _THRESHOLDS_PER_CYCLE)
    plan = [*((threshold, 0) for threshold in thresholds), *[(0.0, _SWEEPS_PER_CYCLE)] * cycles]
    return [Step(number, *step) for number, step in enumerate(plan)]


def take_step(
    engine: Engine, graph: Quotient, parts: Quotient, homes: Array, step: Step, seed: int
) -> tuple[Quotient, Array]:
    """`graph` groups `parts` as `homes` says. Returns the next graph and homes."""
    for repeat in range(_MOST_REPEATS):
        cost = int(graph.costs.sum())
        leaders = choose_merges(engine, graph, step.threshold, seed_bits(seed, "merge", step.number, repeat))
        graph, homes = contract(engine, graph, leaders), leaders[homes]
        del leaders  # or it would add to the peak of the next round
        if cost - int(graph.costs.sum()) <= _WORTH_REPEATING * cost:
            break
    for sweep in range(step.sweeps):
        new_homes = choose_moves(engine, graph, parts, homes, seed_bits(seed, "move", step.number, sweep))
        graph, homes = regroup(engine, graph, parts, homes, new_homes), new_homes
    return graph, homes
