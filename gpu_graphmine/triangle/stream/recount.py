"""Applies many changes to an exact counter at once: build the resulting graph, and count its triangles."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import mix, unmix
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    F64,
    I32,
    I64,
    LANES,
    U8,
    U64,
    Bits,
    Bools,
    atomic_max,
    f64,
    i64,
    inline,
    kernel,
    lane,
    u64,
)
from gpu_graphmine.graph.adjacency import build_adjacency
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.primitives.hash_table import enter_code, find_code, prefetch_code
from gpu_graphmine.triangle.exact import count_prepared, prepare_count
from gpu_graphmine.triangle.orientation import OrientedRows, orient_edges
from gpu_graphmine.triangle.stream.changes import Changes
from gpu_graphmine.triangle.stream.index import ABSENT, SAMPLED
from gpu_graphmine.triangle.stream.node_table import NodeTable
from gpu_graphmine.triangle.stream.store import EdgeStore

_BYTES_PER_EDGE, _BYTES_PER_NODE, _BYTES_PER_NODE_AND_THREAD = 112, 96, 12
_PREFETCH_DISTANCE = 16


class Recount(NamedTuple):
    store: EdgeStore
    """Has no index yet."""
    codes: U64
    counts: I64


def estimate_peak_bytes(engine: Engine, edge_count: int, node_count: int) -> int:
    """An upper bound for `recount_triangles` on that many stored edges and changes, both included."""
    thread_count = engine.threads if engine.warp_lanes == 1 else 1
    return (
        _BYTES_PER_EDGE * edge_count
        + (_BYTES_PER_NODE + _BYTES_PER_NODE_AND_THREAD * thread_count) * node_count
    )


def recount_triangles(store: EdgeStore, pending: list[Changes]) -> Recount:
    """The state after the changes, whose endpoints are label codes. Modifies neither argument."""
    engine, xp = store.engine, store.engine.xp
    stored = Changes(
        xp.empty(store.used, np.uint64), xp.empty(store.used, np.uint64), xp.empty(0, np.int8), False
    )
    engine.launch(_list_records, store.used, *map(store.column, ("near", "far", "states")), stored)
    parts = [stored, *pending]
    columns = [xp.concatenate([part[end] for part in parts]).view(np.int64) for end in range(2)]
    signs = xp.concatenate([part.signs if len(part.signs) else xp.ones(part.size, np.int8) for part in parts])
    del stored, parts
    labels, (src, dst) = number_labels(engine, columns)
    del columns
    if len(deletions := xp.flatnonzero(signs < 0)):
        is_live = _find_surviving_insertions(engine, src, dst, deletions)
        src, dst = src[is_live], dst[is_live]
    adjacency = build_adjacency(engine, len(labels), src, dst, directed=False)
    del src, dst, signs, deletions
    oriented, codes = orient_edges(adjacency), labels.array.view(np.uint64)
    counts = count_prepared(engine, prepare_count(adjacency, oriented))
    del adjacency
    edge_count = len(oriented.indices)
    near, far = xp.empty(edge_count, np.uint64), xp.empty(edge_count, np.uint64)
    engine.launch(_write_records, oriented.schedule(engine), oriented, codes, near, far, work=edge_count)
    return Recount(EdgeStore(engine, near, far, xp.full(edge_count, SAMPLED, np.uint8), None), codes, counts)


def store_node_counts(engine: Engine, result: Recount, nodes: NodeTable) -> None:
    if len(nodes.codes):
        nodes.in_set.fill(0)
        engine.launch(_store_count, len(result.codes), result.codes, result.counts, nodes.codes, nodes.in_set)


def _find_surviving_insertions(engine: Engine, src: Array, dst: Array, deletions: Array) -> Array:
    """A mask of the changes that come after their edge's last deletion."""
    xp, slot_count = engine.xp, 3 * len(deletions) + 2
    table, last_deletions = xp.zeros(slot_count, np.uint64), xp.full(slot_count, -1, np.int64)
    engine.launch(_record_deletion, len(deletions), deletions, src, dst, table, last_deletions)
    is_live = xp.empty(len(src), np.bool_)
    engine.launch(_test_survival, len(src), src, dst, table, last_deletions, is_live, work=4 * len(src))
    return is_live


@inline
def _get_edge_code(src: I32, dst: I32, change: int) -> Bits:
    return mix(u64((i64(min(src[change], dst[change])) << 32) | i64(max(src[change], dst[change]))))


@kernel
def _list_records(record: int, near: U64, far: U64, states: U8, changes: Changes) -> None:
    """Each record becomes an insertion. A dead one becomes a loop, which is ignored."""
    changes.src[record] = unmix(near[record])
    changes.dst[record] = unmix(far[record] if states[record] != ABSENT else near[record])


@kernel(atomic_bound=True)
def _record_deletion(item: int, deletions: I64, src: I32, dst: I32, table: U64, last_deletions: I64) -> None:
    prefetch_code(
        table, _get_edge_code(src, dst, deletions[min(item + _PREFETCH_DISTANCE, len(deletions) - 1)])
    )
    slot = enter_code(table, _get_edge_code(src, dst, deletions[item]))[0]
    atomic_max(last_deletions, slot, deletions[item])


@kernel
def _test_survival(change: int, src: I32, dst: I32, table: U64, last_deletions: I64, is_live: Bools) -> None:
    prefetch_code(table, _get_edge_code(src, dst, min(change + _PREFETCH_DISTANCE, len(src) - 1)))
    slot = find_code(table, _get_edge_code(src, dst, change))
    is_live[change] = slot < 0 or last_deletions[slot] < change


@kernel(lanes=BY_LENGTH)
def _write_records(node: int, oriented: OrientedRows, codes: U64, near: U64, far: U64) -> None:
    key = mix(codes[node])
    for edge in range(oriented.indptr[node] + lane(), oriented.indptr[node + 1], LANES):
        near[edge], far[edge] = key, mix(codes[oriented.indices[edge]])


@kernel
def _store_count(node: int, codes: U64, counts: I64, table: U64, totals: F64) -> None:
    if counts[node] > 0:
        totals[find_code(table, codes[node])] = f64(counts[node])
