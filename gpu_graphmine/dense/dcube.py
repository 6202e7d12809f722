"""D-Cube (Shin, Hooi, Kim and Faloutsos, WSDM 2017): take away all light slices of one mode at a time.

It needs only the slices' degrees, once a round, so the entries may lie on a GPU, on disk or on a cluster.
"""

import itertools
from typing import Protocol

import numpy as np

from gpu_graphmine.dense.density import NO_BLOCK, Measure, block_density, density_of, is_allowed
from gpu_graphmine.engine import Array
from gpu_graphmine.engine.intrinsics import F64, I64, host_loop

POLICIES = ("density", "cardinality")


class Passes(Protocol):
    """See `Entries`."""

    def take(self, block: Array) -> float: ...
    def restart(self) -> None: ...
    def degrees(self, block: Array) -> Array: ...


def cube(entries: Passes, bounds: Array, measure: Measure, theta: float, policy: str) -> Array | None:
    """A mask of the slices of the densest stage, or None if no stage is within the bounds."""
    members = [np.arange(first, last) for first, last in itertools.pairwise(bounds)]
    block, sizes, order = np.ones(bounds[-1], np.bool_), np.diff(bounds), list[Array]()
    best, best_place = NO_BLOCK, -1
    entries.restart()
    while True:
        degrees = entries.degrees(block)
        each = [degrees[own] for own in members]
        mass = float(each[0].sum())
        measure = measure if order else measure._replace(mass=mass)
        lights = [own <= max(theta * mass / len(own), own.min()) for own in each]
        ranks = sizes.tolist()
        for mode, light in enumerate(lights if policy == "density" else []):
            smaller = sizes - np.count_nonzero(light) * (np.arange(len(sizes)) == mode)
            ranks[mode] = block_density(measure, mass - float(each[mode] @ light), smaller)
        mode = max(range(len(sizes)), key=lambda mode: (sizes[mode] > 1, ranks[mode], mode))
        leaving = members[mode][lights[mode]]
        leaving = leaving[np.argsort(degrees[leaving], kind="stable")]
        count, density = _best_stage(measure, mass, sizes, mode, degrees[leaving])
        if density > best:
            best, best_place = density, int(bounds[-1] - sizes.sum()) + count
        # A mode keeps its last slice, so that the others go on to blocks of every size.
        leaving = leaving[: sizes[mode] - 1]
        order.append(leaving)
        if not len(leaving):
            break
        block[leaving] = False
        members[mode], sizes[mode] = members[mode][block[members[mode]]], sizes[mode] - len(leaving)
    if best_place < 0:
        return None
    block[:] = True
    block[np.concatenate(order)[:best_place]] = False
    return block


@host_loop
def _best_stage(measure: Measure, mass: float, sizes: I64, mode: int, leaving: F64) -> tuple[int, float]:
    """How many of the slices to take away, short of all, and the density then."""
    size, best_count, best = 0, 0, NO_BLOCK
    for other in range(len(sizes)):
        size += sizes[other]
    for count in range(len(leaving)):
        density = density_of(measure, mass, sizes, mode, -count)
        if density > best and is_allowed(measure, size - count):
            best_count, best = count, density
        mass -= leaving[count]
    return best_count, best
