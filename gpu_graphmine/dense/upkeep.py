"""Keeps a dense block as entries change, with DenseStream's guarantee but not its method.

Each entry's value is shared out among its N slices, as evenly as their loads allow. No block's mass per slice
can then exceed the highest load. While the block at hand has 1/N of that, it is within 1/N of the best, and a
change costs N steps. The tensor is peeled anew when that fails, and also whenever a better block may have
come about and enough has changed to pay for it. After a peeling, the guarantee holds again.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.dense.density import ARITHMETIC, Measure
from gpu_graphmine.dense.entries import lies_in
from gpu_graphmine.dense.peeling import Peeling, SliceLists, fill_lists, peel
from gpu_graphmine.engine.hashing import below, mix
from gpu_graphmine.engine.intrinsics import (
    F64,
    I32,
    I64,
    Bools,
    F64Table,
    I32Table,
    fabs,
    host_loop,
    inline,
    u64,
)

ENTRIES, _SLOTS, SIZE, CHANGES, _IS_STALE, PEAK_SIZE, _PEAK_IS_BLOCK, CLOSED = range(8)
MASS, _HIGHEST, _PEELED_AT, PEAK_MASS, PEAK_TIME = range(5)
_ENTRIES_PER_CHANGE, _PEELS_PER_WINDOW, SPARE = 24, 16, 64
_ROUNDING = 1e-9
_MEASURE = Measure(ARITHMETIC, 0.0, 0.0, 1.0, 1, 2**62)


class Kept(NamedTuple):
    """What lasts between changes. Each array may grow at its end."""

    counts: I64
    sums: F64
    slices: I32Table
    values: F64
    shares: F64Table
    table: I32
    """A hash table of entries plus one."""
    loads: F64
    inside: Bools
    members: I32
    peak: I32
    """The members of the window's densest block, unless that is the block at hand."""

    @classmethod
    def with_room(cls, modes: int, slices: int, entries: int) -> "Kept":
        by_entry = np.zeros((entries, modes), np.int32), np.zeros(entries), np.zeros((entries, modes))
        by_slice = (
            np.zeros(slices),
            np.zeros(slices, np.bool_),
            np.zeros(slices, np.int32),
            np.zeros(slices, np.int32),
        )
        return cls(
            np.zeros(8, np.int64),
            np.zeros(5),
            *by_entry,
            np.zeros(4 * entries + 4 * SPARE, np.int32),
            *by_slice,
        )


class Scratch(NamedTuple):
    lists: SliceLists
    peeling: Peeling
    renumbered: I32Table
    numbers: I32
    """Each slice's number in a peeling plus one, and 0 between peelings."""
    originals: I32

    @classmethod
    def with_room(cls, modes: int, slices: int, entries: int) -> "Scratch":
        arrays = np.empty((entries, modes), np.int32), np.zeros(slices, np.int32), np.empty(slices, np.int32)
        return cls(SliceLists.with_room(modes, slices, entries), Peeling.with_room(modes, slices), *arrays)


class Window(NamedTuple):
    length: float
    """0 without a window."""
    times: F64
    least_density: float
    peaks: F64Table
    """The time and density of each peak that has been closed."""


@inline
def _slot_of(kept: Kept, slices: I32Table, row: int) -> int:
    """Where an entry is in the table, or belongs."""
    code, modes = u64(0), slices.shape[1]
    for mode in range(modes):
        code = mix(code + u64(slices[row, mode]) + u64(1))
    slot = below(code, kept.counts[_SLOTS])
    while kept.table[slot] > 0:
        same = 0
        for mode in range(modes):
            same += kept.slices[kept.table[slot] - 1, mode] == slices[row, mode]
        if same == modes:
            break
        slot = slot + 1 if slot + 1 < kept.counts[_SLOTS] else 0
    return slot


@inline
def _pour(kept: Kept, entry: int) -> float:
    """Share an entry's value out anew, filling the least loaded slices to one level. Returns that level."""
    modes, level, before = kept.slices.shape[1], 1e300, -1
    for mode in range(modes):
        kept.loads[kept.slices[entry, mode]] -= kept.shares[entry, mode]
    while True:
        total, count = kept.values[entry], 0
        for mode in range(modes):
            load = kept.loads[kept.slices[entry, mode]]
            if load <= level:
                total, count = total + load, count + 1
        if count == before or count == 0:
            break
        level, before = min(level, total / count), count
    for mode in range(modes):
        kept.shares[entry, mode] = max(level - kept.loads[kept.slices[entry, mode]], 0.0)
        kept.loads[kept.slices[entry, mode]] += kept.shares[entry, mode]
    return level


@inline
def _tidy(kept: Kept, scratch: Scratch) -> int:
    """Drop the entries that are 0, and number the slices of the others for a peeling. Returns their number."""
    modes, count, used = kept.slices.shape[1], 0, 0
    for entry in range(kept.counts[ENTRIES]):
        for mode in range(modes):
            kept.loads[kept.slices[entry, mode]] = 0.0
            kept.slices[count, mode] = kept.slices[entry, mode]
        kept.values[count] = kept.values[entry]
        count += kept.values[entry] > 0.0
    kept.counts[ENTRIES], kept.counts[_SLOTS] = count, 4 * (count + SPARE)
    for slot in range(kept.counts[_SLOTS]):
        kept.table[slot] = 0
    for entry in range(count):
        kept.table[_slot_of(kept, kept.slices, entry)] = entry + 1
    for mode in range(modes):
        for entry in range(count):
            piece = kept.slices[entry, mode]
            if scratch.numbers[piece] == 0:
                scratch.originals[used], scratch.numbers[piece], used = piece, used + 1, used + 1
            scratch.renumbered[entry, mode] = scratch.numbers[piece] - 1
        scratch.lists.bounds[mode + 1] = used
    return used


@inline
def _share_out(kept: Kept, scratch: Scratch, used: int) -> None:
    """Give each entry to its first slice in the peeling, which bounds the loads, and then even those out."""
    modes, turns = kept.slices.shape[1], scratch.peeling.heaps.places
    for place in range(used):
        turns[scratch.peeling.order[place]], scratch.numbers[scratch.originals[place]] = place, 0
    for entry in range(kept.counts[ENTRIES]):
        first = 0
        for mode in range(modes):
            kept.shares[entry, mode] = 0.0
            if turns[scratch.renumbered[entry, mode]] < turns[scratch.renumbered[entry, first]]:
                first = mode
        kept.shares[entry, first] = kept.values[entry]
        kept.loads[kept.slices[entry, first]] += kept.values[entry]
    for entry in range(kept.counts[ENTRIES]):
        _pour(kept, entry)
    kept.sums[_HIGHEST] = 0.0
    for place in range(used):
        kept.sums[_HIGHEST] = max(kept.sums[_HIGHEST], kept.loads[scratch.originals[place]])


@inline
def _copy_peak(kept: Kept) -> None:
    if kept.counts[_PEAK_IS_BLOCK]:
        kept.counts[_PEAK_IS_BLOCK] = 0
        for at in range(kept.counts[SIZE]):
            kept.peak[at] = kept.members[at]


@inline
def _peel_anew(kept: Kept, scratch: Scratch) -> None:
    used = _tidy(kept, scratch)
    fill_lists(scratch.lists, scratch.renumbered, kept.values, kept.counts[ENTRIES])
    first, mass = peel(scratch.lists, _MEASURE, scratch.peeling)
    first = max(first, 0)
    _share_out(kept, scratch, used)
    if mass * kept.counts[SIZE] >= kept.sums[MASS] * (used - first):
        _copy_peak(kept)
        for at in range(kept.counts[SIZE]):
            kept.inside[kept.members[at]] = False
        for at in range(used - first):
            kept.members[at] = scratch.originals[scratch.peeling.order[first + at]]
            kept.inside[kept.members[at]] = True
        kept.counts[SIZE], kept.sums[MASS] = used - first, mass
    kept.counts[CHANGES] = kept.counts[_IS_STALE] = 0


@inline
def _density(kept: Kept) -> float:
    return kept.sums[MASS] / max(kept.counts[SIZE], 1)


@inline
def _note_peak(kept: Kept, time: float) -> None:
    if _density(kept) * max(kept.counts[PEAK_SIZE], 1) > kept.sums[PEAK_MASS] * (1.0 + _ROUNDING):
        kept.counts[PEAK_SIZE], kept.counts[_PEAK_IS_BLOCK] = kept.counts[SIZE], 1
        kept.sums[PEAK_MASS], kept.sums[PEAK_TIME] = kept.sums[MASS], time


@host_loop
def settle(kept: Kept, scratch: Scratch, time: float) -> None:
    _peel_anew(kept, scratch)
    _note_peak(kept, time)
    _copy_peak(kept)


@inline
def _change(kept: Kept, slices: I32Table, row: int, change: float) -> bool:
    """False if the entry would fall below 0."""
    slot = _slot_of(kept, slices, row)
    entry = kept.table[slot] - 1
    value = change + (kept.values[entry] if entry >= 0 else 0.0)
    if value < -_ROUNDING * fabs(change):
        return False
    if entry < 0:
        entry = kept.counts[ENTRIES]
        kept.counts[ENTRIES] = kept.table[slot] = entry + 1
        for mode in range(slices.shape[1]):
            kept.slices[entry, mode], kept.shares[entry, mode] = slices[row, mode], 0.0
    kept.values[entry] = value if value > _ROUNDING * fabs(change) else 0.0
    level, is_inside = _pour(kept, entry), lies_in(kept.inside, slices, row)
    kept.sums[MASS] = max(kept.sums[MASS] + change * is_inside, 0.0)
    if change > 0.0:
        kept.sums[_HIGHEST] = max(kept.sums[_HIGHEST], level)
    kept.counts[_IS_STALE] |= level * slices.shape[1] > _density(kept) if change > 0.0 else is_inside
    kept.counts[CHANGES] += 1
    return True


@host_loop
def advance(
    kept: Kept, scratch: Scratch, slices: I32Table, changes: F64, window: Window, row: int
) -> tuple[int, bool]:
    """Apply changes from `row` on. Returns where it stopped, and whether that was to report a closed peak."""
    while row < len(changes):
        time = window.times[row] if window.length > 0.0 else 0.0
        if kept.counts[PEAK_SIZE] > 0 and time > kept.sums[PEAK_TIME] + window.length and changes[row] > 0.0:
            _copy_peak(kept)
            density = kept.sums[PEAK_MASS] / kept.counts[PEAK_SIZE]
            window.peaks[kept.counts[CLOSED], 0], window.peaks[kept.counts[CLOSED], 1] = (
                kept.sums[PEAK_TIME],
                density,
            )
            kept.counts[CLOSED] += 1
            if density >= window.least_density:
                return row, True
            kept.counts[PEAK_SIZE], kept.sums[PEAK_MASS] = 0, 0.0
        if not _change(kept, slices, row, changes[row]):
            break
        # What a quiet spell is about to let expire must be seen first.
        pause = window.times[row + 1] - kept.sums[_PEELED_AT] if row + 1 < len(window.times) else 0.0
        is_due = kept.counts[CHANGES] * _ENTRIES_PER_CHANGE >= kept.counts[ENTRIES]
        is_due |= changes[row] > 0.0 and pause * _PEELS_PER_WINDOW > window.length
        # In a window, the guarantee is needed only once all that expires at one moment has gone.
        has_failed = _density(kept) * slices.shape[1] * (1.0 + _ROUNDING) < kept.sums[_HIGHEST]
        has_failed &= window.length == 0.0 or changes[row] > 0.0
        if (
            has_failed
            or (is_due and kept.counts[_IS_STALE])
            or 2 * kept.counts[ENTRIES] > kept.counts[_SLOTS]
        ):
            _peel_anew(kept, scratch)
            kept.sums[_PEELED_AT] = time
        if changes[row] > 0.0:
            _note_peak(kept, time)
        row += 1
    return row, False
