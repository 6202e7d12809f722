"""PageRank by power iteration on the summary, in steps whose cost follows the summary's size."""

import math

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.intrinsics import F64, LANES, WARP, Bools, inline, kernel, lane, lane_sum
from gpu_graphmine.progress import report_progress
from gpu_graphmine.rank.checks import Seeds, least_tol
from gpu_graphmine.summary.encoding import Blocks, Encoding, Rows, rows_of


def pagerank(encoding: Encoding, alpha: float, seeds: Seeds | None, tol: float) -> tuple[Array, float]:
    """The scores, and a bound on their L1 error. From a sink, the walk restarts."""
    engine, xp, nodes = encoding.engine, encoding.engine.xp, len(encoding.supernodes)
    if not nodes:
        return xp.empty(0), 0.0
    has_loop = xp.zeros(nodes, np.bool_)
    has_loop[encoding.additions.loops] = True
    degrees = encoding.degrees + has_loop
    sinks, shares = xp.flatnonzero(degrees == 0), alpha / xp.maximum(degrees, 1)
    restart = xp.full(nodes, 1 / nodes) if seeds is None else engine.asarray(seeds.dense(nodes))

    scores, bound, rounding = restart, 2.0, least_tol(alpha)
    goal = max(tol - rounding, rounding)
    while bound > goal:
        report_progress("Ranking", math.log(2 / bound), math.log(2 / goal))
        following = _sum_over_in_neighbors(encoding, scores * shares, has_loop)
        following += (1 - alpha + alpha * scores[sinks].sum()) * restart
        change = float(xp.abs(following - scores).sum())
        scores, bound = following, alpha * min(bound, change / (1 - alpha))
    return xp.maximum(scores, 0), bound + rounding  # subtracting the removals can round to just under 0


def _sum_over_in_neighbors(encoding: Encoding, values: Array, has_loop: Array) -> Array:
    engine, inward, supernodes = encoding.engine, encoding.transposed, encoding.links.num_nodes
    held, received, sums = (
        engine.xp.empty(supernodes),
        engine.xp.empty(supernodes),
        engine.xp.empty(len(values)),
    )
    engine.launch(_sum_rows, supernodes, inward.blocks.members, values, held, work=len(values))
    engine.launch(_sum_rows, supernodes, inward.blocks.links, held, received, work=inward.links.num_arcs)
    corrections = rows_of(inward.additions), rows_of(inward.removals)
    work = len(values) + inward.additions.num_arcs + inward.removals.num_arcs
    engine.launch(
        _correct_sums,
        len(values),
        inward.blocks,
        *corrections,
        has_loop,
        values,
        held,
        received,
        sums,
        work=work,
    )
    return sums


@inline
def _row_sum(rows: Rows, row: int, values: F64) -> float:
    total = 0.0
    for entry in range(rows.indptr[row] + lane(), rows.indptr[row + 1], LANES):
        total += values[rows.indices[entry]]
    return lane_sum(total)


@kernel(lanes=WARP)
def _sum_rows(row: int, rows: Rows, values: F64, sums: F64) -> None:
    total = _row_sum(rows, row, values)
    if lane() == 0:
        sums[row] = total


@kernel(lanes=WARP)
def _correct_sums(
    node: int,
    blocks: Blocks,
    additions: Rows,
    removals: Rows,
    has_loop: Bools,
    values: F64,
    held: F64,
    received: F64,
    sums: F64,
) -> None:
    home = blocks.supernodes[node]
    total = received[home] + _row_sum(additions, node, values)
    total -= _row_sum(removals, node, values)
    if blocks.is_looped[home]:
        total += held[home] - values[node]
    if has_loop[node]:
        total += values[node]
    if lane() == 0:
        sums[node] = total
