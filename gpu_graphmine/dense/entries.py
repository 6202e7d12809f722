"""Passes over a tensor's entries: the mass of a block, and the slices' degrees as a block shrinks."""

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    F64,
    I64,
    LANES,
    WARP,
    Bools,
    I32Table,
    Tally,
    f64,
    i64,
    inline,
    kernel,
    lane,
    lane_prefix,
    lane_sum,
    lane_sync,
    tally,
)

_SEGMENT = 2048


class Entries:
    """Masks over the slices, and degrees, are host arrays. A block that is taken is gone from later searches."""

    def __init__(self, engine: Engine, slices: Array, values: Array, count: int) -> None:
        self.engine, self._count = engine, count
        self.slices, self.original = engine.asarray(slices), engine.asarray(values)
        self.left = self.original.copy()
        self._copies = engine.xp.empty_like(self.slices), engine.xp.empty_like(self.left)
        sums = engine.tallies(count, np.float64)
        engine.launch(_add_degrees, len(values), self.slices, self.left, sums, work=self.slices.size)
        self._whole_degrees = engine.to_host(sums.sum(axis=0))

    def take(self, block: Array) -> float:
        """Returns the block's mass in the original tensor."""
        mass, cleared = clear_block(self.engine, self.slices, self.original, self.left, block)
        self._whole_degrees = np.maximum(self._whole_degrees - cleared, 0)
        return mass

    def restart(self) -> None:
        size, self._degrees = len(self.left), self._whole_degrees
        self._live, self._members = (self.slices, self.left), self._count
        self._lengths = self.engine.asarray(np.diff([*range(0, size, _SEGMENT), size]), np.int64)

    def degrees(self, block: Array) -> Array:
        """Within a block that lies inside all that were given since the restart."""
        if (members := np.count_nonzero(block)) < self._members:
            engine, lost = self.engine, self.engine.tallies(self._count, np.float64)
            state = *self._live, *self._copies, self._lengths, engine.asarray(block), lost
            engine.launch(_sift, len(self._lengths), *state, work=2 * int(self._lengths.sum()))
            self._live, self._members = self._copies, int(members)
            self._degrees = np.maximum(self._degrees - engine.to_host(lost.sum(axis=0)), 0)
        return self._degrees


def clear_block(
    engine: Engine, slices: Array, original: Array, left: Array, block: Array
) -> tuple[float, Array]:
    """Set what is left of a block's entries to 0. Returns their original mass, and what each slice lost."""
    sums = engine.tallies(len(block) + 1, np.float64)
    engine.launch(_clear, len(left), slices, original, engine.asarray(block), left, sums)
    totals = engine.to_host(sums.sum(axis=0))
    return float(totals[-1]), totals[:-1]


@inline
def lies_in(block: Bools, slices: I32Table, entry: int) -> bool:
    count = 0
    for mode in range(slices.shape[1]):
        count += i64(block[slices[entry, mode]])
    return count == slices.shape[1]


@inline
def _add_entry(sums: F64, slices: I32Table, entry: int, value: float) -> None:
    for mode in range(slices.shape[1]):
        tally(sums, slices[entry, mode], value)


@kernel
def _add_degrees(entry: int, slices: I32Table, values: F64, sums: Tally[F64]) -> None:
    _add_entry(sums, slices, entry, values[entry])


@kernel
def _clear(entry: int, slices: I32Table, original: F64, block: Bools, left: F64, sums: Tally[F64]) -> None:
    if block[slices[entry, 0]] and lies_in(block, slices, entry):
        tally(sums, len(block), original[entry])
        _add_entry(sums, slices, entry, left[entry])
        left[entry] = 0.0


@kernel(lanes=WARP)
def _sift(
    segment: int,
    slices: I32Table,
    values: F64,
    kept_slices: I32Table,
    kept_values: F64,
    lengths: I64,
    block: Bools,
    lost: Tally[F64],
) -> None:
    """Copy a segment's entries that lie in the block to its front, which may be in place. Adds up the others."""
    first = segment * _SEGMENT
    kept, last = first, first + lengths[segment]
    for entries in range(first, last, LANES):
        entry = min(entries + lane(), last - 1)
        value = values[entry] if entries + lane() < last else 0.0
        stays = i64(lies_in(block, slices, entry)) & i64(value > 0.0)
        place, counted = kept + lane_prefix(stays), value * f64(1 - stays)
        for mode in range(slices.shape[1]):
            piece = slices[entry, mode]
            if LANES == 1 or counted > 0.0:  # a CPU is faster without the branches
                tally(lost, piece, counted)
            lane_sync()
            if LANES == 1 or stays == 1:
                kept_slices[place, mode] = piece
        if LANES == 1 or stays == 1:
            kept_values[place] = value
        kept += lane_sum(stays)
    if lane() == 0:
        lengths[segment] = kept - first
