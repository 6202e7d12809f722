"""An open-addressed table of 64-bit codes that many threads fill at once.

Zero marks a free slot, so the code zero lives in the last slot, which holds 1 once it is seen.
"""

from collections.abc import Sequence

import numpy as np

from gpu_graphmine.engine.hashing import GOLDEN, below, mix
from gpu_graphmine.engine.intrinsics import (
    I32,
    I64,
    U64,
    Array,
    Bits,
    Tally,
    atomic_cas,
    inline,
    kernel,
    prefetch,
    relaxed_load,
    tally,
    u64,
)
from gpu_graphmine.engine.protocol import Engine

_FIRST_SLOTS, _MAX_SLOTS = 1 << 20, 2**31 - 1
_GROWTH, _GROWTH_LOAD_FACTOR, _MAX_LOAD_FACTOR = 4, 0.6, 0.9
_PREFETCH_DISTANCE = 16


def assign_slots(engine: Engine, columns: Sequence[Array]) -> tuple[Array, Array]:
    """A table of the uint64 codes in the columns, and the int32 slot of each row of one column after another."""
    xp, rows = engine.xp, sum(map(len, columns))
    table, slots = xp.zeros(min(2 * rows + 4, _FIRST_SLOTS), np.uint64), xp.empty(rows, np.int32)
    added, done = engine.tallies(16, np.int64), 0
    for codes in columns:
        while len(codes):
            count = int(added.sum())
            if count > _GROWTH_LOAD_FACTOR * len(table):
                if len(table) == _MAX_SLOTS:
                    raise MemoryError(f"more than {count:,} different labels do not fit in one table")
                table, old_table = xp.zeros(min(_GROWTH * len(table), _MAX_SLOTS), np.uint64), table
                renumber(engine, slots[:done], enter_all(engine, old_table, table))
            part = codes[: int(_MAX_LOAD_FACTOR * len(table)) - count]
            engine.launch(_enter_rows, len(part), part, table, slots[done:], added, work=4 * len(part))
            codes, done = codes[len(part) :], done + len(part)
    return table, slots


def occupied(engine: Engine, table: Array) -> tuple[Array, Array]:
    """The slots in use and their codes as int64, by rising code."""
    slots = engine.xp.flatnonzero(table)
    codes = table[slots].view(np.int64) * (slots != len(table) - 1)
    order = engine.order(codes)
    return slots[order], codes[order]


def enter_all(engine: Engine, old_table: Array, table: Array) -> Array:
    """Put the codes of one table in another. Returns the new int32 slot for each old one, or -1."""
    new_slots = engine.xp.empty(len(old_table), np.int32)
    engine.launch(_enter_codes, len(new_slots), old_table, table, new_slots)
    return new_slots


def renumber(engine: Engine, slots: Array, numbers: Array) -> None:
    engine.launch(_renumber, len(slots), slots, numbers)


@inline
def _first_slot(table: U64, code: Bits) -> int:
    return below(code * GOLDEN, len(table) - 1) if code != u64(0) else len(table) - 1


@inline
def _next_slot(table: U64, code: Bits, slot: int, probes: int) -> int:
    last = len(table) - 1
    return below(mix(code), last) if probes == 0 else (slot + 1 if slot + 1 < last else 0)


@inline
def enter_code(table: U64, code: Bits) -> tuple[int, bool]:
    """A code's slot, and whether this call put it there.

    The first probe spreads consecutive integers evenly, so they seldom collide. Later probes start afresh
    from a strong hash, so that no pattern of labels piles up.
    """
    slot, stored, probes = _first_slot(table, code), max(code, u64(1)), 0
    while True:
        entry = relaxed_load(table, slot)
        if entry == u64(0):
            entry = atomic_cas(table, slot, u64(0), stored)
        if entry == stored or entry == u64(0):
            return slot, entry != stored
        slot = _next_slot(table, code, slot, probes)
        probes += 1


@inline
def find_code(table: U64, code: Bits) -> int:
    """A code's slot, or -1, in a table that no thread is filling."""
    slot, stored, probes = _first_slot(table, code), max(code, u64(1)), 0
    while table[slot] != stored:
        if table[slot] == u64(0):
            return -1
        slot = _next_slot(table, code, slot, probes)
        probes += 1
    return slot


@inline
def prefetch_code(table: U64, code: Bits) -> None:
    prefetch(table, _first_slot(table, code))
    prefetch(table, _next_slot(table, code, 0, 0))


@kernel
def _enter_rows(row: int, codes: U64, table: U64, slots: I32, added: Tally[I64]) -> None:
    prefetch_code(table, codes[min(row + _PREFETCH_DISTANCE, len(codes) - 1)])
    slot, entered = enter_code(table, codes[row])
    slots[row] = slot
    if entered:
        tally(added, 0, 1)


@kernel
def _enter_codes(slot: int, old_table: U64, table: U64, new_slots: I32) -> None:
    new_slots[slot] = -1
    if old_table[slot] != u64(0):
        new_slots[slot] = enter_code(table, old_table[slot] if slot < len(old_table) - 1 else u64(0))[0]


@kernel
def _renumber(row: int, slots: I32, numbers: I32) -> None:
    slots[row] = numbers[slots[row]]
