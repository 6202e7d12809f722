"""The exact cost of a supernode that takes in another, or a part of another.

A merge is the move of a part that is its whole supernode, so merging and refining share these sums.
The part lies in `home`, whose row must be marked. Its edges along entry `e` of that row are
`weights[e + offset]`.
"""

from gpu_graphmine.engine.intrinsics import I32, LANES, Marks, find_in_row, i64, inline, lane, lane_sum
from gpu_graphmine.summary.quotient import Quotient, pair_cost, size_at


@inline
def cost_at_size(graph: Quotient, home: int, weights: I32, offset: int, size: int) -> int:
    """What the part's edges to other supernodes would cost a supernode of this size that had no others.

    From twice the part's own size on, none of them is dense, and the answer stays the same.
    """
    cost = 0
    for entry in range(graph.starts[home] + lane(), graph.ends[home], LANES):
        cost += pair_cost(size * size_at(graph, entry), i64(weights[entry + offset]))
    return lane_sum(cost)


@inline
def added_by_row(
    graph: Quotient, marks: Marks, home: int, weights: I32, offset: int, target: int, size: int
) -> int:
    """What the row of `target` adds to `cost_at_size`. The caller corrects the pair that the two form."""
    first, last, cost = graph.starts[home], graph.ends[home], 0
    for entry in range(graph.starts[target] + lane(), graph.ends[target], LANES):
        found = find_in_row(marks, graph.columns, first, last, graph.columns[entry])
        is_shared = i64(found >= 0)  # no branch on this could be predicted
        edges = is_shared * i64(weights[is_shared * (first + offset + found)])
        pairs = size * size_at(graph, entry)
        cost += pair_cost(pairs, edges + i64(graph.counts[entry])) - pair_cost(pairs, edges)
    return lane_sum(cost)


@inline
def edges_to(graph: Quotient, marks: Marks, home: int, weights: I32, offset: int, column: int) -> int:
    first = graph.starts[home]
    found = find_in_row(marks, graph.columns, first, graph.ends[home], column)
    return i64(weights[first + offset + found]) if found >= 0 else 0
