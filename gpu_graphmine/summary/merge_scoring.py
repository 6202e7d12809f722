"""One round of merges, all scored on the same frozen quotient."""

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32Table,
    I64Table,
    Marks,
    i64,
    inline,
    kernel,
    lane,
    mark_row,
    unmark_row,
)
from gpu_graphmine.summary.candidates import CANDIDATES, find_candidates, schedule_scoring
from gpu_graphmine.summary.gains import added_by_row, cost_at_size, edges_to
from gpu_graphmine.summary.matching import match
from gpu_graphmine.summary.quotient import (
    FULL_SAVING,
    LOW_HALF,
    Quotient,
    inner_cost,
    pair_cost,
    prefetch_for_later_row,
    saving,
)

# A candidate is scored exactly if its estimate reaches this share of the threshold.
_ESTIMATE_MARGIN = 0.8


def choose_merges(engine: Engine, graph: Quotient, threshold: float, seed: np.uint64) -> Array:
    """The int32 leader of each supernode, after disjoint merges that each save `threshold`, and something."""
    xp, rows = engine.xp, len(graph.starts)
    leaders = xp.arange(len(graph.sizes), dtype=np.int32)
    table = find_candidates(engine, graph, leaders, seed)
    min_saving = max(1, int(threshold * FULL_SAVING))
    savings = score_merges(engine, graph, table, max(1, int(min_saving * _ESTIMATE_MARGIN))).ravel()
    accepted = xp.flatnonzero(savings >= min_saving)
    ones, others = (accepted // CANDIDATES).astype(np.int32), table.ravel()[accepted].astype(np.int32)
    chosen = match(engine, rows, ones, others, savings[accepted])
    ones, others = ones[chosen], others[chosen]
    one_leads = graph.costs[ones] >= graph.costs[others]  # contracting sorts the row of the one that follows
    leaders[xp.where(one_leads, others, ones)] = xp.where(one_leads, ones, others)
    return leaders


def score_merges(engine: Engine, graph: Quotient, table: Array, min_estimate: int) -> Array:
    """The saving of each candidate that is estimated high enough, or 0. Of a mutual pair, one is scored."""
    savings = engine.xp.zeros(table.shape, np.int32)
    marks, work = engine.marks(len(graph.sizes) << graph.shift), CANDIDATES * len(graph.columns)
    schedule = schedule_scoring(engine, graph, graph, None, table, min_estimate)
    engine.launch(_score_merges, schedule, graph, table, min_estimate, marks, savings, work=work)
    return savings


@inline
def _is_scored_by(table: I64Table, other: int, supernode: int, min_estimate: int) -> bool:
    if other < supernode:
        for rank in range(CANDIDATES):
            if table[other, rank] & LOW_HALF == supernode and table[other, rank] >> 32 >= min_estimate:
                return True
    return False


@kernel(lanes=BY_LENGTH)
def _score_merges(
    supernode: int, graph: Quotient, table: I64Table, min_estimate: int, marks: Marks, savings: I32Table
) -> None:
    if table[supernode, 0] >> 32 < min_estimate:
        return
    size, shift, known_size, alone = i64(graph.sizes[supernode]), graph.shift, 0, 0
    prefetch_for_later_row(graph, supernode, graph.sizes)
    mark_row(marks, graph.columns, graph.starts[supernode], graph.ends[supernode])
    for rank in range(CANDIDATES):
        other = table[supernode, rank] & LOW_HALF
        if table[supernode, rank] >> 32 >= min_estimate and not _is_scored_by(
            table, other, supernode, min_estimate
        ):
            other_size = i64(graph.sizes[other])
            joint = size + other_size
            if min(joint, 2 * size) != known_size:
                known_size = min(joint, 2 * size)
                alone = cost_at_size(graph, supernode, graph.counts, 0, known_size)
            before = i64(graph.costs[supernode]) + i64(graph.costs[other])
            after = alone + added_by_row(graph, marks, supernode, graph.counts, 0, other, joint)
            inner_ends = i64(graph.inner_ends[supernode]) + i64(graph.inner_ends[other])
            for inward in range(1 + shift):
                between = edges_to(graph, marks, supernode, graph.counts, 0, (other << shift) | inward)
                before -= pair_cost(size * other_size, between)
                after -= pair_cost(joint * other_size, between) + pair_cost(joint * size, between)
                inner_ends += 2 * between
            after += inner_cost(joint, inner_ends, shift)
            if lane() == 0:
                savings[supernode, rank] = max(saving(before, after), -FULL_SAVING)
    unmark_row(marks, graph.columns, graph.starts[supernode], graph.ends[supernode])
