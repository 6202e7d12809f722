"""Each user's top k by forward push, with a threshold that falls until the list has converged.

No fixed threshold suits all graphs, or all users of one.
"""

from typing import NamedTuple

from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    F64,
    I8,
    I32,
    I64,
    LANES,
    F64Table,
    I32Table,
    I64Table,
    Private,
    i64,
    inline,
    kernel,
    lane,
    lane_max,
    lane_min,
    lane_sum,
    lane_sync,
)
from gpu_graphmine.rank.forward_push import (
    NO_SLOT,
    NODE,
    OVER_BUDGET,
    OVER_CAPACITY,
    PREVIOUS_SCORE,
    PushState,
    Transitions,
    add_seed,
    add_to_neighbors,
    clear_table,
    get_score,
    measure_progress,
    push_above,
)

# The stopping rule. Its effect on precision is in docs/pagerank.md.
_THRESHOLD_STEP = 3.0
_EXTRAPOLATION_STEPS = 3.0
_TIE_TOLERANCE = 0.002
_MAX_MEAN_GROWTH = 0.2
_NEGLIGIBLE_REMAINDER = 1e-10


class Queries(NamedTuple):
    """Query q asks for the nodes whose `node_types` entry is `requested_types[q]`, for the user `users[q]`."""

    users: I64
    requested_types: I8
    node_types: I8


class TopLists(NamedTuple):
    """For each query, `lengths` nodes in falling order of score, and the error bound or a negative status."""

    nodes: I64Table
    scores: F64Table
    lengths: I64
    bounds: F64


@inline
def _precedes_entry(score: float, node: int, lists: TopLists, query: int, position: int) -> bool:
    listed_score = lists.scores[query, position]
    return score > listed_score or (score == listed_score and node < lists.nodes[query, position])


@inline
def _insert_node(lists: TopLists, query: int, position: int, score: float, node: int) -> None:
    """Insertion sort from the free `position`, moving `LANES` entries at a time."""
    moved_count = LANES
    while moved_count == LANES:
        source, moved_node, moved_score = position - 1 - lane(), 0, 0.0
        is_moved = source >= 0 and _precedes_entry(score, node, lists, query, source)
        if is_moved:
            moved_node, moved_score = lists.nodes[query, source], lists.scores[query, source]
        moved_count = lane_sum(i64(is_moved))
        if is_moved:
            lists.nodes[query, source + 1], lists.scores[query, source + 1] = moved_node, moved_score
        position -= moved_count
    if lane() == 0:
        lists.nodes[query, position], lists.scores[query, position] = node, score
    lane_sync()


@inline
def _select_top(
    state: PushState, first_slot: int, count: int, queries: Queries, lists: TopLists, query: int
) -> int:
    """Fill the query's list from the slots `first_slot` to `count`, and return its length."""
    members, values = state[1], state[2]
    length, k = 0, lists.nodes.shape[1]
    while first_slot < count:
        slot, is_listed = first_slot + lane(), False
        if slot < count:
            node, score = i64(members[NODE, slot]), get_score(values, slot)
            if score > 0.0 and (length < k or _precedes_entry(score, node, lists, query, k - 1)):
                is_listed = queries.node_types[node] == queries.requested_types[query]
        slot = lane_min(slot if is_listed else NO_SLOT)
        first_slot += LANES
        if slot != NO_SLOT:
            _insert_node(lists, query, min(length, k - 1), get_score(values, slot), i64(members[NODE, slot]))
            length, first_slot = min(length + 1, k), slot + 1
    return length


@inline
def _has_converged(
    state: PushState, first_slot: int, count: int, queries: Queries, lists: TopLists, query: int
) -> bool:
    """Whether a full list would keep its members if every score went on growing as since the last test."""
    members, values = state[1], state[2]
    k = lists.nodes.shape[1]
    min_inside, max_outside, growth_inside = 1e300, 0.0, 0.0
    for slot in range(first_slot + lane(), count, LANES):
        node, score = i64(members[NODE, slot]), get_score(values, slot)
        growth = score - values[PREVIOUS_SCORE, slot]
        values[PREVIOUS_SCORE, slot] = score
        if queries.node_types[node] == queries.requested_types[query]:
            if node == lists.nodes[query, k - 1] or _precedes_entry(score, node, lists, query, k - 1):
                min_inside = min(min_inside, score + _EXTRAPOLATION_STEPS * growth)
                growth_inside += growth / score
            else:
                max_outside = max(max_outside, score + _EXTRAPOLATION_STEPS * growth)
    min_inside = lane_min(min_inside)
    max_outside = lane_max(max_outside)
    growth_inside = lane_sum(growth_inside)
    return growth_inside <= _MAX_MEAN_GROWTH * k and max_outside <= min_inside * (1.0 + _TIE_TOLERANCE)


@kernel(lanes=BY_LENGTH)
def push_to_top_k(
    item: int,
    query_indices: I64,
    walk: Transitions,
    queries: Queries,
    table: Private[I32],
    members: Private[I32Table],
    values: Private[F64Table],
    lists: TopLists,
) -> None:
    """Rank the nodes beyond a user's neighbors, which take the first slots."""
    state, query = (table, members, values), query_indices[item]
    add_seed(walk, state, 0, queries.users[query], 1.0)
    count, has_fitted = add_to_neighbors(walk, state, 1, queries.users[query], 0.0)
    first_slot, budget, length = count, walk.max_work, 0
    threshold, test_threshold, bound, max_total = 1.0, 1.0, OVER_BUDGET, 1.0
    while has_fitted:
        count, budget, has_fitted = push_above(walk, state, count, threshold, budget)
        total, remainder, threshold, volume = measure_progress(walk, state, count)
        is_exhausted, max_total = remainder <= _NEGLIGIBLE_REMAINDER * total, total + remainder
        if has_fitted and (threshold <= test_threshold or is_exhausted):
            test_threshold = threshold / _THRESHOLD_STEP
            length = _select_top(state, first_slot, count, queries, lists, query)
            is_full = length == lists.nodes.shape[1]
            if is_exhausted or (is_full and _has_converged(state, first_slot, count, queries, lists, query)):
                bound = remainder / max_total
        if bound != OVER_BUDGET or budget <= 0 or volume > walk.max_volume:
            break
    clear_table(walk, state, count)
    for position in range(lane(), length, LANES):
        lists.scores[query, position] /= max_total
    if lane() == 0:
        lists.lengths[query] = length
        lists.bounds[query] = bound if has_fitted else OVER_CAPACITY
