"""A basis arranged so that the highest scores can be found without forming the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.rank.edge_weighted.reduction import ROWS_PER_CHUNK

_FIRST_LOOK = 2  # times the number of nodes asked for


@dataclass(frozen=True)
class Basis:
    """Row i of `vectors` belongs to `nodes[i]`, and `sums` has the sum of each column.

    By Cauchy and Schwarz, no coefficients c with |(c - centre) / radii| <= 1 give row i a score above
    `ceilings[i]`. Rows are in falling order of that, so the highest scores lie in a short leading stretch.
    """

    nodes: Array
    vectors: Array
    sums: Array
    ceilings: Array
    centre: Array
    radii: Array

    @classmethod
    def arrange(cls, vectors: Array, samples: Array) -> "Basis":
        """`samples` has a row of typical coefficients for each of some weights."""
        centre = samples.mean(axis=0)
        radii = np.sqrt(samples.std(axis=0) + 1e-12)  # the root spreads the slack evenly over both factors
        radii *= max(np.median(np.linalg.norm((samples - centre) / radii, axis=1)), 1e-6)
        chunks = np.split(vectors, range(ROWS_PER_CHUNK, len(vectors), ROWS_PER_CHUNK))
        ceilings = np.concatenate(
            [abs(chunk @ centre) + np.linalg.norm(chunk * radii, axis=1) for chunk in chunks]
        )
        nodes = np.argsort(-ceilings, kind="stable")
        return cls(
            nodes, vectors[nodes], vectors.sum(axis=0, dtype=np.float64), ceilings[nodes], centre, radii
        )

    @cached_property
    def rows(self) -> Array:
        """The row of each node."""
        rows = np.empty_like(self.nodes)
        rows[self.nodes] = np.arange(len(rows))
        return rows

    @cached_property
    def _rising_ceilings(self) -> Array:
        return self.ceilings[::-1].copy()

    def scores(self, coefficients: Array, nodes: Array | None = None) -> Array:
        """The scores of some nodes or all; with a row of coefficients for each of several queries, rows of them."""
        coefficients = coefficients.astype(self.vectors.dtype)
        if nodes is None:
            return np.maximum((coefficients @ self.vectors.T).take(self.rows, axis=-1), 0, dtype=np.float64)
        return np.maximum(coefficients @ self.vectors[self.rows[nodes]].T, 0, dtype=np.float64)

    def highest(self, coefficients: Array, k: int) -> tuple[Array, Array]:
        """The `k` nodes that `scores` would put first, and their scores."""
        k, offset = min(k, len(self.nodes)), (coefficients - self.centre) / self.radii
        stretch = max(1.0, (offset @ offset) ** 0.5) * (1 + 1e-4)  # the margin covers float32 rounding
        coefficients = coefficients.astype(self.vectors.dtype)
        scores = self.vectors[: _FIRST_LOOK * k] @ coefficients
        while True:
            cutoff = np.partition(scores, -k)[-k]
            rivals = len(self.nodes) - self._rising_ceilings.searchsorted(float(cutoff) / stretch)
            if rivals <= len(scores):
                break
            # The cutoff rises as more rows are seen, so it pays to look again before taking all of them.
            scores = np.concatenate(
                [scores, self.vectors[len(scores) : min(rivals, 8 * len(scores))] @ coefficients]
            )
        rows = (scores >= cutoff).nonzero()[0]
        rows = rows[np.lexsort((self.nodes[rows], -scores[rows]))[:k]]
        return self.nodes[rows], np.maximum(scores[rows], 0, dtype=np.float64)
