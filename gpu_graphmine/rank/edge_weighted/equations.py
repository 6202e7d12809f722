"""The small system B(w) c = b whose solution c gives the scores' coefficients in a basis U.

With M(w) = I - alpha P(w), Bubnov-Galerkin projects M U c = v onto the basis. DEIM keeps a few of its rows and
solves those by least squares, which also works where P is not linear in w.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array


@dataclass(frozen=True)
class LinearEquations:
    """B(w) is the sum of `w[s] * parts[s]`, as the weights sum to 1."""

    right_side: Array
    parts: Array

    def matrix(self, weights: Array) -> Array:
        return (weights @ self.parts.reshape(len(weights), -1)).reshape(self.parts.shape[1:])

    def slopes(self, weights: Array, left: Array, right: Array) -> Array:
        """The derivatives of `left' B(w) right` by each weight, up to a constant that they share."""
        return (self.parts.reshape(-1, len(right)) @ right).reshape(len(weights), -1) @ left


@dataclass(frozen=True)
class ScaledEquations:
    """B(w) is `fixed` less what the arcs into the chosen rows bring from their sources.

    Only those sources have a row in `basis` and in `outflows`, and `sources` numbers them so.
    """

    right_side: Array
    fixed: Array
    indptr: Array
    sources: Array
    types: Array
    shares: Array
    outflows: Array
    basis: Array

    def matrix(self, weights: Array) -> Array:
        from scipy.sparse import csr_array

        chances = weights[self.types] * self.shares / (self.outflows @ weights)[self.sources]
        shape = (len(self.fixed), len(self.basis))
        return (
            self.fixed
            - csr_array((chances.astype(self.basis.dtype), self.sources, self.indptr), shape) @ self.basis
        )

    def slopes(self, weights: Array, left: Array, right: Array) -> Array:
        spread = self.outflows @ weights
        sent = self.basis @ right.astype(self.basis.dtype) / spread
        flows = np.repeat(left, np.diff(self.indptr)) * self.shares * sent[self.sources]
        by_source = np.bincount(self.sources, flows * weights[self.types], len(spread))
        return (by_source / spread) @ self.outflows - np.bincount(self.types, flows, len(weights))


Equations = LinearEquations | ScaledEquations


class Solution:
    """The coefficients for some weights, and the factors that make their derivatives cheap."""

    def __init__(self, equations: Equations, weights: Array) -> None:
        from scipy.linalg import lapack  # its checked wrappers would take longer than the work

        self._equations, self._weights, self._lapack = equations, weights, lapack
        self._matrix = matrix = equations.matrix(weights)
        self._is_square = matrix.shape[0] == matrix.shape[1]
        # The rows were chosen to be far from dependent, so the normal equations are safe.
        square = matrix if self._is_square else matrix.T @ matrix
        self._factors: Any = lapack.dgetrf(square.T)[:2]
        right_side = equations.right_side if self._is_square else equations.right_side @ matrix
        self.coefficients: Array = lapack.dgetrs(*self._factors, right_side, trans=1)[0]

    def gradient(self, by_coefficients: Array) -> Array:
        """The chain rule from the coefficients back to the weights, by one adjoint solve."""
        equations, weights, coefficients = self._equations, self._weights, self.coefficients
        adjoint = self._lapack.dgetrs(*self._factors, by_coefficients)[0]
        if self._is_square:
            return -equations.slopes(weights, adjoint, coefficients)
        residual = self._matrix @ coefficients - equations.right_side
        through_rows = equations.slopes(weights, self._matrix @ adjoint, coefficients)
        return -through_rows - equations.slopes(weights, residual, adjoint)
