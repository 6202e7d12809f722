"""Array steps that many algorithms share, for either device."""

from typing import Any

import numpy as np

from gpu_graphmine.engine.intrinsics import Array, inline
from gpu_graphmine.engine.protocol import Engine


def offsets_from_counts(engine: Engine, counts: Array, dtype: Any = np.int64) -> Array:
    """Where each of several consecutive runs starts, and after those where the last one ends."""
    offsets = engine.xp.zeros(len(counts) + 1, dtype)
    engine.xp.cumsum(counts, dtype=dtype, out=offsets[1:])
    return offsets


def run_starts(engine: Engine, values: Array) -> Array:
    """A mask of the entries that differ from the one before."""
    starts = engine.xp.ones(len(values), np.bool_)
    engine.xp.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def distinct(engine: Engine, keys: Array) -> Array:
    """The different keys, in rising order. Sorts `keys` in place, and may return that array."""
    starts = run_starts(engine, engine.sort(keys))
    return keys if starts.all() else keys[starts]


@inline
def lower_bound(values: Array, first: int, last: int, key: int) -> int:
    """The first position in the sorted stretch [first, last) whose value is not below `key`."""
    while first < last:
        middle = (first + last) >> 1
        if values[middle] < key:
            first = middle + 1
        else:
            last = middle
    return first


def sum_tallies(tallies: Array) -> Array:
    """The totals of an `engine.tallies` array. A single copy is returned as a view."""
    if len(tallies) > 2:
        return tallies.sum(axis=0, dtype=tallies.dtype)
    return tallies[0] if len(tallies) == 1 else tallies[0] + tallies[1]


def split_rows(engine: Engine, starts: Array, lengths: Array, max_length: int) -> tuple[Array, Array]:
    """Cut rows into segments of 1 to `max_length` entries. Returns each segment's row index and its start."""
    xp = engine.xp
    first_segments = offsets_from_counts(engine, (lengths + (max_length - 1)) // max_length)
    segments = xp.arange(int(first_segments[-1]))
    rows = xp.searchsorted(first_segments, segments, side="right") - 1
    return rows, starts[rows] + (segments - first_segments[rows]) * max_length


def invert_permutation(engine: Engine, order: Array) -> Array:
    """The int32 position of each value in `order`."""
    positions = engine.xp.empty(len(order), np.int32)
    positions[order] = engine.xp.arange(len(order), dtype=np.int32)
    return positions
