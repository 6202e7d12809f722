"""Finds rows that resemble each other, without comparing all pairs.

A row is sketched by the columns to which it is dense, since only those can become superedges. Sorting by
min-hash brings similar rows close, and a 256-bit set of the same columns estimates what a pair would save.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, RowSchedule
from gpu_graphmine.engine.hashing import mix, random_bits
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    Bits,
    I32Table,
    I64Table,
    U32Table,
    U64Table,
    atomic_or,
    f64,
    i64,
    inline,
    kernel,
    lane,
    lane_min,
    lane_sum,
    lane_sync,
    popcount,
    prefetch,
    u32,
    u64,
)
from gpu_graphmine.summary.quotient import FULL_SAVING, LOW_HALF, Quotient, prefetch_for_later_row, size_at

CANDIDATES = 3
"""The width of a table of candidates. An entry is `estimated saving << 32 | supernode`; 0 saving is none."""

_WORDS = 4
_BITS = 64 * _WORDS
_NARROWEST, _WIDEST = 8, 15  # one below a power of two, since nearness takes the low bits of an estimate
_LONG_ROW = 10
_PREFETCH_PLACES = 4
# Sixteen times the number of columns that are expected to have set so many bits.
_COLUMNS_FOR_ONES = np.round(-16 * _BITS * np.log1p(-np.minimum(np.arange(_BITS + 1), _BITS - 0.5) / _BITS))
_DENSE, _COST = 0, 1


class _Sketches(NamedTuple):
    bits: U64Table
    measures: I32Table
    """The dense columns as the bits count them, and the row's cost on the same scale."""
    columns_for_ones: I32


class _Order(NamedTuple):
    """Keys of (one shingle, the start of the other, row)."""

    keys: I64
    minor_bits: int
    row_bits: int


def find_candidates(engine: Engine, graph: Quotient, owners: Array, seed: np.uint64) -> Array:
    """For each row, the owners of the most similar rows, the best first. Its own owner is left out."""
    xp, rows = engine.xp, len(graph.starts)
    bits, measures = xp.zeros((rows, _WORDS), np.uint64), xp.zeros((rows, 2), np.int32)
    sketches = _Sketches(bits, measures, engine.asarray(_COLUMNS_FOR_ONES, np.int32))
    orders, window = _sketch_and_sort(engine, graph, seed, sketches)
    table = xp.zeros((rows, CANDIDATES), np.int64)
    for order in orders:
        count = len(order.keys)
        engine.launch(_compare_nearby, count, order, window, sketches, owners, table, work=32 * count)
    return table


def schedule_scoring(
    engine: Engine,
    graph: Quotient,
    parts: Quotient,
    supernode_ids: Array | None,
    table: Array,
    min_estimate: int,
) -> RowSchedule:
    """Group the rows of `table` by the longest row that scoring their candidates reads.

    Row i belongs to row i of `parts`, which is in the supernode `supernode_ids[i]` of `graph`, or is supernode i.
    """

    def get_lengths() -> Array:
        lengths = parts.get_lengths()
        if supernode_ids is not None:
            lengths = engine.xp.maximum(lengths, graph.get_lengths()[supernode_ids[: len(table)]])
        engine.launch(_include_candidate_lengths, len(table), graph, table, min_estimate, lengths)
        return lengths

    return engine.schedule_rows(len(table), get_lengths)


def _sketch_and_sort(
    engine: Engine, graph: Quotient, seed: np.uint64, sketches: _Sketches
) -> tuple[list[_Order], int]:
    """Fill the sketches. Returns the orders in which to search, and how far to look on either side."""
    xp, rows = engine.xp, len(graph.starts)
    shingles = xp.empty((rows, 2), np.uint32)
    engine.launch(
        _sketch_row, graph.schedule(engine), graph, seed, sketches, shingles, work=2 * len(graph.columns)
    )
    live, row_bits = xp.flatnonzero(sketches.measures[:, _DENSE] > 0), rows.bit_length()
    # Searching costs the same for any row and every other step grows with the row, so long rows afford more.
    mean_length = len(graph.columns) // max(len(live), 1)
    orders = []
    for lead in range(2 if mean_length >= _LONG_ROW else 1):
        order = _Order(xp.empty(len(live), np.int64), (63 - row_bits) // 3, row_bits)
        engine.launch(_key_by_shingles, len(live), live, shingles, lead, order)
        engine.sort(order.keys)
        orders.append(order)
    return orders, min(max(mean_length, _NARROWEST), _WIDEST)


@inline
def _add_column(
    sketches: _Sketches, row: int, bits: Bits, is_dense: int, first: int, second: int
) -> tuple[int, int]:
    """Without a branch: a column that is not dense sets no bit and has the highest hash."""
    bit = i64(bits) & (_BITS - 1)
    if LANES == 1:
        sketches.bits[row, bit >> 6] |= u64(is_dense) << u64(bit & 63)
    elif is_dense == 1:
        atomic_or(sketches.bits, (row, bit >> 6), u64(1) << u64(bit & 63))
    bits |= u64(is_dense - 1)
    return min(first, i64(bits >> u64(32))), min(second, i64(bits) & LOW_HALF)


@inline
def _columns_in_union(sketches: _Sketches, one: int, other: int) -> int:
    ones = 0
    for word in range(_WORDS):
        ones += popcount(sketches.bits[one, word] | sketches.bits[other, word])
    return i64(sketches.columns_for_ones[ones])


@kernel(lanes=BY_LENGTH)
def _sketch_row(row: int, graph: Quotient, seed: Bits, sketches: _Sketches, shingles: U32Table) -> None:
    size, first, second, dense = i64(graph.sizes[row]), LOW_HALF, LOW_HALF, 0
    prefetch_for_later_row(graph, row, graph.sizes)
    if size == 0:
        return
    for entry in range(graph.starts[row] + lane(), graph.ends[row], LANES):
        is_dense = i64(2 * i64(graph.counts[entry]) >= size * size_at(graph, entry))
        bits = random_bits(seed, i64(graph.columns[entry]))
        first, second = _add_column(sketches, row, bits, is_dense, first, second)
        dense += is_dense
    first = lane_min(first)
    second = lane_min(second)
    dense = lane_sum(dense)
    lane_sync()
    if lane() > 0:
        return
    if size > 1 and 2 * i64(graph.inner_ends[row]) >= (size * (size - 1)) << graph.shift:
        for inward in range(1 + graph.shift):
            bits = random_bits(seed, (row << graph.shift) | inward)
            first, second = _add_column(sketches, row, bits, 1, first, second)
            dense += 1
    if dense > 0:
        counted = _columns_in_union(sketches, row, row)
        sketches.measures[row, _DENSE] = counted
        sketches.measures[row, _COST] = min(max(counted * i64(graph.costs[row]) // dense, counted), 1 << 30)
        shingles[row, 0] = u32(first)
        shingles[row, 1] = u32(second)


@kernel
def _key_by_shingles(item: int, live: I64, shingles: U32Table, lead: int, order: _Order) -> None:
    row = live[item]
    major = i64(mix(u64(shingles[row, lead])) >> u64(1 + order.minor_bits + order.row_bits))
    minor = i64(shingles[row, 1 - lead]) >> (32 - order.minor_bits)
    order.keys[item] = (((major << order.minor_bits) | minor) << order.row_bits) | row


@inline
def _estimated_saving(sketches: _Sketches, one: int, other: int) -> int:
    apart = i64(sketches.measures[one, _DENSE]) + i64(sketches.measures[other, _DENSE])
    costs = i64(sketches.measures[one, _COST]) + i64(sketches.measures[other, _COST])
    return i64(f64((apart - _columns_in_union(sketches, one, other)) * FULL_SAVING) / f64(costs))


@inline
def _run_end(keys: I64, item: int, step: int, window: int, low_bits: int) -> int:
    """The farthest place within the window, in one direction, that has the leading shingle of `item`."""
    limit, place = min(max(item + step * window, 0), len(keys) - 1), item
    if keys[limit] >> low_bits == keys[item] >> low_bits:
        return limit
    while keys[place + step] >> low_bits == keys[item] >> low_bits:
        place += step
    return place


@kernel
def _compare_nearby(
    item: int, order: _Order, window: int, sketches: _Sketches, owners: I32, table: I64Table
) -> None:
    keys, row_mask, low_bits = order.keys, (1 << order.row_bits) - 1, order.minor_bits + order.row_bits
    row = keys[item] & row_mask
    # The order scatters the rows, so each would miss the cache as it enters the window.
    entering = keys[min(item + window + _PREFETCH_PLACES, len(keys) - 1)] & row_mask
    prefetch(sketches.bits, (entering, 0))
    prefetch(sketches.bits, (entering, _WORDS - 1))
    prefetch(sketches.measures, (entering, 0))
    prefetch(owners, entering)
    prefetch(table, (entering, 0))
    prefetch(table, (entering, CANDIDATES - 1))
    own = i64(owners[row])
    first, second, third = max(table[row, 0], own), max(table[row, 1], own), max(table[row, 2], own)
    for near in range(
        _run_end(keys, item, -1, window, low_bits), _run_end(keys, item, 1, window, low_bits) + 1
    ):
        other = keys[near] & row_mask
        owner = i64(owners[other])
        # Ties go to the nearest row. Were they to go to one row, it alone would find a partner.
        nearness = _WIDEST - max(near - item, item - near)
        entry = (((_estimated_saving(sketches, row, other) & ~_WIDEST) | nearness) << 32) | owner
        # No branch here could be predicted, so an entry is cancelled and ranked by arithmetic.
        entry *= i64(owner != own) & i64(owner != first & LOW_HALF)
        entry *= i64(owner != second & LOW_HALF) & i64(owner != third & LOW_HALF)
        third = max(third, min(second, entry))
        second = max(second, min(first, entry))
        first = max(first, entry)
    table[row, 0] = first
    table[row, 1] = second
    table[row, 2] = third


@kernel
def _include_candidate_lengths(
    row: int, graph: Quotient, table: I64Table, min_estimate: int, lengths: I64
) -> None:
    for rank in range(CANDIDATES):
        if table[row, rank] >> 32 >= min_estimate:
            candidate = table[row, rank] & LOW_HALF
            lengths[row] = max(lengths[row], graph.ends[candidate] - graph.starts[candidate])
