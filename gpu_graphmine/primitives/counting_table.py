"""Counts how often each member of one row occurs in ranges of other rows, without global atomics.

The table has one of three forms:

- A CPU thread indexes `keys` by the key itself, with entries of `count << 1 | is_member`.
- On a GPU, a row whose keys span a short range is a bitmap in shared memory. Each entry of `keys` has 16 bits of
  it, below the row position of the first of those keys, so one load gives both membership and position. After
  renumbering by degree, this form serves the dense core, where most probes are.
- Any other row is hashed, with entries of `(key + 1) << 1 | overflow`. `overflow` says that an insertion probed
  past the slot, so most misses take one load.

The casts to 32 bits let the GPU's compiler drop the upper halves of the arithmetic.
"""

import numpy as np

from gpu_graphmine.engine import Array, Engine, RowGroup
from gpu_graphmine.engine.intrinsics import (
    I32,
    I64,
    LANES,
    U32,
    WARP,
    atomic_add,
    atomic_cas,
    atomic_or,
    i32,
    i64,
    inline,
    lane,
    lane_sync,
    popcount,
    relaxed_store,
    tally,
    u32,
    u64,
)

_MAX_SLOTS = 1 << 12  # with their counters, 32 kB of shared memory
_MAX_SLOTS_PER_LANE = 16
_TARGET_SLOTS_PER_KEY = 8
_WORD_SHIFT, _WORD_MASK = 4, 15

type TableForm = tuple[int, int]
"""The number of hash slots in use, or 0 for a bitmap, and the smallest key."""


def allocate_table(engine: Engine, group: RowGroup, key_count: int) -> tuple[Array, Array]:
    """The `Shared` arguments `keys` and `hits`, for a group's rows of keys below `key_count`."""
    if group.max_length is None:
        return engine.shared(key_count, np.uint32), engine.shared(0, np.int32)
    slot_count = min(2 << group.max_length.bit_length(), _MAX_SLOTS_PER_LANE * group.lanes, _MAX_SLOTS)
    return engine.shared(slot_count, np.uint32), engine.shared(slot_count, np.int32)


@inline
def get_capacity(keys: U32) -> int:
    """The most keys that may be inserted at once."""
    return len(keys) if LANES == 1 else len(keys) >> 1


@inline
def _hash_key(key: int, slot_count: int) -> int:
    return (((key * 0x9E3779B1) & 0xFFFFFFFF) * (slot_count & 0xFFFFFFFF)) >> 32


@inline
def insert_keys(keys: U32, indices: I32, first: int, last: int) -> TableForm:
    """Fill the empty table with the sorted keys `indices[first:last]`."""
    if LANES == 1:
        for position in range(first, last):
            keys[indices[position]] = u32(1)
        return 0, 0
    min_key, slot_count = i64(indices[first]), 0
    # Rows that share a warp all take one form, or the warp would run the code of both.
    if LANES >= WARP and (indices[last - 1] - min_key) >> _WORD_SHIFT < len(keys):
        for position in range(first + lane(), last, LANES):
            offset = indices[position] - min_key
            bits = 1 << (offset & _WORD_MASK)
            if position > first and (indices[position - 1] - min_key) >> _WORD_SHIFT != offset >> _WORD_SHIFT:
                bits |= (position - first) << (_WORD_MASK + 1)
            atomic_or(keys, offset >> _WORD_SHIFT, bits)
    else:
        slot_count = len(keys)
        while slot_count >= 2 * _TARGET_SLOTS_PER_KEY * (last - first):
            slot_count >>= 1
        for position in range(first + lane(), last, LANES):
            key = i64(indices[position])
            slot = _hash_key(key, slot_count)
            while atomic_cas(keys, slot, 0, (key + 1) << 1) != 0:
                atomic_or(keys, slot, 1)
                slot = (slot + 1) & (slot_count - 1)
    lane_sync()
    return slot_count, min_key


@inline
def _count_in_bitmap(keys: U32, hits: I32, min_key: int, key: int) -> int:
    offset = (key - min_key) & 0xFFFFFFFF
    word = i64(keys[offset >> _WORD_SHIFT]) if u32(offset >> _WORD_SHIFT) < u32(len(keys)) else 0
    is_member = (word >> (offset & _WORD_MASK)) & 1
    if is_member == 1:
        lower_bits = word & ((1 << (offset & _WORD_MASK)) - 1)
        atomic_add(hits, (word >> (_WORD_MASK + 1)) + popcount(u64(lower_bits)), 1)
    return is_member


@inline
def _count_in_hash_table(keys: U32, hits: I32, slot_count: int, key: int) -> int:
    if i32(key) < i32(0):
        return 0
    slot = _hash_key(key, slot_count)
    entry = i64(keys[slot])
    while u32(entry >> 1) != u32(key + 1) and entry & 1 == 1:
        slot = (slot + 1) & (slot_count - 1)
        entry = i64(keys[slot])
    is_member = u32(entry >> 1) == u32(key + 1)
    if is_member:
        atomic_add(hits, slot, 1)
    return i64(is_member)


@inline
def _load_key(indices: I32, first: int, offset: int, length: int) -> int:
    """-1 beyond the range."""
    return i64(indices[first + offset] if i32(offset) < i32(length) else i32(-1))


@inline
def count_members(
    keys: U32, hits: I32, form: TableForm, indices: I32, first: int, last: int, stride: int
) -> int:
    """Count the table's keys in `indices[first:last:stride]`, and return their number."""
    member_count = 0
    if LANES == 1:
        for position in range(first, last):
            key = i64(indices[position])
            is_member = i64(keys[key]) & 1  # a branch on this could not be predicted
            keys[key] = u32(i64(keys[key]) + 2 * is_member)
            member_count += is_member
        return member_count
    slot_count, min_key = form
    while i32(last - first) > i32(0):
        # Four loads in flight hide the latency of global memory.
        key_a = i64(indices[first])
        key_b = _load_key(indices, first, stride, last - first)
        key_c = _load_key(indices, first, 2 * stride, last - first)
        key_d = _load_key(indices, first, 3 * stride, last - first)
        if slot_count == 0:
            member_count += _count_in_bitmap(keys, hits, min_key, key_a)
            member_count += _count_in_bitmap(keys, hits, min_key, key_b)
            member_count += _count_in_bitmap(keys, hits, min_key, key_c)
            member_count += _count_in_bitmap(keys, hits, min_key, key_d)
        else:
            member_count += _count_in_hash_table(keys, hits, slot_count, key_a)
            member_count += _count_in_hash_table(keys, hits, slot_count, key_b)
            member_count += _count_in_hash_table(keys, hits, slot_count, key_c)
            member_count += _count_in_hash_table(keys, hits, slot_count, key_d)
        first += 4 * stride
    return member_count & 0xFFFFFFFF


@inline
def flush_counts(
    keys: U32, hits: I32, form: TableForm, indices: I32, first: int, last: int, totals: I64
) -> None:
    """Add each key's count to the `Tally` argument `totals`, and empty the table."""
    if LANES == 1:
        for position in range(first, last):
            key = i64(indices[position])
            tally(totals, key, i64(keys[key]) >> 1)
            keys[key] = u32(0)
        return
    slot_count, min_key = form
    lane_sync()
    if slot_count == 0:
        for position in range(first + lane(), last, LANES):
            tally(totals, indices[position], hits[position - first])
            hits[position - first] = 0
            relaxed_store(keys, (indices[position] - min_key) >> _WORD_SHIFT, 0)
    for slot in range(lane(), slot_count, LANES):
        if hits[slot] > 0:
            tally(totals, (i64(keys[slot]) >> 1) - 1, hits[slot])
            hits[slot] = 0
        keys[slot] = u32(0)
    lane_sync()
