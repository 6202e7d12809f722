"""The running sums behind a global estimate and its error bar, in a few kilobytes.

An estimate is `SET + trust x STREAM`. The SET part counts triangles wholly inside the sample, so repeats
cannot touch it. The STREAM part counts closed wedges, less their expectation; see `hashed`.

Each sighting is a product over two or three sampled edges. By inclusion and exclusion, the variance is
estimated by the squared sums of sightings per edge, minus those per pair of edges, plus those per triple,
each scaled by (1 - probability) to the power of its number of edges. A signed sketch gives each sum of squares.
"""

import math
from statistics import NormalDist

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import GOLDEN
from gpu_graphmine.engine.intrinsics import F64, Bits, f64, i64, inline, tally, u64

SET, STREAM = 0, 1
SINGLES, PAIRS, TRIPLES, TOTALS = 0, 2, 4, 6
"""Rows of the sums. Add SET or STREAM to each."""
MULTIPLICITIES, NET_INSERTIONS = 8, 9
_WIDTH_BITS = 9
WIDTH = 1 << _WIDTH_BITS
_ROWS = 10
ROW_BYTES = 8 * _ROWS * WIDTH


@inline
def add_total(sums: F64, row: int, change: int, amount: float) -> None:
    """Totals are spread over a row, because GPU threads would queue for a single cell."""
    tally(sums, row * WIDTH + (change & (WIDTH - 1)), amount)


@inline
def add_signed(sums: F64, row: int, key: Bits, amount: float) -> None:
    bits = i64((key * GOLDEN) >> u64(63 - _WIDTH_BITS))
    tally(sums, row * WIDTH + (bits >> 1), amount * f64(2 * (bits & 1) - 1))


class Sums:
    def __init__(self, engine: Engine, copies: int | None, saved: Array | None = None) -> None:
        self._engine = engine
        self.tallies = engine.tallies(_ROWS * WIDTH, np.float64, copies=copies)
        if saved is not None:
            self.tallies[0] = engine.asarray(saved).reshape(-1)

    def rows(self) -> Array:
        return self._engine.to_host(self.tallies.sum(axis=0)).reshape(_ROWS, WIDTH)

    def total(self, trust: float) -> float:
        rows = self.rows()
        return float(rows[TOTALS + SET].sum() + trust * rows[TOTALS + STREAM].sum())

    def set_exact_total(self, count: int) -> None:
        totals = self.tallies[:, (TOTALS + SET) * WIDTH : (TOTALS + SET + 1) * WIDTH]
        totals[:] = 0
        totals[0, 0] = count

    def variance(self, trust: float, doubt: float = 1.0) -> float:
        """`doubt` is the part of (1 - probability) that was not applied as the sightings were added."""
        rows = self.rows()
        singles, pairs, triples = (
            doubt**edges * float(np.square(rows[row + SET] + trust * rows[row + STREAM]).sum())
            for edges, row in enumerate((SINGLES, PAIRS, TRIPLES), start=1)
        )
        # The singles count a triangle at most three times, which bounds what noise in the rest can remove.
        return max(singles - pairs + triples, singles / 3)


def score_interval(estimate: float, variance: float, sighting: float, level: float) -> tuple[float, float]:
    """A normal interval, widened as for a Poisson count so that it stays honest with few or no sightings.

    `sighting` is the most that one more sighting would add to the estimate beyond itself. That raises the upper
    end. The lower end rises only as far as the variance shows the estimate to be made of such sightings.
    """
    z = NormalDist().inv_cdf((1 + level) / 2)

    def end(side: int, step: float) -> float:
        shift = z * z * step / 2
        return max(estimate, 0.0) + shift + side * math.sqrt(z * z * variance + shift * shift)

    seen = min(sighting, variance / max(estimate, 1.0))
    return min(estimate, max(end(-1, seen), 0.0)), end(1, sighting)
