"""One cascade as a sum of one-hop subcascades, each of which follows its user's Weibull curve."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine
from gpu_graphmine.engine.intrinsics import F64, LANES, WARP, exp, kernel, lane, lane_sum, log
from gpu_graphmine.primitives.arrays import offsets_from_counts

_LARGEST_EXPONENT = 50.0


class Subcascades(NamedTuple):
    starts: F64
    log_scales: F64
    shapes: F64
    floor: float
    """The least share that counts as done, which keeps a very recent post from promising the world."""

    def at(self, rows: Array) -> "Subcascades":
        return Subcascades(self.starts[rows], self.log_scales[rows], self.shapes[rows], self.floor)

    def done_by(self, times: Array) -> Array:
        with np.errstate(divide="ignore"):
            exponents = self.shapes * (np.log(np.maximum(times - self.starts, 0)) - self.log_scales)
        return np.maximum(-np.expm1(-np.exp(np.minimum(exponents, _LARGEST_EXPONENT))), self.floor)

    def when_done(self, shares: Array) -> Array:
        return self.starts + np.exp(
            np.minimum(self.log_scales + np.log(-np.log1p(-shares)) / self.shapes, 700)
        )


def expected_reposts(engine: Engine, parts: Subcascades, totals: Array, times: Array) -> Array:
    """At each time, given each subcascade's final size."""
    sums, arrays = engine.xp.empty(len(times)), map(engine.asarray, (*parts[:3], totals, times))
    engine.launch(_add_up, len(times), *arrays, parts.floor, sums, work=16 * len(times) * len(totals))
    return engine.to_host(sums)


def sampled_sizes(
    parts: Subcascades, parents: Array, times: Array, now: float, epsilon: float
) -> tuple[Array, Array]:
    """NEWER's sampling model: the time of each update, and the final size as estimated from then on.

    A subcascade is looked at again when it gets a repost, and when the share done has grown by the factor
    1 + epsilon. So each estimate is above the basic model's by at most that factor.
    """
    order = np.lexsort((times, parents))
    parents, times, engine = parents[order], times[order], cpu_engine()
    own, is_last = parts.at(parents), np.append(np.diff(parents) > 0, True)[: len(parents)]
    reposts = np.arange(1, len(parents) + 1) - np.searchsorted(parents, parents)
    shares, until = own.done_by(times), np.where(is_last, now, np.roll(times, -1))
    rises = np.log(np.minimum(own.done_by(until), 1 - 1e-12) / shares) / np.log1p(epsilon)
    counts = 1 + np.maximum(rises, 0).astype(np.int64)
    owners = np.repeat(np.arange(len(parents)), counts)
    steps = np.arange(len(owners)) - offsets_from_counts(engine, counts)[owners]
    stale, moments = shares[owners] * (1 + epsilon) ** steps, times[owners]
    later = owners[steps > 0]
    moments[steps > 0] = np.clip(own.at(later).when_done(stale[steps > 0]), times[later], until[later])
    terms = reposts[owners] / stale
    changes = terms - np.roll(terms, 1) * ((steps > 0) | (reposts[owners] > 1))
    order = engine.order(moments)
    return moments[order], 1 + np.cumsum(changes[order])


@kernel(lanes=WARP)
def _add_up(
    item: int, starts: F64, log_scales: F64, shapes: F64, totals: F64, times: F64, floor: float, sums: F64
) -> None:
    total = 0.0
    for part in range(lane(), len(starts), LANES):
        exponent = shapes[part] * (log(max(times[item] - starts[part], 1e-300)) - log_scales[part])
        total += totals[part] * max(1.0 - exp(-exp(min(exponent, _LARGEST_EXPONENT))), floor)
    total = lane_sum(total)
    if lane() == 0:
        sums[item] = total
