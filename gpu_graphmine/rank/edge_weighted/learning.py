"""Finds the weights under which the first node of each pair ranks above the second."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.rank.edge_weighted.basis import Basis
from gpu_graphmine.rank.edge_weighted.equations import Equations, Solution
from gpu_graphmine.rank.edge_weighted.weights import WeightRange

_MOST_STEPS = 500


class LearnedWeights(dict[Hashable, float]):
    """Weights by edge type, with the share of the pairs that were in order before and after, and the steps taken."""

    in_order_before: float
    in_order: float
    steps: int


class PairLoss:
    """The paper's squared hinge loss, with each pair's lead measured relative to its two scores.

    One margin then suits graphs of any size, and nodes of any rank.
    """

    def __init__(
        self,
        basis: Basis,
        equations: Equations,
        pairs: Array,
        start: Array,
        margin: float,
        regularization: float,
    ) -> None:
        self._equations, self._start, self._margin, self._regularization = (
            equations,
            start,
            margin,
            regularization,
        )
        higher, lower = (basis.vectors[basis.rows[nodes]].astype(np.float64) for nodes in pairs.T)
        # Two nodes that the walk hardly reaches have scores of mere noise, and must not decide anything.
        floor = 1e-3 * basis.sums / len(basis.nodes)
        self._differences_and_sizes = np.vstack([higher - lower, higher + lower + floor])

    def leads(self, weights: Array) -> Array:
        return self._leads(Solution(self._equations, weights / weights.sum()))[0]

    def _leads(self, solution: Solution) -> tuple[Array, Array]:
        differences, sizes = (self._differences_and_sizes @ solution.coefficients).reshape(2, -1)
        return differences / abs(sizes), sizes

    def __call__(self, unscaled: Array) -> tuple[float, Array]:
        """One learning step: the loss and its gradient."""
        total = unscaled.sum()
        if not total > 0:
            return np.inf, -np.ones(len(unscaled))
        weights = unscaled / total
        solution = Solution(self._equations, weights)
        leads, sizes = self._leads(solution)
        shortfalls, moved = np.maximum(self._margin - leads, 0), weights - self._start
        loss = shortfalls @ shortfalls / len(leads) + self._regularization * (moved @ moved)
        by_leads = shortfalls * (-2 / len(leads))
        by_rows = np.concatenate([by_leads / abs(sizes), -by_leads * leads / sizes])
        gradient = solution.gradient(by_rows @ self._differences_and_sizes) + 2 * self._regularization * moved
        return loss, (gradient - gradient @ weights) / total


def minimize_in(weight_range: WeightRange, loss: PairLoss, start: Array) -> tuple[Array, int]:
    """The best weights of the fitted range, where the model can be trusted, and the number of steps taken."""
    from scipy.optimize import minimize

    lowest, highest = weight_range.lowest, weight_range.highest
    first = np.clip(weight_range.largest_multiple(start), lowest, highest)
    unit = max(loss(first)[0], 1e-300)

    def relative_loss(fractions: Array) -> tuple[float, Any]:
        value, gradient = loss(fractions * highest)
        return value / unit, gradient * highest / unit

    bounds = np.column_stack([lowest / highest, np.ones(len(start))])
    options = {"maxfun": _MOST_STEPS, "ftol": 1e-12, "gtol": 1e-9}
    found = minimize(
        relative_loss, first / highest, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return found.x * highest / (found.x @ highest), int(found.nfev)
