"""One relaxation sweep over some tiles, for one vector, in one launch.

A row's value is what it sends along an arc of weight 1: its score divided by `mass`. A sweep pulls from `known`
and moves `values` towards what that gives, by a factor of `1 + over_relaxation * reciprocity`. With one array as
both it is a Gauss-Seidel sweep, whose loads race with its stores by design; with two it is a Chebyshev step.
"""

from typing import NamedTuple

from gpu_graphmine.engine.intrinsics import (
    F32,
    F64,
    I64,
    LANES,
    WARP,
    Array,
    F64Table,
    I64Table,
    Shared,
    atomic_add,
    f64,
    fabs,
    inline,
    kernel,
    lane,
    lane_sum,
    lane_sync,
    load_four,
    memory_fence,
    relaxed_load,
    relaxed_store,
    team_sum,
)
from gpu_graphmine.rank.tile_layout import END_ENTRY, END_ROW, FIRST_ENTRY, FIRST_ROW, GROUP, LONG_ROW, Arcs

CHANGE, TOTAL, RESTARTED = 0, 1, 2
"""The sums of a sweep: the distance to the fixed point, the scores, and the score that restarts in a step."""
SUM_COUNT = 3
SUM_COPIES = 8


class Nodes(NamedTuple):
    """For each row: its value per unit received, its score per value, the fraction of its score that restarts,
    and the fraction of its arcs that have a reverse arc. Over-relaxation helps only where score comes back.
    """

    gain: F64
    mass: F64
    restart_fraction: F64
    reciprocity: F32


class Sweep(NamedTuple):
    tiles: I64
    run_length: int
    """Tiles per item. CPU threads in adjacent tiles would contend for cache lines."""
    alpha: float
    over_relaxation: float
    strengths: F64
    """The restart strength of each vector."""
    follows_restarts: bool
    """Whether steps after the first take as strength the `RESTARTED` sum of the step before."""
    sums: F64Table
    """A CPU keeps a row for each tile. A GPU adds to one of `SUM_COPIES` rows for each step."""
    segment_sums: F64Table
    segment_arrivals: I64Table
    """With `segment_sums`, the progress of each long row and vector. Both are zero between sweeps."""


class Teleport(NamedTuple):
    """Row r restarts with `probabilities[r]`, or with `uniform_probability` if that array is empty."""

    probabilities: F64
    uniform_probability: float


@inline
def get_strength(sweep: Sweep, step: int, column: int) -> float:
    if step == 0 or not sweep.follows_restarts:
        return sweep.strengths[column]
    strength = 0.0
    for copy in range((step - 1) * SUM_COPIES, step * SUM_COPIES):
        strength += sweep.sums[copy, RESTARTED * len(sweep.strengths) + column]
    return strength


@inline
def publish_sum(sweep: Sweep, step: int, run: int, tile: int, index: int, value: float) -> None:
    if LANES == 1:
        sweep.sums[tile, index] = value
    else:
        atomic_add(sweep.sums, (step * SUM_COPIES + (run & (SUM_COPIES - 1)), index), value)


@inline
def add_segment(sweep: Sweep, arcs: Arcs, long_row: int, column: int, pulled: float) -> tuple[bool, float]:
    """Whether this segment is the last of its row to finish, and if so what all of them have pulled."""
    if arcs.segment_counts[long_row] == 1:
        return True, pulled
    atomic_add(sweep.segment_sums, (long_row, column), pulled)
    memory_fence()
    if atomic_add(sweep.segment_arrivals, (long_row, column), 1) + 1 < arcs.segment_counts[long_row]:
        return False, 0.0
    memory_fence()
    pulled = atomic_add(
        sweep.segment_sums, (long_row, column), 0.0
    )  # a plain load could hit a stale cache line
    relaxed_store(sweep.segment_sums, (long_row, column), 0.0)
    relaxed_store(sweep.segment_arrivals, (long_row, column), 0)
    return True, pulled


@inline
def _pull_unweighted_group(arcs: Arcs, known: Array, entry: int) -> float:
    a, b, c, d = load_four(arcs.sources, entry)
    return f64(
        (relaxed_load(known, a) + relaxed_load(known, b)) + (relaxed_load(known, c) + relaxed_load(known, d))
    )


@inline
def _pull_weighted_group(arcs: Arcs, known: Array, entry: int) -> float:
    a, b, c, d = load_four(arcs.sources, entry)
    weights = arcs.weights
    low = weights[entry] * f64(relaxed_load(known, a)) + weights[entry + 1] * f64(relaxed_load(known, b))
    high = weights[entry + 2] * f64(relaxed_load(known, c)) + weights[entry + 3] * f64(relaxed_load(known, d))
    return low + high


@inline
def _pull_range(arcs: Arcs, known: Array, entry: int, end: int) -> float:
    """The sum over every `LANES`-th group from `entry` on."""
    total = 0.0
    if len(arcs.weights) == 0:
        while entry < end:
            total += _pull_unweighted_group(arcs, known, entry)
            entry += GROUP * LANES
    else:
        while entry < end:
            total += _pull_weighted_group(arcs, known, entry)
            entry += GROUP * LANES
    return total


@inline
def _relax_row(
    sweep: Sweep, nodes: Nodes, teleport: Teleport, values: Array, row: int, strength: float, pulled: float
) -> tuple[float, float, float]:
    """Update one row, and return its terms of the three sums."""
    probability = (
        teleport.probabilities[row] if len(teleport.probabilities) > 0 else teleport.uniform_probability
    )
    value = f64(relaxed_load(values, row))
    gap = (strength * probability + sweep.alpha * pulled) * nodes.gain[row] - value
    value += gap * (1.0 + sweep.over_relaxation * f64(nodes.reciprocity[row]))
    relaxed_store(values, row, value)
    score = value * nodes.mass[row]
    return fabs(gap) * nodes.mass[row], score, score * nodes.restart_fraction[row]


@inline
def _sweep_rows(
    sweep: Sweep,
    arcs: Arcs,
    nodes: Nodes,
    teleport: Teleport,
    known: Array,
    values: Array,
    group_sums: F64,
    tile: int,
    strength: float,
) -> tuple[float, float, float]:
    """This lane's sums over a tile of complete rows.

    A warp first pulls all groups of the tile into `group_sums`, which is coalesced and balanced whatever the
    rows' lengths. Teams of lanes then add up a row each.
    """
    first_row, end_row = arcs.tiles[tile, FIRST_ROW], arcs.tiles[tile, END_ROW]
    first_entry, team_bits = arcs.tiles[tile, FIRST_ENTRY], 0
    if LANES > 1:
        lane_sync()
        for entry in range(first_entry + GROUP * lane(), arcs.tiles[tile, END_ENTRY], GROUP * LANES):
            group_sums[(entry - first_entry) >> 2] = _pull_range(arcs, known, entry, entry + 1)
        lane_sync()
        while (end_row - first_row) << (team_bits + 1) <= LANES:
            team_bits += 1
    team_width = 1 << team_bits
    change, total, restarted = 0.0, 0.0, 0.0
    for row in range(first_row + (lane() >> team_bits), end_row, LANES >> team_bits):
        start, end, pulled = arcs.starts[row], arcs.starts[row + 1], 0.0
        if LANES == 1:
            pulled = _pull_range(arcs, known, start, end)
        else:
            group = ((start - first_entry) >> 2) + (lane() & (team_width - 1))
            while group < (end - first_entry) >> 2:
                pulled += group_sums[group]
                group += team_width
            pulled = team_sum(pulled, team_width)
        if lane() & (team_width - 1) == 0:
            gap, score, restart = _relax_row(sweep, nodes, teleport, values, row, strength, pulled)
            change, total, restarted = change + gap, total + score, restarted + restart
    return change, total, restarted


@inline
def _sweep_segment(
    sweep: Sweep,
    arcs: Arcs,
    nodes: Nodes,
    teleport: Teleport,
    known: Array,
    values: Array,
    tile: int,
    strength: float,
) -> tuple[float, float, float]:
    pulled = _pull_range(
        arcs, known, arcs.tiles[tile, FIRST_ENTRY] + GROUP * lane(), arcs.tiles[tile, END_ENTRY]
    )
    pulled = lane_sum(pulled)
    if lane() == 0:
        is_last, pulled = add_segment(sweep, arcs, arcs.tiles[tile, LONG_ROW], 0, pulled)
        if is_last:
            return _relax_row(sweep, nodes, teleport, values, arcs.tiles[tile, FIRST_ROW], strength, pulled)
    return 0.0, 0.0, 0.0


@inline
def _sweep_run(
    run: int,
    sweep: Sweep,
    arcs: Arcs,
    nodes: Nodes,
    teleport: Teleport,
    known: Array,
    values: Array,
    group_sums: F64,
    step: int,
) -> None:
    strength, end = get_strength(sweep, step, 0), min((run + 1) * sweep.run_length, len(sweep.tiles))
    change, total, restarted = 0.0, 0.0, 0.0
    for position in range(run * sweep.run_length, end):
        tile, sums = sweep.tiles[position], (0.0, 0.0, 0.0)
        if arcs.tiles[tile, LONG_ROW] < 0:
            sums = _sweep_rows(sweep, arcs, nodes, teleport, known, values, group_sums, tile, strength)
        else:
            sums = _sweep_segment(sweep, arcs, nodes, teleport, known, values, tile, strength)
        change, total, restarted = change + sums[0], total + sums[1], restarted + sums[2]
        if LANES == 1 or position == end - 1:
            change = lane_sum(change)
            total = lane_sum(total)
            restarted = lane_sum(restarted)
            if lane() == 0:
                publish_sum(sweep, step, run, tile, CHANGE, change)
                publish_sum(sweep, step, run, tile, TOTAL, total)
                publish_sum(sweep, step, run, tile, RESTARTED, restarted)
            change, total, restarted = 0.0, 0.0, 0.0


@kernel(lanes=WARP)
def sweep_vector(
    run: int,
    sweep: Sweep,
    arcs: Arcs,
    nodes: Nodes,
    teleport: Teleport,
    known: F64,
    values: F64,
    group_sums: Shared[F64],
    step: int,
) -> None:
    _sweep_run(run, sweep, arcs, nodes, teleport, known, values, group_sums, step)


@kernel(lanes=WARP)
def sweep_vector_float32(
    run: int,
    sweep: Sweep,
    arcs: Arcs,
    nodes: Nodes,
    teleport: Teleport,
    known: F32,
    values: F32,
    group_sums: Shared[F64],
    step: int,
) -> None:
    """Twice as many values fit in each cache."""
    _sweep_run(run, sweep, arcs, nodes, teleport, known, values, group_sums, step)
