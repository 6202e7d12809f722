"""Collapses nodes that have the same neighbours, which never makes a summary larger.

Rows are compared by a 64-bit hash. A collision would cost compactness only: the corrections are
worked out from the graph itself.
"""

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import below, random_bits
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    LANES,
    U64,
    Bits,
    atomic_cas,
    atomic_min,
    i64,
    kernel,
    lane,
    lane_prefix,
    lane_sum,
    u32,
    u64,
)
from gpu_graphmine.primitives.arrays import offsets_from_counts
from gpu_graphmine.summary.quotient import Quotient, empty_quotient

_EMPTY = -1


def collapse_twins(engine: Engine, nodes: Quotient, seed: np.uint64) -> tuple[Array, Quotient]:
    """The int32 class of each node, and the quotient by those classes. `nodes` holds singletons."""
    xp, count, entries = engine.xp, len(nodes.starts), len(nodes.columns)
    apart, joined = xp.empty(count, np.uint64), xp.empty(count, np.uint64)
    engine.launch(_hash_rows, nodes.schedule(engine), nodes, seed, apart, joined, work=entries)
    # No node has both a twin that it is joined to and one that it is not.
    leaders = xp.minimum(_first_equal(engine, apart), _first_equal(engine, joined))
    all_nodes = xp.arange(len(nodes.sizes), dtype=np.int32)
    leaders = xp.concatenate([leaders, all_nodes[count:]])  # a node without a row stays alone
    leads = leaders == all_nodes
    classes = (xp.cumsum(leads, dtype=np.int32) - 1)[leaders]
    firsts = xp.flatnonzero(leads).astype(np.int32)
    sizes = xp.bincount(classes).astype(np.int32)

    rows = len(firsts) - (len(all_nodes) - count)
    lengths = nodes.get_lengths()[firsts[:rows]]
    graph = empty_quotient(engine, offsets_from_counts(engine, lengths), sizes, nodes.shift)
    schedule = engine.schedule_rows(rows, lambda: lengths)
    engine.launch(_copy_leading_rows, schedule, nodes, firsts, classes, graph, work=entries)
    return classes, graph


def _first_equal(engine: Engine, hashes: Array) -> Array:
    table, slots = engine.xp.full(2 * len(hashes), _EMPTY, np.int32), engine.xp.empty(len(hashes), np.int32)
    engine.launch(_claim_slots, len(hashes), hashes, table, slots, work=8 * len(hashes))
    return table[slots]


@kernel(lanes=BY_LENGTH)
def _hash_rows(node: int, nodes: Quotient, seed: Bits, apart: U64, joined: U64) -> None:
    total = u64(0)
    for entry in range(nodes.starts[node] + lane(), nodes.ends[node], LANES):
        total += random_bits(seed, i64(nodes.columns[entry]))
    total = lane_sum(total)
    itself = u64(0)
    for inward in range(1 + nodes.shift):
        itself += random_bits(seed, (node << nodes.shift) | inward)
    if lane() == 0:
        apart[node] = total if nodes.ends[node] > nodes.starts[node] else itself  # isolated nodes stay alone
        joined[node] = total + itself


@kernel
def _claim_slots(node: int, hashes: U64, table: I32, slots: I32) -> None:
    """Leave in each slot the first node with that slot's hash."""
    slot = below(hashes[node], len(table))
    holder = i64(atomic_cas(table, slot, _EMPTY, node))
    while holder != _EMPTY and hashes[holder] != hashes[node]:
        slot = (slot + 1) % len(table)
        holder = i64(atomic_cas(table, slot, _EMPTY, node))
    if holder > node:
        atomic_min(table, slot, node)
    slots[node] = slot


@kernel(lanes=BY_LENGTH)
def _copy_leading_rows(row: int, nodes: Quotient, firsts: I32, classes: I32, graph: Quotient) -> None:
    """Two classes are joined completely or not at all, so their first nodes tell it all."""
    offset, size, inner_ends, shift = graph.starts[row], i64(graph.sizes[row]), 0, nodes.shift
    end = nodes.ends[firsts[row]]
    for entries in range(nodes.starts[firsts[row]], end, LANES):
        column = i64(nodes.columns[min(entries + lane(), end - 1)])
        other, is_kept = i64(classes[column >> shift]), 0
        if entries + lane() < end:
            if other == row:
                inner_ends += size
            else:
                is_kept = i64(firsts[other] == column >> shift)
        position = offset + lane_prefix(is_kept)
        if is_kept == 1:
            graph.columns[position] = (other << shift) | (column & shift)
            graph.counts[position] = size * i64(graph.sizes[other])
        offset += lane_sum(is_kept)
    inner_ends = lane_sum(inner_ends)
    if lane() == 0:
        graph.ends[row] = offset
        graph.inner_ends[row] = u32(inner_ends)
        graph.costs[row] = offset - graph.starts[row] + i64(inner_ends > 0)
