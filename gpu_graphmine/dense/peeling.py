"""M-Zoom (Shin, Hooi and Faloutsos, PKDD 2016): take away one slice at a time, and keep the densest stage.

Each step depends on the last, so this runs on the host.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.dense.density import NO_BLOCK, Measure, density_of, is_allowed
from gpu_graphmine.engine.heap import Heaps, lift, take_least
from gpu_graphmine.engine.intrinsics import F64, I32, I64, I32Table, host_loop, inline


class SliceLists(NamedTuple):
    """Each entry is copied into the list of each of its slices, so that a list is read in one sweep."""

    bounds: I64
    """Of the modes."""
    indptr: I64
    slices: I32Table
    values: F64

    @classmethod
    def with_room(cls, modes: int, slices: int, entries: int) -> "SliceLists":
        copies = np.empty((modes * entries, modes), np.int32)
        return cls(
            np.zeros(modes + 1, np.int64), np.empty(slices + 2, np.int64), copies, np.empty(len(copies))
        )


class Peeling(NamedTuple):
    heaps: Heaps
    order: I32
    sizes: I64

    @classmethod
    def with_room(cls, modes: int, slices: int) -> "Peeling":
        return cls(Heaps.with_room(slices), np.empty(slices, np.int32), np.empty(modes, np.int64))


@inline
def fill_lists(lists: SliceLists, slices: I32Table, values: F64, count: int) -> None:
    """From the first `count` entries. `bounds` must be set."""
    modes, indptr = slices.shape[1], lists.indptr
    for at in range(lists.bounds[modes] + 2):
        indptr[at] = 0
    for entry in range(count):
        for mode in range(modes):
            indptr[slices[entry, mode] + 2] += 1
    for at in range(lists.bounds[modes] + 1):
        indptr[at + 1] += indptr[at]
    for mode in range(modes):
        for entry in range(count):
            place = indptr[slices[entry, mode] + 1]
            indptr[slices[entry, mode] + 1], lists.values[place] = place + 1, values[entry]
            for other in range(modes):
                lists.slices[place, other] = slices[entry, other]


@inline
def _remove(lists: SliceLists, heaps: Heaps, piece: int, own_mode: int) -> None:
    modes = lists.slices.shape[1]
    for copy in range(lists.indptr[piece], lists.indptr[piece + 1]):
        taken = 0
        for mode in range(modes):
            taken += heaps.places[lists.slices[copy, mode]] < 0
        if taken == 1:
            for mode in range(modes):
                if mode != own_mode:
                    other = lists.slices[copy, mode]
                    heaps.keys[other] -= lists.values[copy]
                    lift(heaps, lists.bounds[mode], other, heaps.places[other])


@inline
def peel(lists: SliceLists, measure: Measure, state: Peeling) -> tuple[int, float]:
    """Order the slices. Returns the place from which on they are the densest block, or -1; and its mass."""
    heaps, sizes, modes, mass = state.heaps, state.sizes, len(state.sizes), 0.0
    for mode in range(modes):
        sizes[mode] = lists.bounds[mode + 1] - lists.bounds[mode]
        for piece in range(lists.bounds[mode], lists.bounds[mode + 1]):
            degree = 0.0
            for copy in range(lists.indptr[piece], lists.indptr[piece + 1]):
                degree += lists.values[copy]
            heaps.keys[piece], mass = degree, mass + degree * (mode == 0)
            lift(heaps, lists.bounds[mode], piece, piece)
    total, density = lists.bounds[modes], density_of(measure, mass, sizes, 0, 0)
    best, best_place, best_mass = NO_BLOCK, -1, 0.0
    for place in range(total):
        if density > best and is_allowed(measure, total - place):
            best, best_place, best_mass = density, place, mass
        chosen, density = -1, NO_BLOCK
        for mode in range(modes):
            if sizes[mode] > 0:
                left = density_of(
                    measure, mass - heaps.keys[heaps.items[lists.bounds[mode]]], sizes, mode, -1
                )
                if chosen < 0 or left > density:
                    chosen, density = mode, left
        piece = take_least(heaps, lists.bounds[chosen], sizes[chosen])
        state.order[place], sizes[chosen], mass = piece, sizes[chosen] - 1, mass - heaps.keys[piece]
        _remove(lists, heaps, piece, chosen)
    return best_place, best_mass


@host_loop
def list_entries(lists: SliceLists, slices: I32Table, values: F64) -> None:
    fill_lists(lists, slices, values, len(values))


@host_loop
def zoom(lists: SliceLists, measure: Measure, state: Peeling) -> int:
    return peel(lists, measure, state)[0]
