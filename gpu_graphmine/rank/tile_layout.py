"""A graph's in-arcs, arranged for sweeps.

Rows are padded to groups of four arcs, so a loop over a row has four independent loads and no remainder.
Consecutive rows form tiles of about equal work, and a long row is split into segments with a tile each.

On a GPU, nodes of high out-degree also move to the front, so that the values read most often share cache lines.
All other nodes keep their order, and with it the locality of the input's numbering.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import BY_LENGTH, F64, I32, I64, LANES, I64Table, i32, kernel, lane
from gpu_graphmine.graph.adjacency import pack_renumbered_arcs, unpack_rows
from gpu_graphmine.primitives.arrays import distinct, invert_permutation, offsets_from_counts, split_rows

GROUP = 4
FIRST_ROW, END_ROW, FIRST_ENTRY, END_ENTRY, LONG_ROW = range(5)
"""The columns of `Arcs.tiles`. `LONG_ROW` indexes `Arcs.segment_counts`, or is -1 in a tile of complete rows."""
_ROW_COST = 4  # in arcs
_MIN_THREAD_TILE_COST, _MAX_THREAD_TILE_COST = 512, 4096
_WARP_TILE_COST, _WARP_MAX_ROW_LENGTH, _WARP_SEGMENT_LENGTH = 768, 256, 1024
MAX_WARP_TILE_GROUPS = (_WARP_TILE_COST + _WARP_MAX_ROW_LENGTH) // GROUP


class Arcs(NamedTuple):
    """Row r has the entries from `starts[r]`. Padding names the row after the last, whose value is always 0.

    Empty `weights` stand for ones.
    """

    tiles: I64Table
    segment_counts: I64
    starts: I64
    sources: I32
    weights: F64


class Layout(NamedTuple):
    engine: Engine
    arcs: Arcs
    segment_tile_count: int
    """The tiles of long rows come first."""
    tile_costs: Array
    row_nodes: Array | None
    node_rows: Array | None
    """The inverse of `row_nodes`. Both are None where a node's row is its id."""

    @property
    def num_nodes(self) -> int:
        return len(self.arcs.starts) - 1


def build_layout(engine: Engine, indptr: Array, sources: Array, weights: Array | None) -> Layout:
    """Arrange compressed rows of in-arcs."""
    xp, node_count = engine.xp, len(indptr) - 1
    row_nodes = node_rows = None
    if engine.warp_lanes > 1:
        limits = _WARP_TILE_COST, _WARP_MAX_ROW_LENGTH, _WARP_SEGMENT_LENGTH
        if (row_nodes := _order_hubs_first(engine, node_count, sources)) is not None:
            node_rows = invert_permutation(engine, row_nodes)
            indptr, sources, weights = _renumber_rows(engine, indptr, sources, weights, node_rows)
    else:
        thread_cost = (len(sources) + _ROW_COST * node_count) // engine.threads
        thread_cost = max(_MIN_THREAD_TILE_COST, thread_cost & -GROUP)
        limits = min(thread_cost, _MAX_THREAD_TILE_COST), 2 * thread_cost, thread_cost
    padded_lengths = (indptr[1:] - indptr[:-1] + (GROUP - 1)) & -GROUP
    starts = offsets_from_counts(engine, padded_lengths)
    entry_count = int(starts[-1])
    tiles, segment_counts, segment_tile_count = _cut_tiles(engine, starts, padded_lengths, *limits)
    costs = (
        tiles[:, END_ENTRY] - tiles[:, FIRST_ENTRY] + _ROW_COST * (tiles[:, END_ROW] - tiles[:, FIRST_ROW])
    )

    weights = xp.empty(0) if weights is None else weights
    padded_weights = xp.empty(entry_count if len(weights) else 0)
    arcs = Arcs(tiles, segment_counts, starts, xp.empty(entry_count, np.int32), padded_weights)
    schedule = engine.schedule_rows(node_count, lambda: padded_lengths)
    engine.launch(_fill_rows, schedule, indptr, sources, weights, arcs, work=entry_count)
    return Layout(engine, arcs, segment_tile_count, costs, row_nodes, node_rows)


def _order_hubs_first(engine: Engine, node_count: int, sources: Array) -> Array | None:
    """The nodes by falling power of two in out-degree over its mean, or None if none has twice the mean."""
    if not len(sources):
        return None
    xp = engine.xp
    ratios = xp.bincount(sources, minlength=node_count) * (node_count / len(sources))
    classes = xp.log2(xp.maximum(ratios, 1)).astype(np.int32)
    return engine.order(-classes) if classes.any() else None


def _renumber_rows(
    engine: Engine, indptr: Array, sources: Array, weights: Array | None, node_rows: Array
) -> tuple[Array, Array, Array | None]:
    schedule = engine.schedule_rows(len(node_rows), lambda: indptr[1:] - indptr[:-1])
    keys = pack_renumbered_arcs(engine, schedule, indptr, sources, node_rows)
    if weights is None:
        return *unpack_rows(engine, len(node_rows), engine.sort(keys)), None
    order = engine.order(keys)
    return *unpack_rows(engine, len(node_rows), keys[order]), weights[order]


def _cut_tiles(
    engine: Engine, starts: Array, lengths: Array, tile_cost: int, max_row_length: int, segment_length: int
) -> tuple[Array, Array, int]:
    """The table of tiles, the number of segments of each long row, and the sum of those."""
    xp, row_count = engine.xp, len(lengths)
    cost_offsets = starts + xp.arange(0, _ROW_COST * (row_count + 1), _ROW_COST)
    long_rows = xp.flatnonzero(lengths > max_row_length)
    cost_cuts = xp.searchsorted(cost_offsets, xp.arange(0, int(cost_offsets[-1]), tile_cost))
    cuts = distinct(engine, xp.concatenate([cost_cuts, long_rows, long_rows + 1, xp.full(1, row_count)]))
    complete = xp.flatnonzero(lengths[cuts[:-1]] <= max_row_length)
    first_rows, end_rows = cuts[complete], cuts[complete + 1]
    columns = [first_rows, end_rows, starts[first_rows], starts[end_rows], xp.full(len(complete), -1)]
    if not len(long_rows):
        return xp.stack(columns, axis=1), long_rows, 0
    owners, first_entries = split_rows(engine, starts[long_rows], lengths[long_rows], segment_length)
    rows = long_rows[owners]
    end_entries = xp.minimum(first_entries + segment_length, starts[rows + 1])
    segment_tiles = xp.stack([rows, rows + 1, first_entries, end_entries, owners], axis=1)
    segment_counts = (lengths[long_rows] + (segment_length - 1)) // segment_length
    return xp.concatenate([segment_tiles, xp.stack(columns, axis=1)]), segment_counts, len(owners)


@kernel(lanes=BY_LENGTH)
def _fill_rows(row: int, indptr: I64, sources: I32, weights: F64, arcs: Arcs) -> None:
    start, first, length = arcs.starts[row], indptr[row], indptr[row + 1] - indptr[row]
    for offset in range(lane(), arcs.starts[row + 1] - start, LANES):
        arc = first + min(offset, length - 1)
        arcs.sources[start + offset] = sources[arc] if offset < length else i32(len(indptr) - 1)
        if len(weights) > 0:
            arcs.weights[start + offset] = weights[arc] if offset < length else 0.0
