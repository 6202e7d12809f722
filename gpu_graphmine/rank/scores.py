"""PageRank results, and choosing the highest of many rows of scores."""

import math

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.graph import Labels, NodeValues


class Scores(NodeValues):
    """`NodeValues` whose L1 distance from the exact scores of the same nodes is at most `error_bound`."""

    def __init__(self, labels: Labels, array: Array, device: str, error_bound: float) -> None:
        super().__init__(labels, array, device)
        self.error_bound = float(error_bound)


def highest(engine: Engine, scores: Array, k: int) -> tuple[Array, Array]:
    """The positions and values of each row's `k` highest entries, in falling order; ties go by position.

    Those entries lie in the k stretches with the highest maxima, so one pass leaves little to sort.
    """
    xp, (rows, count) = engine.xp, scores.shape
    k = min(k, count)
    length = math.isqrt(count // k)
    whole = count // length
    maxima = scores[:, : whole * length].reshape(rows, whole, length).max(axis=2)
    stretches = xp.sort(xp.argsort(-maxima, axis=1, kind="stable")[:, :k], axis=1)
    positions = (stretches[:, :, None] * length + xp.arange(length)).reshape(rows, -1)
    rest = xp.broadcast_to(xp.arange(whole * length, count, dtype=np.int64), (rows, count - whole * length))
    positions = xp.concatenate([positions, rest], axis=1)
    values = xp.take_along_axis(scores, positions, axis=1)
    best = xp.argsort(-values, axis=1, kind="stable")[:, :k]
    return xp.take_along_axis(positions, best, axis=1), xp.take_along_axis(values, best, axis=1)
