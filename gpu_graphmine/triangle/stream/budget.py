"""How a number of bytes is divided among a counter's parts. One formula serves every device."""

import bisect

from gpu_graphmine.triangle.stream.index import MOST_RECORDS, Sizes
from gpu_graphmine.triangle.stream.sums import ROW_BYTES

LEAST_MEMORY = 256_000
LEAST_EDGES = 256
RECORDS_SHARE = 17 / 29
"""The most of a store's bytes that are its records; the rest can be rebuilt from those."""
# Two label codes, a sign and a time, should the caller's arrays need converting or moving.
_CONVERTED_CHANGE_BYTES = 25
_TIMED_RECORD_BYTES = 8 + 8 + 2  # a stamp, and a rank and two flags while edges expire or are thinned
_TIMED_BATCH_BYTES = 48
_MOST_CONVERTED = 1 << 20
_SMALL_OBJECTS_BYTES = 20_000


def headroom(edges: int) -> int:
    """How far a sample may outgrow its budget between checks. Less means more rebuilds."""
    return max(edges // 32, min(edges // 8, 1 << 15), 1)


def sum_copies(memory: int | None) -> int | None:
    """Each CPU thread keeps its own sums, so a small budget also limits the threads."""
    return None if memory is None else min(max(2, memory // (400 * ROW_BYTES)), 256)


def converted_changes(memory: int | None) -> int:
    """How many changes are converted at a time."""
    if memory is None:
        return _MOST_CONVERTED
    return min(max(memory // 2500, min(memory // 400, 1 << 13)), _MOST_CONVERTED)


def fixed_bytes(memory: int) -> int:
    sums = ((sum_copies(memory) or 0) + 1) * ROW_BYTES
    return sums + converted_changes(memory) * _CONVERTED_CHANGE_BYTES + _SMALL_OBJECTS_BYTES


def _peak_bytes(sizes: Sizes, timed: bool) -> int:
    return sizes.nbytes + timed * (_TIMED_RECORD_BYTES * sizes.records + _TIMED_BATCH_BYTES * sizes.recent)


def edges_within(store_bytes: int, timed: bool) -> int:
    """The largest budget in edges whose store never needs more than `store_bytes`."""

    def needed(edges: int) -> int:
        return _peak_bytes(Sizes.lean(edges + headroom(edges), headroom(edges)), timed)

    return bisect.bisect_right(range(1, MOST_RECORDS * 15 // 16), store_bytes, key=needed)


def fastest_sizes(records: int, recent: int, edges: int, store_bytes: int | None, timed: bool) -> Sizes:
    """The quickest layout that fits, for a store whose budget is `edges`. Layout never changes a result."""
    for sizes in (Sizes.roomy(records, recent), Sizes.lean(records, recent)):
        if store_bytes is None or _peak_bytes(sizes, timed) <= store_bytes:
            return sizes
    return Sizes.lean(records, min(recent, headroom(edges)))
