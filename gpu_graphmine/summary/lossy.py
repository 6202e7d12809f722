"""Drops corrections and superedges while every node's errors stay within epsilon times its degree.

Each drop spends budget that a later one would need, so the scans are sequential and run on the host. A node
of a directed graph has two budgets, one for the arcs that leave it and one for those that enter.
"""

from dataclasses import replace

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.engine.intrinsics import I32, I64, Bools, host_loop, i64, inline
from gpu_graphmine.graph import Adjacency, build_adjacency
from gpu_graphmine.summary.encoding import Encoding, Rows, listed_edges

_DEMAND_SCALE = 256


def drop_within(encoding: Encoding, epsilon: float) -> Encoding:
    """A summary that is no larger, on the host."""
    encoding = encoding.moved_to(cpu_engine())
    degrees = [encoding.degrees, encoding.transposed.degrees][: 1 + encoding.directed]
    budgets = np.floor(epsilon * np.concatenate(degrees)).astype(np.int64)
    tails, heads = np.concatenate([listed_edges(encoding.additions), listed_edges(encoding.removals)], axis=1)
    ends = np.stack([tails, heads]).astype(np.int64)
    ends[1] += len(budgets) - len(encoding.supernodes)

    # Dropping corrections is a b-matching. It pays to begin where few of them compete for the budget.
    demand = _DEMAND_SCALE * np.bincount(ends.ravel(), minlength=len(budgets)) // np.maximum(budgets, 1)
    least_contested = cpu_engine().order(demand[ends].sum(axis=0))
    # The plain order of the published rule is tried too, so the result is never larger than that rule's.
    orders = least_contested, np.arange(len(tails))
    results = (_drop_in_order(encoding, ends, order, budgets.copy()) for order in orders)
    return min(results, key=lambda result: result.size)


def _drop_in_order(encoding: Encoding, ends: Array, order: Array, budgets: Array) -> Encoding:
    is_kept = np.ones(len(order), np.bool_)
    _drop_corrections(ends[0], ends[1], order, budgets, is_kept)
    links = _remaining_links(encoding, budgets)
    additions, removals = (np.stack(listed_edges(graph)) for graph in (encoding.additions, encoding.removals))
    added = additions.shape[1]
    additions, removals = additions[:, is_kept[:added]], removals[:, is_kept[added:]]
    still_needed = np.isin(
        _pair_keys(encoding.supernodes[removals], links.directed), _pair_keys(_ends(links), links.directed)
    )
    return replace(
        encoding,
        links=links,
        additions=replace(_with_edges(encoding.additions, additions), loops=encoding.additions.loops),
        removals=_with_edges(encoding.removals, removals[:, still_needed]),
    )


def _remaining_links(encoding: Encoding, budgets: Array) -> Adjacency:
    ends, members = _ends(encoding.links), encoding.blocks.members
    pairs = np.diff(members.indptr)[ends].prod(axis=0)
    order = cpu_engine().order(
        np.where(ends[0] == ends[1], pairs + pairs.max(initial=0), pairs)
    )  # loops last
    is_kept = np.ones(len(order), np.bool_)
    _drop_links(ends[0], ends[1], order, members, budgets, is_kept)
    return _with_edges(encoding.links, ends[:, is_kept])


def _ends(graph: Adjacency) -> Array:
    return np.concatenate([listed_edges(graph), [graph.loops] * 2], axis=1)


def _pair_keys(ends: Array, directed: bool) -> Array:
    tails, heads = ends if directed else (ends.min(axis=0), ends.max(axis=0))
    return (tails.astype(np.int64) << 32) | heads


def _with_edges(graph: Adjacency, ends: Array) -> Adjacency:
    tails, heads = np.ascontiguousarray(ends)
    return build_adjacency(graph.engine, graph.num_nodes, tails, heads, directed=graph.directed)


@host_loop
def _drop_corrections(tails: I64, heads: I64, order: I64, budgets: I64, is_kept: Bools) -> None:
    for turn in range(len(order)):
        tail, head = tails[order[turn]], heads[order[turn]]
        if budgets[tail] > 0 and budgets[head] > 0:
            budgets[tail] -= 1
            budgets[head] -= 1
            is_kept[order[turn]] = False


@inline
def _can_pay(members: Rows, supernode: int, budgets: I64, offset: int, price: int) -> bool:
    for member in range(members.indptr[supernode], members.indptr[supernode + 1]):
        if budgets[offset + i64(members.indices[member])] < price:
            return False
    return True


@inline
def _pay(members: Rows, supernode: int, budgets: I64, offset: int, price: int) -> None:
    for member in range(members.indptr[supernode], members.indptr[supernode + 1]):
        budgets[offset + i64(members.indices[member])] -= price


@host_loop
def _drop_links(tails: I32, heads: I32, order: I64, members: Rows, budgets: I64, is_kept: Bools) -> None:
    inward = len(budgets) - len(members.indices)
    for turn in range(len(order)):
        tail, head = i64(tails[order[turn]]), i64(heads[order[turn]])
        tail_price = members.indptr[head + 1] - members.indptr[head] - i64(tail == head)
        head_price = members.indptr[tail + 1] - members.indptr[tail] - i64(tail == head)
        if _can_pay(members, tail, budgets, 0, tail_price) and _can_pay(
            members, head, budgets, inward, head_price
        ):
            _pay(members, tail, budgets, 0, tail_price)
            if tail != head or inward > 0:
                _pay(members, head, budgets, inward, head_price)
            is_kept[order[turn]] = False
