"""Peeling: remove, a layer at a time, every member whose count has fallen to the current level.

Cores peel nodes by degree, and trusses peel edges by triangles. A round either removes one layer or scans the
remaining members for the first layer of a new level. Each launch derives its round from the previous launch's
row of `Peeling.rounds`, so the host enqueues many launches between two reads. Narrow rounds can number half the
graph, as on a path, so one worker runs consecutive narrow rounds within a launch.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cpu_fallback.kernel import Kernel
from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    I32,
    I64,
    LANES,
    I64Table,
    atomic_add,
    atomic_max,
    i64,
    inline,
    lane,
    lane_max,
    lane_prefix,
    lane_sum,
    lane_sync,
    relaxed_store,
)

NEVER = 2**31 - 1
"""The layer of a member that has not been peeled."""
PEELING_LANES = 8
_CHUNK_LENGTH = 8 * PEELING_LANES
_MEMBER_BITS = 38  # a queue entry is `chunk << _MEMBER_BITS | member`
_MAX_NARROW_ENTRIES_PER_THREAD, _MAX_NARROW_ENTRIES_PER_TEAM = 512, 4
_SCANNED_MEMBERS_PER_ENTRY = 16  # take about as long as removing one
_MAX_ENTRIES_PER_LAUNCH = 1 << 20  # then Python can act on Ctrl-C
_STEPS_PER_MEMBER = 32
_ITEMS_PER_THREAD = 16
_FIRST_LAUNCH_COUNT, _MAX_LAUNCH_COUNT = 4, 64

# Columns of `Peeling.rounds`. The first six describe a round, and the others are counters that it updates.
_PHASE, _LEVEL, _LAYER, _TAIL, _REMAINING, _BUFFER, _QUEUED, _KEPT, _MIN_COUNT_COMPLEMENT = range(9)
_REMOVE, _SCAN, _DONE = range(3)

type Batch = tuple[int, int, int, int, int, int, int]
"""One worker's part of a round: a range of the queue, then the fields indexed below."""
FIRST, LAST, LAYER, _BATCH_LEVEL, _BATCH_TAIL, _STEP, _SERIAL_WORK = range(7)


class Peeling(NamedTuple):
    counts: I32
    layers: I32
    layer_levels: I32
    queue: I64
    chunk_counts: I32
    """The queue entries of each member, which split its row into chunks. Empty if rows are not split."""
    remaining: I64Table
    """Two buffers for the members that the last scan kept."""
    rounds: I64Table
    max_level: int
    worker_count: int


def peel(
    engine: Engine,
    counts: Array,
    get_row_lengths: Callable[[], Array],
    remove: Kernel,
    *args: Any,
    max_level: int | None = None,
) -> tuple[Array, Array]:
    """The int32 layer of each member, counted from 1, and the int32 level of each layer. Modifies `counts`.

    `remove(worker, peeling, *args, step)` is a kernel in the form that `get_first_batch` describes. With
    `max_level`, that is the only level, and the members that outlast it have the layer NEVER.
    """
    xp, size = engine.xp, len(counts)
    chunk_counts, entry_count = xp.empty(0, np.int32), size
    if engine.warp_lanes > 1:
        chunk_counts = ((xp.maximum(get_row_lengths(), 1) - 1) // _CHUNK_LENGTH + 1).astype(np.int32)
        entry_count = int(chunk_counts.sum())
    worker_count = engine.count_workers(remove, _STEPS_PER_MEMBER * entry_count, PEELING_LANES)
    if engine.warp_lanes == 1 and worker_count > 1:
        worker_count *= _ITEMS_PER_THREAD
    launch_count, max_launch_count = (
        (_FIRST_LAUNCH_COUNT, _MAX_LAUNCH_COUNT) if engine.is_asynchronous else (1, 1)
    )
    rounds = xp.zeros((max_launch_count + 1, _MIN_COUNT_COMPLEMENT + 1), np.int64)
    rounds[0, _LEVEL] = -1 if max_level is None else max_level - 1
    rounds[0, _REMAINING] = size
    state = Peeling(
        counts,
        layers=xp.full(size, NEVER, np.int32),
        layer_levels=xp.empty(size + 1, np.int32),
        queue=xp.empty(entry_count, np.int64),
        chunk_counts=chunk_counts,
        remaining=xp.empty((2, size), np.int64),
        rounds=rounds,
        max_level=NEVER if max_level is None else min(max_level, NEVER - 1),
        worker_count=worker_count,
    )
    while True:
        steps = range(1, launch_count + 1)
        engine.launch_steps(remove, worker_count, steps, state, *args, work=_STEPS_PER_MEMBER * size)
        if int(rounds[launch_count, _PHASE]) == _DONE:
            return state.layers, state.layer_levels
        rounds[0] = rounds[launch_count]
        rounds[1:] = 0
        launch_count = min(2 * launch_count, max_launch_count)


@inline
def get_first_batch(worker: int, state: Peeling, step: int) -> Batch:
    """The queue entries that a worker removes. It then calls `get_next_batch` until the range is empty."""
    return _run_until_removal(worker, state, step, 0)


@inline
def get_next_batch(state: Peeling, batch: Batch) -> Batch:
    if batch[_SERIAL_WORK] == 0:
        return 0, 0, 0, 0, 0, 0, 0
    return _run_until_removal(0, state, batch[_STEP], batch[_SERIAL_WORK])


@inline
def get_member(state: Peeling, position: int) -> int:
    return state.queue[position] & ((1 << _MEMBER_BITS) - 1)


@inline
def get_chunk(state: Peeling, position: int, first: int, last: int) -> tuple[int, int]:
    """The part of a member's row [first, last) that its queue entry at `position` covers."""
    if LANES == 1:
        return first, last
    first += (state.queue[position] >> _MEMBER_BITS) * _CHUNK_LENGTH
    return first, min(first + _CHUNK_LENGTH, last)


@inline
def decrement_count(state: Peeling, batch: Batch, member: int) -> None:
    """Subtract one from a member's count, and put it in the next layer if that reaches the level."""
    if i64(atomic_add(state.counts, member, -1)) == batch[_BATCH_LEVEL] + 1:
        offset = atomic_add(state.rounds, (batch[_STEP], _QUEUED), _count_entries(state, member))
        _enqueue_member(state, member, batch[LAYER] + 1, batch[_BATCH_TAIL] + offset)


@inline
def _count_entries(state: Peeling, member: int) -> int:
    if LANES == 1:
        return 1
    return i64(state.chunk_counts[member])


@inline
def _enqueue_member(state: Peeling, member: int, layer: int, position: int) -> None:
    # Other workers only compare this with the layer being removed, which both values exceed.
    relaxed_store(state.layers, member, layer)
    for chunk in range(_count_entries(state, member)):
        state.queue[position + chunk] = (chunk << _MEMBER_BITS) | member


@inline
def _run_until_removal(worker: int, state: Peeling, step: int, serial_work: int) -> Batch:
    """Start the next round, and run it if it is a scan. `serial_work` is 0 for a launch's first round."""
    rounds = state.rounds
    max_narrow_entries = _MAX_NARROW_ENTRIES_PER_TEAM
    if LANES == 1:
        max_narrow_entries = _MAX_NARROW_ENTRIES_PER_THREAD
    while True:
        lane_sync()
        previous = step if serial_work > 0 else step - 1
        level, layer = rounds[previous, _LEVEL], rounds[previous, _LAYER]
        remaining_count, buffer = rounds[previous, _REMAINING], rounds[previous, _BUFFER]
        head = rounds[previous, _TAIL]
        tail = head + rounds[previous, _QUEUED]
        next_level = level + 1
        if rounds[previous, _PHASE] == _SCAN:
            remaining_count, buffer = rounds[previous, _KEPT], 1 - buffer
            next_level = NEVER - rounds[previous, _MIN_COUNT_COMPLEMENT]
        phase, work = _REMOVE, tail - head
        if tail > head:
            layer += 1
        else:
            phase, level, work = _SCAN, next_level, remaining_count // _SCANNED_MEMBERS_PER_ENTRY + 1
        if tail == len(state.queue) or level > state.max_level:  # once all have a layer, counts do not matter
            phase, work = _DONE, 0
        is_narrow = work <= max_narrow_entries or state.worker_count == 1
        if serial_work > 0 and (not is_narrow or serial_work > _MAX_ENTRIES_PER_LAUNCH):
            break
        lane_sync()
        if worker == 0 and lane() == 0:
            rounds[step, _PHASE], rounds[step, _LEVEL], rounds[step, _LAYER] = phase, level, layer
            rounds[step, _TAIL], rounds[step, _REMAINING], rounds[step, _BUFFER] = (
                tail,
                remaining_count,
                buffer,
            )
            if tail > head:
                state.layer_levels[layer] = level
            if serial_work > 0:
                rounds[step, _QUEUED], rounds[step, _KEPT], rounds[step, _MIN_COUNT_COMPLEMENT] = 0, 0, 0
        lane_sync()
        worker_count = (
            1 if is_narrow else min(state.worker_count, work if phase == _REMOVE else work // LANES + 1)
        )
        if phase == _DONE or worker >= worker_count:
            break
        serial_work = serial_work + work if is_narrow else 0
        size = work if phase == _REMOVE else remaining_count
        first, last = size * worker // worker_count, size * (worker + 1) // worker_count
        batch = head + first, head + last, layer, level, tail, step, serial_work
        if phase == _REMOVE:
            return batch
        _scan_remaining(state, batch, buffer, first, last)
        if not is_narrow:
            break
    return 0, 0, 0, 0, 0, 0, 0


@inline
def _reserve_positions(state: Peeling, batch: Batch, counter: int, count: int) -> int:
    """The first of this lane's `count` positions, with one atomic for all lanes."""
    prefix = lane_prefix(count)
    base = 0
    if lane() == LANES - 1 and prefix + count > 0:
        base = atomic_add(state.rounds, (batch[_STEP], counter), prefix + count)
    return prefix + lane_sum(base)


@inline
def _scan_remaining(state: Peeling, batch: Batch, buffer: int, first: int, last: int) -> None:
    """Enqueue the members at the level, and copy those above it to the other buffer."""
    level = batch[_BATCH_LEVEL]
    min_unpeeled_count = level if state.max_level == NEVER else 0
    # The first scan has all members, which are not listed.
    is_listed = batch[_BATCH_LEVEL] > 0 and state.max_level == NEVER
    entry_count, kept_count, min_count = 0, 0, NEVER
    for index in range(first + lane(), last, LANES):
        member = state.remaining[buffer, index] if is_listed else index
        count = i64(state.counts[member])
        entry_count += i64(count <= level) * i64(count >= min_unpeeled_count) * _count_entries(state, member)
        kept_count += i64(count > level)
        min_count = min(min_count, count if count > level else NEVER)
    queue_position = batch[_BATCH_TAIL] + _reserve_positions(state, batch, _QUEUED, entry_count)
    kept_position = _reserve_positions(state, batch, _KEPT, kept_count)
    complement = lane_max(NEVER - min_count)
    if lane() == 0:
        atomic_max(state.rounds, (batch[_STEP], _MIN_COUNT_COMPLEMENT), complement)
    for index in range(first + lane(), last, LANES):
        member = state.remaining[buffer, index] if is_listed else index
        count = i64(state.counts[member])
        if count > level:
            state.remaining[1 - buffer, kept_position] = member
            kept_position += 1
        elif count >= min_unpeeled_count:
            _enqueue_member(state, member, batch[LAYER] + 1, queue_position)
            queue_position += _count_entries(state, member)
