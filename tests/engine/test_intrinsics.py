"""Each word and primitive means the same on every device."""

from typing import NamedTuple

import numpy as np
import pytest

from gpu_graphmine.engine.hashing import below, random_bits, seed_bits, unit_float
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    F64,
    I32,
    I64,
    LANES,
    U64,
    WARP,
    Bits,
    F64Table,
    I64Table,
    Marks,
    Private,
    Shared,
    Tally,
    atomic_add,
    atomic_cas,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    exp,
    fabs,
    find_in_row,
    host_loop,
    i64,
    inline,
    kernel,
    lane,
    lane_add,
    lane_max,
    lane_min,
    lane_prefix,
    lane_sum,
    lane_sync,
    lane_votes,
    load_four,
    log,
    mark_row,
    popcount,
    prefetch,
    sqrt,
    tally,
    team_sum,
    u64,
    unmark_row,
)
from gpu_graphmine.primitives.arrays import distinct, offsets_from_counts


@kernel
def use_atomics(item: int, values: I64, cells: I64, total: F64, counts: Tally[I32]) -> None:
    atomic_add(cells, 0, values[item])
    atomic_min(cells, 1, values[item])
    atomic_max(cells, 2, values[item])
    atomic_or(cells, 3, 1 << (item % 40))
    previous = atomic_exchange(cells, 4, values[item])
    atomic_add(cells, 5, previous)
    if atomic_cas(cells, 6, 0, -1) == 0:
        atomic_add(cells, 7, 1)
    atomic_add(total, 0, 0.5)
    tally(counts, values[item] % 3, 1)


@kernel(lanes=WARP)
def reduce_rows(row: int, values: I64Table, copy: Private[I64], out: I64Table) -> None:
    for column in range(lane(), values.shape[1], LANES):
        copy[values.shape[1] - 1 - column] = values[row, column]
    lane_sync()
    total, minimum, maximum = 0, 1 << 62, -(1 << 62)
    for column in range(lane(), len(copy), LANES):
        total, minimum, maximum = total + copy[column], min(minimum, copy[column]), max(maximum, copy[column])
    total = lane_sum(total)
    minimum = lane_min(minimum)
    maximum = lane_max(maximum)
    if lane() == 0:
        out[row, 0], out[row, 1], out[row, 2] = total, minimum, maximum


@kernel(lanes=WARP)
def running_sums(row: int, values: I64Table, sums: I64Table, odd_before: I64Table) -> None:
    total, odd = 0, 0
    for column in range(lane(), values.shape[1], LANES):
        sums[row, column] = total + lane_prefix(values[row, column])
        total += lane_sum(values[row, column])
        votes = lane_votes(values[row, column] % 2 == 1)
        odd_before[row, column] = odd + popcount(votes & u64((1 << lane()) - 1))
        odd += popcount(votes)


class Draws(NamedTuple):
    seed: Bits
    bits: U64
    scaled: F64Table


@inline
def draw(draws, item):
    return random_bits(draws.seed, item)


@kernel
def use_numbers(item: int, draws: Draws) -> None:
    prefetch(draws.bits, item)
    draws.bits[item] = draw(draws, item)
    x = unit_float(draws.bits[item])
    draws.scaled[item, 0] = below(draws.bits[item], 1000)
    draws.scaled[item, 1] = popcount(draws.bits[item])
    draws.scaled[item, 2] = sqrt(x) + log(x) + exp(x) + fabs(-x)
    draws.scaled[item, 3] = (item - 7) // 3 * 10 + (item - 7) % 3


@kernel
def look_up(key: int, row: I32, marks: Marks, out: I64) -> None:
    mark_row(marks, row, 1, len(row))
    out[key] = find_in_row(marks, row, 1, len(row), key)
    unmark_row(marks, row, 1, len(row))


@kernel(lanes=WARP)
def look_up_together(item: int, row: I32, marks: Marks, out: I64) -> None:
    mark_row(marks, row, 1, len(row))
    for key in range(lane(), len(out), LANES):
        out[key] = find_in_row(marks, row, 1, len(row), key)
    unmark_row(marks, row, 1, len(row))


@host_loop
def sum_draws(count: int, draws: Draws) -> int:
    total = 0
    for item in range(count):
        total += below(draw(draws, item), 1000)
    return total


@kernel(lanes=BY_LENGTH)
def scan_rows(row: int, offsets: I64, values: I64, prefixes: I64, extremes: I64Table) -> None:
    total, minimum, maximum = 0, 1 << 62, -1
    for first in range(offsets[row], offsets[row + 1], LANES):
        is_inside = first + lane() < offsets[row + 1]
        value = values[first + lane()] if is_inside else 0
        prefix = total + lane_prefix(value)
        total += lane_sum(value)
        if is_inside:
            prefixes[first + lane()], minimum, maximum = prefix, min(minimum, value), max(maximum, value)
    minimum = lane_min(minimum)
    maximum = lane_max(maximum)
    if lane() == 0:
        extremes[row, 0], extremes[row, 1] = minimum, maximum


@kernel(lanes=BY_LENGTH)
def sum_rows(row: int, offsets: I64, values: I64, sums: I64, lane_counts: I64) -> None:
    total = 0
    for index in range(offsets[row] + lane(), offsets[row + 1], LANES):
        total += values[index]
    lane_add(sums, row, total)
    if lane() == 0:
        lane_counts[row] = LANES


@kernel(lanes=256)
def count_digits(row: int, values: I32, histogram: Shared[I32], counts: I64Table) -> None:
    for index in range(1000 * row + 4 * lane(), 1000 * (row + 1), 4 * LANES):
        a, b, c, d = load_four(values, index)
        atomic_add(histogram, (i64(a) + b + c + d) % 10, 1)
    lane_sync()
    for digit in range(lane(), 10, LANES):
        counts[row, digit], histogram[digit] = histogram[digit], 0


@kernel(lanes=WARP)
def sum_in_teams(item: int, values: I64Table, sums: I64) -> None:
    width = min(LANES, 4)
    for row in range(lane() // width, len(values), LANES // width):
        total = 0
        for column in range(lane() % width, row + 1, width):
            total += values[row, column]
        total = team_sum(total, width)
        if lane() % width == 0:
            sums[row] = total


ROW_LENGTHS = [1, 8, 9, 3, 32, 33, 256, 257, 2, 8192, 8193, 20]


def launch_over_rows(engine, routine, lengths, *outputs):
    offsets = np.r_[0, np.cumsum(lengths)]
    values = np.random.default_rng(3).integers(1000, size=offsets[-1])
    schedule = engine.schedule_rows(len(lengths), lambda: engine.asarray(lengths))
    engine.launch(routine, schedule, engine.asarray(offsets), engine.asarray(values), *outputs)
    return np.split(values, offsets[1:-1])


def test_lane_operations_agree_for_every_lane_count(engine):
    prefixes, extremes = engine.xp.empty(sum(ROW_LENGTHS), np.int64), engine.xp.empty((12, 2), np.int64)
    rows = launch_over_rows(engine, scan_rows, ROW_LENGTHS, prefixes, extremes)
    assert prefixes.tolist() == np.concatenate([row.cumsum() - row for row in rows]).tolist()
    assert extremes.tolist() == [[row.min(), row.max()] for row in rows]


def test_short_rows_are_packed_and_long_rows_span_blocks(engine):
    lengths = [0, *ROW_LENGTHS, 300_000]
    sums, lane_counts = engine.xp.zeros((2, len(lengths)), np.int64)
    rows = launch_over_rows(engine, sum_rows, lengths, sums, lane_counts)
    assert sums.tolist() == [row.sum() for row in rows]
    if engine.name == "gpu":
        assert (np.array(lengths) / lane_counts.tolist()).max() <= 32
        assert max(lane_counts[:3].tolist()) == 4


def test_a_block_shares_its_scratch_memory(engine):
    values = np.random.default_rng(4).integers(100, size=50_000, dtype=np.int32)
    counts = engine.xp.empty((50, 10), np.int64)
    engine.launch(count_digits, 50, engine.asarray(values), engine.shared(10, np.int32), counts)
    digits = values.reshape(50, -1, 4).sum(axis=2) % 10
    assert counts.tolist() == [np.bincount(row, minlength=10).tolist() for row in digits]


def test_teams_of_a_warp_may_diverge(engine):
    values, sums = np.random.default_rng(5).integers(100, size=(21, 21)), engine.xp.empty(21, np.int64)
    engine.launch(sum_in_teams, 1, engine.asarray(values), sums)
    assert sums.tolist() == np.tril(values).sum(axis=1).tolist()


def test_atomics(engine):
    values = np.random.default_rng(0).integers(-(2**40), 2**40, 50_000)
    cells, total, counts = engine.xp.zeros(8, np.int64), engine.xp.zeros(1), engine.tallies(3, np.int32)
    engine.launch(use_atomics, len(values), engine.asarray(values), cells, total, counts)
    cells = cells.tolist()
    assert cells[:4] == [values.sum(), values.min(), values.max(), 2**40 - 1]
    assert (cells[4] + cells[5], cells[6], cells[7]) == (values.sum(), -1, 1)
    assert float(total[0]) == len(values) / 2
    assert counts.sum(axis=0).tolist() == np.bincount(values % 3).tolist()


def test_lanes_and_private_rows(engine):
    values = np.random.default_rng(1).integers(-1000, 1000, (40, 75))
    out, scratch = engine.xp.empty((40, 3), np.int64), engine.scratch(75, np.int64, workers=6)
    engine.launch(reduce_rows, 40, engine.asarray(values), scratch, out, work=10**6)
    assert out.tolist() == np.stack([values.sum(1), values.min(1), values.max(1)], axis=1).tolist()


def test_lanes_see_those_below_them(engine):
    values = np.random.default_rng(2).integers(0, 1000, (5, 96))
    sums, odd_before = engine.xp.empty((2, 5, 96), np.int64)
    engine.launch(running_sums, 5, engine.asarray(values), sums, odd_before)
    assert sums.tolist() == (values.cumsum(1) - values).tolist()
    assert odd_before.tolist() == ((values % 2).cumsum(1) - values % 2).tolist()


def test_random_numbers_and_arithmetic(engine):
    draws = Draws(np.uint64(1234567), engine.xp.empty(20, np.uint64), engine.xp.empty((20, 4)))
    engine.launch(use_numbers, 20, draws)
    bits, scaled = draws.bits.tolist(), engine.to_host(draws.scaled)
    assert bits[1:3] == [6457827717110365317, 3203168211198807973]  # SplitMix64's published test vector
    assert scaled[:, 0].tolist() == [b * 1000 >> 64 for b in bits]
    assert scaled[:, 1].tolist() == [b.bit_count() for b in bits]
    x = np.array(bits) / 2**64
    assert scaled[:, 2] == pytest.approx(np.sqrt(x) + np.log(x) + np.exp(x) + x)
    assert scaled[:, 3].tolist() == [i // 3 * 10 + i % 3 for i in range(-7, 13)]
    assert sum_draws(20, Draws(draws.seed, np.empty(0, np.uint64), scaled)) == scaled[:, 0].sum()


def test_seeds_differ_by_number_and_purpose():
    assert len({seed_bits(0), seed_bits(1), seed_bits(0, "a"), seed_bits(-1), seed_bits(2**70)}) == 5


@pytest.mark.parametrize("length", [0, 1, 31, 32, 63, 64, 640, 641])
def test_lookup_in_rows_of_each_size_class(engine, length):
    row = np.sort(np.random.default_rng(length).choice(4000, length, replace=False))
    out, expected = engine.xp.empty(4000, np.int64), np.full(4000, -1)
    expected[row] = np.arange(length)
    engine.launch(look_up_together, 1, engine.asarray(np.r_[0, row], np.int32), engine.marks(4000), out)
    assert out.tolist() == expected.tolist()


def test_row_lookup(engine):
    out = engine.xp.empty(8, np.int64)
    engine.launch(look_up, 8, engine.asarray([0, 2, 3, 7], np.int32), engine.marks(8), out)
    assert out.tolist() == [-1, -1, 0, 1, -1, -1, -1, 2]


@pytest.mark.parametrize(("low", "high"), [(0, 50), (-50, 50), (0, 2**62)])
@pytest.mark.parametrize("size", [0, 1, 300_001])
def test_sorting_primitives(engine, low, high, size):
    keys = np.random.default_rng(size).integers(low, high, size)
    assert np.array_equal(engine.to_host(engine.order(engine.asarray(keys))), np.argsort(keys, kind="stable"))
    assert np.array_equal(engine.to_host(engine.sort(engine.asarray(keys.copy()))), np.sort(keys))
    assert np.array_equal(engine.to_host(distinct(engine, engine.asarray(keys.copy()))), np.unique(keys))


def test_offsets_are_64_bit(engine):
    counts = engine.asarray([2**31 - 1] * 2, np.int32)
    assert offsets_from_counts(engine, counts).tolist() == [0, 2**31 - 1, 2**32 - 2]


def test_a_wrong_argument_is_refused(engine):
    row, out = engine.asarray([0, 2], np.int32), engine.xp.empty(8, np.int64)
    for args in [(row.astype(np.int64), engine.marks(8), out), (row, engine.marks(8), out[::2]), (row, out)]:
        with pytest.raises(TypeError):
            engine.launch(look_up, 2, *args)
