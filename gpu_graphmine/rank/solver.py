"""Solves a walk's system to a guaranteed L1 error.

The bound needs no pass of its own. Take any x and strength c with residual r = c v - (I - alpha P) x, and let c'
be the score that a step from x loses. One step of the whole walk, which sends c' back to v, moves x by
r + (c' - c) v, and that step shrinks errors by alpha, so

    |x / sum(x) - exact| <= (|r| + |c' - c|) / ((1 - alpha) sum(x)).

In a sweep each row reads, of each neighbour, the value from before or after that neighbour's one update. So
whatever the threads' order, |r| <= (alpha w + w - 1) * change, where w is the largest relaxation factor.

Taking c' as the next sweep's strength removes the error in the total score, the slowest on most graphs.
"""

import math
import sys
from collections.abc import Sequence

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.progress import report_progress
from gpu_graphmine.rank.checks import Seeds, least_tol
from gpu_graphmine.rank.iterate import Iterate, System
from gpu_graphmine.rank.relaxation import RelaxationSchedule
from gpu_graphmine.rank.sweeps import CHANGE, RESTARTED, TOTAL

# A tile is active if its change per arc is this fraction of the mean or more. Sweeping only the active tiles pays
# when they are a small part of the work and nearly all of the change.
_ACTIVE_CHANGE, _MAX_ACTIVE_WORK, _MAX_INACTIVE_CHANGE = 0.3, 0.5, 0.1
_MIN_TILES_FOR_SELECTION = 128
_MAX_ACTIVE_SWEEPS = 12
_NEGLIGIBLE_ALPHA = 1e-20
_FLOAT32_NOISE = 3e-7  # a change that float32 sweeps may fail to reduce
_MAX_TOTAL = 1e6  # a total score beyond this, or below its inverse, shows that over-relaxation has diverged
_LAST_SWEEP_RATIO = 3.0  # from this multiple of the target, one more sweep may reach it
_MIN_CHEBYSHEV_RATIO = 30.0
_MAX_CHEBYSHEV_PHASES = 3
_FIRST_SWEEP_COUNT, _MAX_SWEEP_COUNT = 4, 64


def solve(
    system: System, seed_sets: Sequence[Seeds | None], tol: float, task: str = ""
) -> tuple[Array, Array]:
    """A row of scores for each seed set, and the host array of their L1 error bounds."""
    alpha = system.alpha
    if alpha < _NEGLIGIBLE_ALPHA:
        return Iterate(system, seed_sets, is_float32=False).compute_scores(), np.full(
            len(seed_sets), 2 * alpha
        )
    rounding = least_tol(alpha) / 2
    solver = _Solver(system, seed_sets, max(tol - rounding, rounding))
    advance = solver.sweep_in_order if system.layout.engine.runs_in_order else solver.sweep_concurrently
    while not solver.is_finished:
        advance()
        if task:
            report_progress(task, max(0.0, -math.log(solver.max_bound)), -math.log(min(solver.target, 0.5)))
    return solver.iterate.compute_scores(), solver.bounds + rounding


class _Solver:
    def __init__(self, system: System, seed_sets: Sequence[Seeds | None], target: float) -> None:
        self.target, self.is_finished = target, False
        self._system, self._seed_sets, self._alpha = system, seed_sets, system.alpha
        self._chebyshev_phases = _MAX_CHEBYSHEV_PHASES if system.symmetric else 0
        self._sweep_count, self._total_sweeps = _FIRST_SWEEP_COUNT, 0
        self._follows_restarts = True
        self._start(may_over_relax=system.layout.engine.runs_in_order)

    def _start(self, may_over_relax: bool) -> None:
        # On a CPU, float32 gains too little for one vector to repay the conversion.
        is_float32 = len(self._seed_sets) > 1 or not self._system.layout.engine.runs_in_order
        self.iterate = Iterate(self._system, self._seed_sets, is_float32)
        self.bounds, self.max_bound = np.full(len(self._seed_sets), math.inf), math.inf
        self._strengths = self.iterate.first_strengths
        self._schedule = RelaxationSchedule(self._alpha, may_over_relax)

    def _update_bounds(self, sums: Array, over_relaxation: float) -> None:
        change, total, restarted = sums
        alpha = self._alpha
        residual = (alpha + over_relaxation * (1 + alpha)) * change + abs(restarted - self._strengths)
        self.bounds = residual / ((1 - alpha) * total)
        self.max_bound = max(float(self.bounds.max()), sys.float_info.min)

    def _check_progress(self, sums: Array, is_near_target: bool) -> None:
        """Finish, or move to the next phase: float64 values, and after a stall a constant strength."""
        if self.iterate.is_float32:
            if (
                is_near_target
                or self._schedule.has_stalled
                or (sums[CHANGE] <= _FLOAT32_NOISE * sums[TOTAL]).all()
            ):
                self.iterate.widen()
                self._schedule.reset()
        elif self.max_bound <= self.target:
            self.is_finished = True
        elif self._schedule.has_stalled:
            # With a constant strength, sweeps converge at least at the rate alpha, so only rounding stalls them.
            self.is_finished, self._follows_restarts = not self._follows_restarts, False
            self._schedule.reset()

    def sweep_in_order(self) -> None:
        """One Gauss-Seidel sweep, over-relaxed where that pays, and then some over the active tiles."""
        iterate, schedule = self.iterate, self._schedule
        # Over-relaxation loosens the bound of its own sweep, and pays only in the sweeps after it.
        over_relaxation = (
            schedule.over_relaxation if self.max_bound > _LAST_SWEEP_RATIO * self.target else 0.0
        )
        [sums] = iterate.read_sums(iterate.sweep(self._strengths, over_relaxation))
        if schedule.has_over_relaxed and not _are_plausible(sums):
            self._start(may_over_relax=False)
            return
        self._update_bounds(sums, over_relaxation)
        self._check_progress(sums, self.max_bound <= _LAST_SWEEP_RATIO * self.target)
        if self.is_finished:
            return
        if active := _find_active_tiles(iterate):
            tolerance = self.target * (1 - self._alpha) * sums[TOTAL].min()
            sums = _sweep_active_tiles(iterate, *active, self._strengths, schedule.over_relaxation, tolerance)
        schedule.observe(self.max_bound, is_full_sweep=not active)
        if self._follows_restarts:
            self._strengths = sums[RESTARTED]

    def sweep_concurrently(self) -> None:
        """Enqueue the number of sweeps that the observed rate calls for, and read their sums once."""
        iterate, alpha = self.iterate, self._alpha
        enqueued = iterate.sweep(
            self._strengths, count=self._sweep_count, follows_restarts=self._follows_restarts
        )
        self._total_sweeps += self._sweep_count
        for sums in iterate.read_sums(enqueued):
            previous_bound = self.max_bound
            self._update_bounds(sums, 0.0)
            self._schedule.observe(self.max_bound, is_full_sweep=True)
            if self._follows_restarts:
                self._strengths = sums[RESTARTED]
        rate = min(max(self.max_bound / previous_bound, 1e-3), alpha)
        phase_target = (
            max(self.target, _FLOAT32_NOISE * alpha / (1 - alpha)) if iterate.is_float32 else self.target
        )
        log_reduction = math.log(phase_target) - math.log(self.max_bound)
        # Plain sweeps win on graphs that mix quickly, and only their rate shows which those are.
        if (
            self._chebyshev_phases
            and rate > _get_chebyshev_rate(alpha)
            and self.max_bound > _MIN_CHEBYSHEV_RATIO * phase_target
        ):
            _enqueue_chebyshev_steps(iterate, self._strengths, log_reduction)
            self._chebyshev_phases -= 1
            self._sweep_count = 2
            self._schedule.reset()
            return
        self._check_progress(sums, self.max_bound * rate <= self.target)
        # The last sweep of a solve is in float64.
        remaining = math.ceil(math.log(self.target / self.max_bound) / math.log(rate)) - int(
            iterate.is_float32
        )
        if iterate.is_float32:
            remaining = min(remaining, math.ceil(log_reduction / math.log(rate)))
        self._sweep_count = max(1, min(remaining, 2 * self._total_sweeps, _MAX_SWEEP_COUNT))


def _are_plausible(sums: Array) -> bool:
    """False for the sums of a sweep that has diverged, including NaN."""
    return bool(
        (sums[TOTAL] > 1 / _MAX_TOTAL).all() and (sums[RESTARTED] > 0).all() and (sums < _MAX_TOTAL).all()
    )


def _find_active_tiles(iterate: Iterate) -> tuple[Array, float] | None:
    """The few tiles that contain nearly all of the change, if there are such, and the change in the others."""
    layout = iterate.system.layout
    costs = layout.tile_costs
    if len(costs) < _MIN_TILES_FOR_SELECTION:
        return None
    changes = iterate.get_tile_changes()
    change, cost = changes.sum(), costs.sum()
    is_active = changes > costs * (_ACTIVE_CHANGE * change / cost)
    is_active[: layout.segment_tile_count] = (
        True  # a long row is updated only when all its segments are swept
    )
    active = iterate.engine.xp.flatnonzero(is_active)
    inactive_change = float(change - changes[active].sum())
    if costs[active].sum() < _MAX_ACTIVE_WORK * cost and inactive_change < _MAX_INACTIVE_CHANGE * change:
        return active, inactive_change
    return None


def _sweep_active_tiles(
    iterate: Iterate,
    tiles: Array,
    inactive_change: float,
    strengths: Array,
    over_relaxation: float,
    tolerance: float,
) -> Array:
    """Sweep until the active tiles change no more than the others. Returns the last sums."""
    for _ in range(_MAX_ACTIVE_SWEEPS):
        [sums] = iterate.read_sums(iterate.sweep(strengths, over_relaxation, tiles=tiles))
        if not sums[CHANGE].sum() - inactive_change >= max(inactive_change, tolerance / 4):
            break
    return sums


def _get_chebyshev_rate(alpha: float) -> float:
    return alpha / (1 + math.sqrt(1 - alpha**2))


def _enqueue_chebyshev_steps(iterate: Iterate, strengths: Array, log_reduction: float) -> None:
    """Reduce the error by `exp(log_reduction)`, in steps in which no row depends on another's update.

    It needs real eigenvalues, and then gains in a step what the power method does in 1 / sqrt((1 - alpha) / 2).
    """
    alpha, strengths = iterate.system.alpha, iterate.engine.asarray(strengths)
    older, factor = iterate.values.copy(), 1.0
    for step in range(math.ceil((log_reduction - math.log(2)) / math.log(_get_chebyshev_rate(alpha)))):
        newest, iterate.values = iterate.values, older
        iterate.sweep(strengths, factor - 1, known=newest)
        older, factor = newest, 1 / (1 - alpha**2 * (factor / 4 if step else 0.5))
