"""Per-node counters in a hash table of label codes, so that no node needs a number."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import unmix
from gpu_graphmine.engine.intrinsics import (
    F64,
    I32,
    I64,
    U8,
    U64,
    Bits,
    Bools,
    I32Table,
    Tally,
    atomic_add,
    i64,
    inline,
    kernel,
    tally,
)
from gpu_graphmine.primitives.hash_table import enter_all, enter_code
from gpu_graphmine.triangle.stream.changes import Changes, sign_of
from gpu_graphmine.triangle.stream.sums import SET, STREAM

_FIRST_SLOTS = 1 << 16
_NEVER_ABOVE = 0.9
_TWO_THREADS_FROM = 64_000_000


class NodeTable(NamedTuple):
    codes: U64
    in_set: F64
    in_stream: F64


class Nodes:
    """The table grows only at checks, whose places in the stream do not depend on how batches are cut."""

    def __init__(self, engine: Engine, memory: int | None, slots: int | None = None) -> None:
        self.engine, self._memory = engine, memory or 2**62
        self.count = self.until_check = 0
        self._degree_copies = 1 + (self._memory >= _TWO_THREADS_FROM)
        self.slot_bytes = 8 + 16 + 4 * self._degree_copies
        self.slots = min(self._memory // 1024, _FIRST_SLOTS) if slots is None else slots
        self.table = NodeTable(*(engine.xp.zeros(self.slots, kind) for kind in (np.uint64, float, float)))
        self._degrees = engine.tallies(self.slots, np.int32, copies=self._degree_copies)
        self._added = engine.tallies(16, np.int64)

    def net_degrees(self) -> Array:
        """Each slot's insertions minus deletions: its degree, if the stream is clean."""
        return self._degrees.sum(axis=0, dtype=np.int32)

    def slots_needed(self) -> int:
        """A fuller table is slower, which is worth it once the table takes much from the sample."""
        is_costly = 8 * self.slot_bytes * self.slots > self._memory
        fullest, growth = (0.8, 1.2) if is_costly else (0.65, 1.5)
        return int(growth * self.slots) if self.count > fullest * self.slots else self.slots

    def get_max_nodes(self, slots: int) -> int:
        return int(_NEVER_ABOVE * slots)

    def growing_bytes(self, slots: int) -> int:
        """The most that is held while the table grows: as the last sums move, or the degrees after them."""
        degree_bytes = 4 * self._degree_copies
        return (8 + 16) * slots + (4 + degree_bytes) * self.slots + max(8 * self.slots, degree_bytes * slots)

    def check(self) -> None:
        if self.slots_needed() > self.slots:
            self._grow(self.slots_needed())
        self.until_check = (self.get_max_nodes(self.slots) - self.count) // 2

    def reserve(self, change_count: int) -> None:
        """Let that many changes pass without a check. Only without a memory limit do checks affect no result."""
        if self.until_check < change_count:
            if self.get_max_nodes(self.slots) < self.count + 2 * change_count:
                self._grow(2 * self.count + 3 * change_count)
            self.check()

    def _grow(self, slots: int) -> None:
        """One array at a time, so that the old table and the new one are never both whole."""
        xp, (old_codes, *sums) = self.engine.xp, self.table
        del self.table
        codes = xp.zeros(slots, np.uint64)
        places = enter_all(self.engine, old_codes, codes)
        del old_codes
        for at in range(len(sums)):
            moved = xp.zeros(slots)
            self.engine.launch(_move_sums, len(places), sums[at], places, moved)
            sums[at] = moved
        self.table, self.slots = NodeTable(codes, *sums), slots
        degrees, self._degrees = (
            self._degrees,
            self.engine.tallies(slots, np.int32, copies=self._degree_copies),
        )
        self.engine.launch(_move_degrees, len(places), degrees, places, self._degrees[0])

    def adopt(self, codes: Array, sums: Array, degrees: Array) -> None:
        """Take the nodes of a checkpoint, whose last row is the last slot."""
        places = enter_all(self.engine, codes, self.table.codes)
        for part, column in (SET, self.table.in_set), (STREAM, self.table.in_stream):
            self.engine.launch(_move_sums, len(places), self.engine.asarray(sums[:, part]), places, column)
        self.engine.launch(_move_degrees, len(places), degrees.reshape(1, -1), places, self._degrees[0])

    def register(self, changes: Changes, flag_new: bool = False) -> Array:
        """Enter the nodes of at most `until_check` changes. With `flag_new`, returns which ends were new."""
        is_new = self.engine.xp.zeros(2 * changes.size * flag_new, np.bool_)
        self._added.fill(0)
        tables = (self.table.codes, self._degrees, is_new, self._added)
        self.engine.launch(_register, changes.size, changes, *tables, work=2 * changes.size)
        self.count += int(self._added.sum())
        return is_new.reshape(2, -1)

    def degrees_in(self, near: Array, far: Array, states: Array) -> Array:
        """For each slot, the live records that touch its node."""
        degrees = self.engine.xp.zeros(self.slots)
        self.engine.launch(_count_degrees, len(near), self.table.codes, near, far, states, degrees)
        return degrees


@inline
def credit(nodes: NodeTable, key: Bits, in_set: float, in_stream: float) -> None:
    if len(nodes.codes) > 0:
        slot = enter_code(nodes.codes, unmix(key))[0]
        if in_set != 0:
            atomic_add(nodes.in_set, slot, in_set)
        if in_stream != 0:
            atomic_add(nodes.in_stream, slot, in_stream)


@kernel
def _register(
    change: int, changes: Changes, codes: U64, degrees: Tally[I32], is_new: Bools, added: Tally[I64]
) -> None:
    u, v = changes.src[change], changes.dst[change]
    for end in range(2):
        slot, entered = enter_code(codes, u if end == 0 else v)
        tally(degrees, slot, sign_of(changes, change) * i64(u != v))
        if entered:
            tally(added, 0, 1)
            if len(is_new) > 0:
                is_new[end * len(changes.src) + change] = True


@kernel
def _move_sums(slot: int, old_sums: F64, places: I32, sums: F64) -> None:
    if places[slot] >= 0:
        sums[places[slot]] = old_sums[slot]


@kernel
def _move_degrees(slot: int, old_copies: I32Table, places: I32, degrees: I32) -> None:
    if places[slot] >= 0:
        degree = 0
        for copy in range(len(old_copies)):
            degree += i64(old_copies[copy, slot])
        degrees[places[slot]] = degree


@kernel
def _count_degrees(record: int, codes: U64, near: U64, far: U64, states: U8, degrees: F64) -> None:
    if states[record] != 0:
        for end in range(2):
            slot = enter_code(codes, unmix(near[record] if end == 0 else far[record]))[0]
            atomic_add(degrees, slot, 1.0)
