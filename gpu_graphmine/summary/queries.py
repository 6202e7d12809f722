"""Reads neighbours and edges straight from a summary."""

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.intrinsics import I32, I64, LANES, WARP, Bools, i64, inline, kernel, lane
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import lower_bound, offsets_from_counts
from gpu_graphmine.summary.encoding import Blocks, Encoding, Rows, holds, is_implied, list_implied, rows_of

# Rows are expanded and sorted in runs of about this many entries, to keep the keys small beside the answer.
_ENTRIES_PER_RUN = 1 << 24


def has_loop(encoding: Encoding, nodes: Array) -> Array:
    loops, search = encoding.additions.loops, encoding.engine.xp.searchsorted
    nodes = nodes.astype(np.int32)
    return search(loops, nodes, side="right") > search(loops, nodes)


def neighbor_rows(encoding: Encoding, nodes: Array, with_loops: bool) -> Rows:
    """A sorted row of out-neighbours for each of the int64 `nodes`."""
    engine, xp = encoding.engine, encoding.engine.xp
    looped = has_loop(encoding, nodes) if with_loops else xp.zeros(len(nodes), np.bool_)
    indptr = offsets_from_counts(engine, encoding.degrees[nodes] + looped)
    indices = xp.empty(int(indptr[-1]), np.int32)
    cuts = xp.searchsorted(indptr, xp.arange(0, len(indices), _ENTRIES_PER_RUN)).tolist()
    removals, additions = rows_of(encoding.removals), rows_of(encoding.additions)
    for first, last in zip(cuts, [*cuts[1:], len(nodes)], strict=False):
        start, end = int(indptr[first]), int(indptr[last])
        run, places, keys = (
            nodes[first:last],
            indptr[first : last + 1] - start,
            xp.empty(end - start, np.int64),
        )
        engine.launch(
            list_implied, len(run), run, encoding.blocks, removals, places, keys, work=2 * len(keys)
        )
        engine.launch(_list_added, len(run), run, additions, looped[first:last], places, keys, work=len(keys))
        indices[start:end] = engine.sort(keys).astype(np.int32)
    return Rows(indptr, indices)


def restore(encoding: Encoding) -> Adjacency:
    everyone = encoding.engine.xp.arange(len(encoding.supernodes), dtype=np.int64)
    indptr, indices = neighbor_rows(encoding, everyone, with_loops=False)
    return Adjacency(encoding.engine, encoding.directed, indptr, indices, encoding.additions.loops)


def has_edges(encoding: Encoding, tails: Array, heads: Array) -> Array:
    """Whether each pair of int64 nodes is an edge. A node of -1 has none."""
    found, additions = encoding.engine.xp.empty(len(tails), np.bool_), encoding.additions
    parts = encoding.blocks, rows_of(additions), rows_of(encoding.removals), additions.loops
    encoding.engine.launch(_look_up_edges, len(tails), tails, heads, *parts, found, work=16 * len(tails))
    return found


@kernel(lanes=WARP)
def _list_added(item: int, nodes: I64, additions: Rows, looped: Bools, places: I64, keys: I64) -> None:
    """Fill the end of the row that `list_implied` began."""
    node, end = nodes[item], places[item + 1] - i64(looped[item])
    last = additions.indptr[node + 1]
    for arc in range(additions.indptr[node] + lane(), last, LANES):
        keys[end - last + arc] = (item << 32) | i64(additions.indices[arc])
    if looped[item] and lane() == 0:
        keys[end] = (item << 32) | node


@inline
def _is_edge(tail: int, head: int, blocks: Blocks, additions: Rows, removals: Rows, loops: I32) -> bool:
    if tail < 0 or head < 0:
        return False
    if tail == head:
        place = lower_bound(loops, 0, len(loops), tail)
        return place < len(loops) and loops[place] == tail
    if is_implied(blocks, tail, head):
        return not holds(removals, tail, head)
    return holds(additions, tail, head)


@kernel
def _look_up_edges(
    item: int,
    tails: I64,
    heads: I64,
    blocks: Blocks,
    additions: Rows,
    removals: Rows,
    loops: I32,
    found: Bools,
) -> None:
    found[item] = _is_edge(tails[item], heads[item], blocks, additions, removals, loops)
