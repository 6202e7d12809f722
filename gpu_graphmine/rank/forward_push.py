"""Forward push: personalized PageRank that visits only the part of the graph that the walk reaches.

Each visited node has a residual, which is score that it has yet to pass on. A pass goes through the visited nodes
in order and pushes those with much residual per arc. A total residual R can add at most R alpha / (1 - alpha) to
the scores, which bounds the error.

One walk is one item. Its lanes divide the arcs of a push and the scans between pushes, while the pushes keep
their order, so every device makes the same pushes.
"""

from typing import NamedTuple

from gpu_graphmine.engine.intrinsics import (
    F64,
    I32,
    I64,
    LANES,
    F64Table,
    I32Table,
    atomic_cas,
    f32,
    f64,
    host_loop,
    i64,
    inline,
    lane,
    lane_min,
    lane_prefix,
    lane_sum,
    lane_sync,
    relaxed_load,
    relaxed_store,
)

OVER_BUDGET, OVER_CAPACITY = -1.0, -2.0
"""Reported in place of an error bound by a push that has stopped early."""
NO_SLOT = 1 << 62
NODE, COST = range(2)
RESIDUAL, ESTIMATE, PREVIOUS_SCORE = range(3)
_NODE_COST = 2  # in arcs
_THRESHOLD_FRACTION = 0.8  # of the mean residual per arc

type PushState = tuple[I32, I32Table, F64Table]
"""A worker's scratch arrays.

The first maps a node to its slot plus one, and is zero between walks. It is indexed by node id if it has an entry
for every node, and is otherwise a hash table whose size is a power of two. The others are indexed by
`[NODE or COST, slot]` and `[RESIDUAL, ESTIMATE or PREVIOUS_SCORE, slot]`, with slots in order of first visit.
"""


class Transitions(NamedTuple):
    """The walk, as in `Walk`. A push stops beyond `max_volume` arcs at visited nodes or `max_work` steps."""

    indptr: I64
    targets: I32
    probabilities: F64
    gain: F64
    out_weight: F64
    alpha: float
    max_volume: int
    max_work: int


@inline
def _is_hashed(walk: Transitions, table: I32) -> bool:
    return LANES > 1 and len(table) < len(walk.gain)


@inline
def _hash_node(table: I32, node: int) -> int:
    """Runs of eight ids stay adjacent, since a row's neighbors often are."""
    return ((((((node >> 3) * 0x9E3779B1) & 0xFFFFFFFF) * len(table)) >> 32) + node) & (len(table) - 1)


@inline
def _find_slot(walk: Transitions, state: PushState, node: int) -> int:
    """The node's slot, or -1."""
    table, members = state[0], state[1]
    if not _is_hashed(walk, table):
        return i64(table[node]) - 1
    position = _hash_node(table, node)
    while table[position] != 0 and members[NODE, i64(table[position]) - 1] != node:
        position = (position + 1) & (len(table) - 1)
    return i64(table[position]) - 1


@inline
def _add_node(walk: Transitions, state: PushState, node: int, slot: int) -> None:
    table, members, values = state[0], state[1], state[2]
    members[NODE, slot] = node
    members[COST, slot] = min(walk.indptr[node + 1] - walk.indptr[node] + _NODE_COST, 0x7FFFFFFF)
    values[RESIDUAL, slot], values[ESTIMATE, slot], values[PREVIOUS_SCORE, slot] = 0.0, 0.0, 0.0
    if _is_hashed(walk, table):
        position = _hash_node(table, node)
        while atomic_cas(table, position, 0, slot + 1) != 0:
            position = (position + 1) & (len(table) - 1)
    else:
        table[node] = slot + 1


@inline
def clear_table(walk: Transitions, state: PushState, count: int) -> None:
    table, members = state[0], state[1]
    lane_sync()
    for slot in range(lane(), count, LANES):
        node = i64(members[NODE, slot])
        if _is_hashed(walk, table):
            # A lane that finds an entry cleared can stop, since the lane that cleared it goes on.
            position = _hash_node(table, node)
            while relaxed_load(table, position) != 0:
                relaxed_store(table, position, 0)
                position = (position + 1) & (len(table) - 1)
        else:
            table[node] = 0


@inline
def add_seed(walk: Transitions, state: PushState, slot: int, node: int, probability: float) -> None:
    values = state[2]
    if lane() == 0:
        _add_node(walk, state, node, slot)
        values[RESIDUAL, slot] = probability
    lane_sync()


@inline
def add_to_neighbors(
    walk: Transitions, state: PushState, count: int, node: int, amount: float
) -> tuple[int, bool]:
    """Add `amount` times each arc's probability to its target. Returns the new count, and whether all fitted."""
    values, end = state[2], walk.indptr[node + 1]
    for first_arc in range(walk.indptr[node], end, LANES):
        arc, target, slot = first_arc + lane(), 0, 0
        if LANES == 1 or arc < end:
            target = i64(walk.targets[arc])
            slot = _find_slot(walk, state, target)
        new_count = lane_sum(i64(slot < 0))
        if new_count > 0:
            if count + new_count > values.shape[1]:
                return count, False
            new_slot = count + lane_prefix(i64(slot < 0))
            if slot < 0:
                slot = new_slot
                _add_node(walk, state, target, slot)
            count += new_count
        if LANES == 1 or arc < end:
            values[RESIDUAL, slot] += (
                amount * walk.probabilities[arc] if len(walk.probabilities) > 0 else amount
            )
        lane_sync()
    return count, True


@inline
def push_above(
    walk: Transitions, state: PushState, count: int, threshold: float, budget: int
) -> tuple[int, int, bool]:
    """One pass, including the nodes that it visits. Returns the count, the budget left, and whether all fitted."""
    members, values = state[1], state[2]
    first_slot, has_fitted = 0, True
    while first_slot < count and budget > 0 and has_fitted:
        slot = first_slot + lane()
        is_pushed = slot < count and values[RESIDUAL, slot] > threshold * f64(members[COST, slot])
        slot = lane_min(slot if is_pushed else NO_SLOT)
        first_slot += LANES
        if slot != NO_SLOT:
            node = i64(members[NODE, slot])
            sent = values[RESIDUAL, slot] * walk.gain[node]
            lane_sync()
            if lane() == 0:
                values[ESTIMATE, slot] += sent * walk.out_weight[node]
                values[RESIDUAL, slot] = 0.0
            budget -= i64(members[COST, slot])
            count, has_fitted = add_to_neighbors(walk, state, count, node, sent * walk.alpha)
            first_slot = slot + 1
    lane_sync()
    return count, budget - count, has_fitted


@inline
def measure_progress(walk: Transitions, state: PushState, count: int) -> tuple[float, float, float, int]:
    """The score so far, the most that may still be added, the next threshold, and the volume."""
    members, values = state[1], state[2]
    residual, estimate, volume = 0.0, 0.0, 0
    for slot in range(lane(), count, LANES):
        residual += values[RESIDUAL, slot]
        estimate += values[ESTIMATE, slot]
        volume += i64(members[COST, slot])
    residual = lane_sum(residual)
    estimate = lane_sum(estimate)
    volume = lane_sum(volume)
    # Rounding to float32 hides the order of the additions, which depends on the number of lanes.
    threshold = f64(f32(_THRESHOLD_FRACTION * residual / f64(volume)))
    return estimate + residual, residual * walk.alpha / (1.0 - walk.alpha), threshold, volume


@inline
def get_score(values: F64Table, slot: int) -> float:
    return values[ESTIMATE, slot] + values[RESIDUAL, slot]


@host_loop
def push_to_tolerance(
    walk: Transitions,
    table: I32,
    members: I32Table,
    values: F64Table,
    seeds: I64,
    probabilities: F64,
    tol: float,
) -> tuple[int, float]:
    """Returns a count and the error bound, or `OVER_BUDGET`. That many slots have their scores as `ESTIMATE`."""
    state = table, members, values
    count, budget, threshold, bound = len(seeds), walk.max_work, 1.0, OVER_BUDGET
    for slot in range(count):
        add_seed(walk, state, slot, seeds[slot], probabilities[slot])
    while True:
        count, budget, _ = push_above(walk, state, count, threshold, budget)
        total, remainder, threshold, volume = measure_progress(walk, state, count)
        if 2.0 * remainder <= tol * total:
            bound = 2.0 * remainder / total
        if bound != OVER_BUDGET or budget <= 0 or volume > walk.max_volume:
            break
    for slot in range(count):
        values[ESTIMATE, slot] = get_score(values, slot) / total
    clear_table(walk, state, count)
    return count, bound
