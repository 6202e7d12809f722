"""The four measures of a block's density."""

from typing import NamedTuple

from gpu_graphmine.engine.intrinsics import I64, exp, host_loop, inline, log

DENSITIES = ("ari", "geo", "susp", "surplus")
ARITHMETIC, _GEOMETRIC, _SUSPICIOUS = 0, 1, 2
NO_BLOCK = -1e300


class Measure(NamedTuple):
    kind: int
    mass: float
    volume: float
    """Of the whole tensor."""
    alpha: float
    least_size: int
    most_size: int
    """Bounds on a block's number of slices."""


@inline
def density_of(measure: Measure, mass: float, sizes: I64, mode: int, change: int) -> float:
    """With one mode's size changed. It is NO_BLOCK if a mode is empty."""
    total, volume = 0, 1.0
    for other in range(len(sizes)):
        size = sizes[other] + (change if other == mode else 0)
        total, volume = total + size, volume * size
    if volume == 0.0:
        return NO_BLOCK
    if measure.kind == ARITHMETIC:
        return len(sizes) * mass / total
    if measure.kind == _GEOMETRIC:
        return mass * exp(-log(volume) / len(sizes))
    expected = measure.mass * volume / measure.volume
    if measure.kind == _SUSPICIOUS:
        # The formula is a divergence, which is large for a block that is far too empty as well.
        return mass * (log(mass / expected) - 1.0) + expected if mass > expected else mass - expected
    return mass - measure.alpha * expected


@inline
def is_allowed(measure: Measure, size: int) -> bool:
    return measure.least_size <= size <= measure.most_size


@host_loop
def block_density(measure: Measure, mass: float, sizes: I64) -> float:
    return density_of(measure, mass, sizes, 0, 0)
