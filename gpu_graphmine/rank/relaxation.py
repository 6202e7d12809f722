"""Chooses the over-relaxation of sweeps from their rate of convergence, and detects a stall."""

import math

_MIN_RATE_TO_IMPROVE = 0.35  # over-relaxation would slow a faster convergence


class RelaxationSchedule:
    """`over_relaxation` is the relaxation factor less 1. It rises by Hageman and Young's estimate of the best.

    That theory covers undirected graphs swept by one thread, so whenever a few sweeps gain less than the power
    method would, its limit is halved.
    """

    def __init__(self, alpha: float, may_over_relax: bool) -> None:
        self.over_relaxation = 0.0
        self.has_over_relaxed = False
        self.has_stalled = False
        self._alpha = alpha
        self._limit = _get_optimum(alpha**2) if may_over_relax else 0.0
        self._bounds: list[float] = []
        self._full_sweep_count = 0

    def observe(self, bound: float, is_full_sweep: bool) -> None:
        self._bounds.append(bound)
        self._full_sweep_count = self._full_sweep_count + 1 if is_full_sweep else 0
        bounds, current = self._bounds, self.over_relaxation
        stall_iterations = math.ceil(2.5 / (1 - current)) if current else math.ceil(10 / (1 - self._alpha))
        if len(bounds) > stall_iterations:
            earlier = bounds[-1 - stall_iterations]
            self.has_stalled = not current and not bound < earlier
            if current and not bound < earlier * self._alpha**stall_iterations:
                self._limit = current / 2 if current > 0.05 else 0.0
                self._set_over_relaxation(self._limit)
                return
        if min(len(bounds), self._full_sweep_count) >= 2 / (1 - current / 2) - 0.5 and current < self._limit:
            rate = bound / bounds[-2]
            if max(current**0.75, _MIN_RATE_TO_IMPROVE) < rate < 1:
                gauss_seidel_rate = (rate + current) ** 2 / ((1 + current) ** 2 * rate)
                optimum = _get_optimum(min(gauss_seidel_rate, self._alpha**2))
                if optimum > current + 0.02:
                    self._set_over_relaxation(min(optimum, self._limit))

    def reset(self) -> None:
        self.has_stalled = False
        self._bounds.clear()

    def _set_over_relaxation(self, over_relaxation: float) -> None:
        self.over_relaxation = over_relaxation
        self.has_over_relaxed = True
        self._bounds.clear()


def _get_optimum(gauss_seidel_rate: float) -> float:
    return 2 / (1 + math.sqrt(1 - gauss_seidel_rate)) - 1
