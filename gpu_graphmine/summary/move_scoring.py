"""One sweep of moves: a class of twins leaves its supernode for that of a similar class, or to be alone.

Merging can never undo an early choice. Moves can, and they bring most of the lead over greedy merging.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import random_bits
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    LANES,
    Bits,
    I64Table,
    Marks,
    Private,
    atomic_add,
    find_in_row,
    i64,
    inline,
    kernel,
    lane,
    lane_sum,
    lane_sync,
    mark_row,
    u64,
    unmark_row,
)
from gpu_graphmine.summary.candidates import CANDIDATES, find_candidates, schedule_scoring
from gpu_graphmine.summary.gains import added_by_row, cost_at_size, edges_to
from gpu_graphmine.summary.matching import SCORE_BITS, match
from gpu_graphmine.summary.quotient import (
    LOW_HALF,
    Quotient,
    inner_cost,
    pair_cost,
    prefetch_for_later_row,
    size_at,
)

DRAW_BITS = 8
_LARGEST_GAIN = (1 << (SCORE_BITS - DRAW_BITS)) - 1
# A quarter of the moves that gain nothing are made too, which leads off plateaus.
_MIN_NEUTRAL_SCORE = 3 << (DRAW_BITS - 2)
# A part's weights begin with its edges to the rest of its own supernode, one for each direction.
_OWN_SLOTS = 2


class Moves(NamedTuple):
    """The best move of each part. A score is `gain << DRAW_BITS | a random value`, or 0 if none is good."""

    targets: I32
    scores: I32


def choose_moves(
    engine: Engine, graph: Quotient, parts: Quotient, supernode_ids: Array, seed: np.uint64
) -> Array:
    """The int32 supernode of each part after moves of which no two touch the same supernode."""
    xp = engine.xp
    free = xp.flatnonzero(graph.sizes[: len(graph.starts)] == 0).astype(np.int32)
    free_id = int(free[0]) if len(free) else -1  # with no free number, every part is alone already
    moves = score_moves(
        engine,
        graph,
        parts,
        supernode_ids,
        find_candidates(engine, parts, supernode_ids, seed),
        free_id,
        seed,
    )
    movers = xp.flatnonzero(moves.scores >= _MIN_NEUTRAL_SCORE)
    sources, targets = supernode_ids[movers], moves.targets[movers]
    chosen = match(
        engine,
        len(graph.starts),
        sources,
        xp.where(targets == free_id, sources, targets),
        moves.scores[movers],
    )
    movers, targets = movers[chosen], targets[chosen]
    leavers = xp.flatnonzero(targets == free_id)
    targets[leavers] = free[: len(leavers)]
    new_supernode_ids = supernode_ids.copy()
    new_supernode_ids[movers] = targets
    return new_supernode_ids


def score_moves(
    engine: Engine,
    graph: Quotient,
    parts: Quotient,
    supernode_ids: Array,
    table: Array,
    free_id: int,
    seed: np.uint64,
) -> Moves:
    """Score the move of each part to its candidates in `table`, and to the empty supernode `free_id`."""
    moves = Moves(*engine.xp.zeros((2, len(table)), np.int32))
    marks, work = engine.marks(len(graph.sizes) << graph.shift), 2 * CANDIDATES * len(parts.columns)
    for group in schedule_scoring(engine, graph, parts, supernode_ids, table, 1):
        max_length = int(graph.get_lengths().max()) if group.max_length is None else group.max_length
        weights = engine.scratch(
            _OWN_SLOTS + max_length, np.int32, workers=group.item_count, lanes=group.lanes
        )
        arrays = (graph, parts, supernode_ids, table, free_id, seed, marks, weights, moves)
        engine.launch(_score_moves, [group], *arrays, work=work)
    return moves


@inline
def _weigh_part(
    graph: Quotient, parts: Quotient, supernode_ids: I32, part: int, marks: Marks, weights: I32
) -> None:
    """Add up the part's edges by supernode, in the order of the marked row of its home."""
    home, shift = i64(supernode_ids[part]), graph.shift
    for entry in range(parts.starts[part] + lane(), parts.ends[part], LANES):
        column = i64(parts.columns[entry])
        other, slot = i64(supernode_ids[column >> shift]), column & shift
        if other != home:
            key = (other << shift) | slot
            slot = _OWN_SLOTS + find_in_row(marks, graph.columns, graph.starts[home], graph.ends[home], key)
        atomic_add(weights, slot, parts.counts[entry])
    lane_sync()


@inline
def _cost_without(graph: Quotient, parts: Quotient, home: int, part: int, weights: I32) -> int:
    """The cost of what stays in `home`, its edges to the part left out."""
    rest, first, cost = i64(graph.sizes[home]) - i64(parts.sizes[part]), graph.starts[home], 0
    for entry in range(first + lane(), graph.ends[home], LANES):
        edges = i64(graph.counts[entry]) - i64(weights[entry - first + _OWN_SLOTS])
        cost += pair_cost(rest * size_at(graph, entry), edges)
    inner_ends = (
        i64(graph.inner_ends[home]) - i64(parts.inner_ends[part]) - 2 * (i64(weights[0]) + i64(weights[1]))
    )
    return lane_sum(cost) + inner_cost(rest, inner_ends, graph.shift)


@inline
def _joining_cost(
    graph: Quotient, parts: Quotient, home: int, part: int, target: int, marks: Marks, weights: I32
) -> int:
    """What the part adds to the summary by joining `target`, over and above `cost_at_size`."""
    home_size, target_size, shift = i64(graph.sizes[home]), i64(graph.sizes[target]), graph.shift
    rest, joint = home_size - i64(parts.sizes[part]), target_size + i64(parts.sizes[part])
    offset, inner_ends = (
        _OWN_SLOTS - graph.starts[home],
        i64(parts.inner_ends[part]) + i64(graph.inner_ends[target]),
    )
    cost = added_by_row(graph, marks, home, weights, offset, target, joint) - i64(graph.costs[target])
    for inward in range(1 + shift):
        between = edges_to(graph, marks, home, graph.counts, 0, (target << shift) | inward)
        taken = edges_to(graph, marks, home, weights, offset, (target << shift) | inward)
        # Each sum so far took the other supernode as unchanged: undo that, then add the true pair.
        cost += pair_cost(home_size * target_size, between) - pair_cost(rest * target_size, between - taken)
        cost -= pair_cost(joint * target_size, taken) + pair_cost(joint * home_size, between)
        cost += pair_cost(joint * rest, between - taken + i64(weights[inward ^ shift]))
        inner_ends += 2 * taken
    return cost + inner_cost(joint, inner_ends, shift)


@kernel(lanes=BY_LENGTH)
def _score_moves(
    part: int,
    graph: Quotient,
    parts: Quotient,
    supernode_ids: I32,
    table: I64Table,
    free_id: int,
    seed: Bits,
    marks: Marks,
    weights: Private[I32],
    moves: Moves,
) -> None:
    home, size = i64(supernode_ids[part]), i64(parts.sizes[part])
    first, last, is_alone = graph.starts[home], graph.ends[home], graph.sizes[home] == size
    if is_alone and table[part, 0] >> 32 == 0:
        return
    prefetch_for_later_row(parts, part, graph.sizes)
    prefetch_for_later_row(parts, part, supernode_ids)
    mark_row(marks, graph.columns, first, last)
    removal_gain = i64(graph.costs[home])
    if is_alone:
        for entry in range(first + lane(), last, LANES):
            weights[entry - first + _OWN_SLOTS] = graph.counts[entry]
    else:
        _weigh_part(graph, parts, supernode_ids, part, marks, weights)
        removal_gain -= _cost_without(graph, parts, home, part, weights)
    lane_sync()
    best, best_target, known_size, alone = 0, home, 0, 0
    for rank in range(CANDIDATES + i64(not is_alone)):
        # Joining never lowers the target's cost, so without removal_gain there is no gain.
        if removal_gain > 0 and (rank == CANDIDATES or table[part, rank] >> 32 > 0):
            target = free_id if rank == CANDIDATES else table[part, rank] & LOW_HALF
            if size + min(i64(graph.sizes[target]), size) != known_size:
                known_size = size + min(i64(graph.sizes[target]), size)
                alone = cost_at_size(graph, home, weights, _OWN_SLOTS - first, known_size)
            gain = removal_gain - alone - _joining_cost(graph, parts, home, part, target, marks, weights)
            random_value = i64(random_bits(~seed, part * (CANDIDATES + 1) + rank) >> u64(64 - DRAW_BITS))
            score = min(gain, _LARGEST_GAIN) * (1 << DRAW_BITS) + random_value
            if score > best:
                best, best_target = score, target
    lane_sync()
    for slot in range(lane(), _OWN_SLOTS + last - first, LANES):
        weights[slot] = 0
    unmark_row(marks, graph.columns, first, last)
    if lane() == 0:
        moves.targets[part] = best_target
        moves.scores[part] = best
