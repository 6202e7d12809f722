"""Exact triangle counts of a whole graph.

With edges oriented by degree, a triangle u < v < w is found once, in one of two ways:

- Row scans look up each entry of row v in row u.
- Suffix scans look up, in row v, the entries after v in row u. That takes several times fewer probes on a graph
  with hubs, but the nodes must first be renumbered by degree.

Both numbers of probes follow from the degrees, so the method is chosen for each graph.
"""

from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Device, Engine
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    U32,
    WARP,
    Shared,
    Tally,
    atomic_add,
    i32,
    i64,
    inline,
    kernel,
    lane,
    lane_sum,
    popcount,
    prefetch,
    relaxed_load,
    tally,
    team_sum,
    u64,
)
from gpu_graphmine.graph import Adjacency, NodeValues
from gpu_graphmine.graph.adjacency import pack_renumbered_arcs, unpack_rows
from gpu_graphmine.primitives.arrays import invert_permutation, offsets_from_counts, split_rows, sum_tallies
from gpu_graphmine.primitives.counting_table import (
    allocate_table,
    count_members,
    flush_counts,
    get_capacity,
    insert_keys,
)
from gpu_graphmine.triangle.jobs import measure_nodes, simple_graph
from gpu_graphmine.triangle.orientation import OrientedRows, orient_edges
from gpu_graphmine.triangle.overlap import sum_around

_RENUMBERING_PROBES_PER_EDGE = 48  # what preparing the suffix scans costs
_NODES_PER_PARTIAL_SUM = 256
_MAX_SCANS_PER_ITEM = 1024
_MAX_TEAM_WIDTH = 16
_PREFETCH_DISTANCE = 4
_LENGTH_BITS = 22  # enough for an oriented row, with up to 2**41 edges in the graph


class Scans(NamedTuple):
    """Item i looks up the rows of `partners[offsets[i]:offsets[i + 1]]` in the row of `nodes[i]`.

    With `nodes` empty, an item is its own node. With `suffixes`, only the end of each partner's row is scanned:
    an entry is `start << _LENGTH_BITS | length`.
    """

    nodes: I64
    offsets: I64
    partners: I32
    suffixes: I64


class PreparedCount(NamedTuple):
    """All that precedes the counting kernel. `ranks` maps nodes to the ids in `oriented`, if they differ."""

    oriented: OrientedRows
    scans: Scans
    ranks: Array | None


def triangles(graph: Any, *, device: Device = "auto") -> NodeValues:
    """The number of triangles at each node. Direction, weights and loops are ignored.

    >>> triangles(([1, 2, 3, 3], [2, 3, 1, 4])).to_dict()
    {1: 1, 2: 1, 3: 1, 4: 0}
    """
    return measure_nodes(simple_graph(graph, device), count_triangles, device)


def count_triangles(adjacency: Adjacency, nodes: Array | None = None) -> Array:
    """The int64 triangle count of each node of an undirected graph, or of the given int64 nodes."""
    if nodes is not None:
        return sum_around(adjacency, nodes).astype(np.int64) // 2
    return count_prepared(adjacency.engine, prepare_count(adjacency, orient_edges(adjacency)))


def prepare_count(adjacency: Adjacency, oriented: OrientedRows) -> PreparedCount:
    engine, node_count = adjacency.engine, adjacency.num_nodes
    saved_probes = engine.xp.zeros(-(-node_count // _NODES_PER_PARTIAL_SUM), np.int64)
    engine.launch(
        _sum_saved_probes, len(saved_probes), adjacency.indptr, oriented.indptr, saved_probes, work=node_count
    )
    if int(saved_probes.sum()) > _RENUMBERING_PROBES_PER_EDGE * len(oriented.indices):
        degrees = adjacency.degrees()
        return _prepare_suffix_scans(engine, oriented, degrees, degrees - oriented.get_lengths())
    return PreparedCount(oriented, list_row_scans(engine, oriented), None)


def count_prepared(engine: Engine, prepared: PreparedCount) -> Array:
    oriented, scans, ranks = prepared
    counts = engine.tallies(len(oriented.indptr) - 1, np.int64)
    close_wedges(engine, scans, oriented, oriented, counts, counts, counts)
    return sum_tallies(counts) if ranks is None else sum_tallies(counts)[ranks]


def list_row_scans(engine: Engine, oriented: OrientedRows) -> Scans:
    return Scans(engine.xp.empty(0, np.int64), *oriented, engine.xp.empty(0, np.int64))


def _prepare_suffix_scans(
    engine: Engine, oriented: OrientedRows, degrees: Array, in_degrees: Array
) -> PreparedCount:
    xp, node_count, edge_count = engine.xp, len(degrees), len(oriented.indices)
    order = engine.order(degrees.astype(np.int32))
    ranks = invert_permutation(engine, order)
    keys = pack_renumbered_arcs(engine, oriented.schedule(engine), *oriented, ranks)
    oriented = OrientedRows(*unpack_rows(engine, node_count, engine.sort(keys)))

    in_degrees = in_degrees[order]
    cursors = offsets_from_counts(engine, in_degrees)
    nodes, starts = split_rows(engine, cursors, in_degrees, _MAX_SCANS_PER_ITEM)
    partners, suffixes = xp.empty(edge_count, np.int32), xp.empty(edge_count, np.int64)
    scans = Scans(nodes, xp.concatenate([starts, cursors[-1:]]), partners, suffixes)
    engine.launch(_list_suffixes, edge_count, keys, oriented.indptr, cursors, scans, work=4 * edge_count)
    return PreparedCount(oriented, scans, ranks)


def close_wedges(
    engine: Engine, scans: Scans, table_rows: OrientedRows, scanned_rows: OrientedRows, *counts: Array
) -> None:
    """Add each triangle to the tallies of the item's node, of the partner, and of the neighbor that they share."""
    item_count, node_count = len(scans.offsets) - 1, len(table_rows.indptr) - 1

    # A node with one arc closes no triangle, if its partners are that same row.
    min_row_length = 2 if scans.offsets is table_rows.indptr else 1

    def get_item_lengths() -> Array:
        table_lengths = table_rows.get_lengths()
        if scans.offsets is table_rows.indptr:
            return table_lengths
        scan_counts = scans.offsets[1:] - scans.offsets[:-1]
        return engine.xp.maximum(
            scan_counts, table_lengths[scans.nodes] if len(scans.nodes) else table_lengths
        )

    mean_length = len(scanned_rows.indices) // max(node_count, 1)
    # A team of lanes scans one range, four entries per lane at a time. Suffix scans are chosen for long rows.
    team_width = _MAX_TEAM_WIDTH if len(scans.suffixes) else 1 << (mean_length // 8).bit_length()
    for group in engine.schedule_rows(item_count, get_item_lengths):
        width = min(group.lanes, _MAX_TEAM_WIDTH, max(team_width, group.lanes // 4))
        arrays = (scans, table_rows, scanned_rows, *allocate_table(engine, group, node_count), *counts)
        engine.launch(_close_wedges, [group], *arrays, min_row_length, width, work=16 * len(scans.partners))


@kernel(lanes=WARP)
def _sum_saved_probes(block: int, indptr: I64, oriented_indptr: I64, saved_probes: I64) -> None:
    """Row scans take out * in probes for each node, and suffix scans out * (out - 1) / 2."""
    first, doubled_sum = block * _NODES_PER_PARTIAL_SUM, 0
    for node in range(first + lane(), min(first + _NODES_PER_PARTIAL_SUM, len(indptr) - 1), LANES):
        out_degree = oriented_indptr[node + 1] - oriented_indptr[node]
        doubled_sum += out_degree * (2 * (indptr[node + 1] - indptr[node]) - 3 * out_degree + 1)
    doubled_sum = lane_sum(doubled_sum)
    if lane() == 0:
        saved_probes[block] = doubled_sum // 2


@kernel(atomic_bound=True)
def _list_suffixes(arc: int, keys: I64, indptr: I64, cursors: I64, scans: Scans) -> None:
    """List each arc at its head, with the number of arcs that follow it in its tail's row."""
    later_position = relaxed_load(
        cursors, keys[min(arc + 4 * _PREFETCH_DISTANCE, len(keys) - 1)] & 0xFFFFFFFF
    )
    prefetch(scans.partners, min(later_position, len(keys) - 1))
    prefetch(scans.suffixes, min(later_position, len(keys) - 1))
    tail = keys[arc] >> 32
    position = atomic_add(cursors, keys[arc] & 0xFFFFFFFF, 1)
    scans.partners[position] = tail
    scans.suffixes[position] = ((arc + 1) << _LENGTH_BITS) | (indptr[tail + 1] - arc - 1)


@inline
def _get_suffix(scans: Scans, scan: int) -> tuple[int, int]:
    start = scans.suffixes[scan] >> _LENGTH_BITS
    return start, start + (scans.suffixes[scan] & ((1 << _LENGTH_BITS) - 1))


@inline
def _prefetch_suffix(scans: Scans, scanned_rows: OrientedRows, scan: int) -> None:
    start, end = _get_suffix(scans, min(scan + _PREFETCH_DISTANCE, len(scans.partners) - 1))
    for position in range(start, min(end, start + 64), 16):
        prefetch(scanned_rows.indices, position)


@inline
def _prefetch_row(scans: Scans, scanned_rows: OrientedRows, scan: int) -> None:
    later_partner = scans.partners[min(scan + _PREFETCH_DISTANCE, len(scans.partners) - 1)]
    prefetch(scanned_rows.indices, scanned_rows.indptr[later_partner])


@kernel(lanes=BY_LENGTH)
def _close_wedges(
    item: int,
    scans: Scans,
    table_rows: OrientedRows,
    scanned_rows: OrientedRows,
    keys: Shared[U32],
    hits: Shared[I32],
    node_counts: Tally[I64],
    partner_counts: Tally[I64],
    neighbor_counts: Tally[I64],
    min_row_length: int,
    team_width: int,
) -> None:
    """Intersect one row with each range in its list. `team_width` is a power of two, at most `LANES`.

    Hits are counted beside the row's keys, so global atomics number two per arc and none per triangle.
    """
    node = scans.nodes[item] if len(scans.nodes) > 0 else item
    first_scan, last_scan = scans.offsets[item], scans.offsets[item + 1]
    first, row_end = table_rows.indptr[node], table_rows.indptr[node + 1]
    if first_scan == last_scan or row_end - first < min_row_length:
        return
    team_bits = 0 if LANES == 1 else popcount(u64(team_width - 1))
    team_lane = lane() & (team_width - 1)
    triangle_count = 0
    while first < row_end:
        last = min(first + get_capacity(keys), row_end)
        form = insert_keys(keys, table_rows.indices, first, last)
        for scan in range(first_scan + (lane() >> team_bits), last_scan, LANES >> team_bits):
            partner = i64(scans.partners[scan])
            if len(scans.suffixes) == 0:
                start, end = scanned_rows.indptr[partner], scanned_rows.indptr[partner + 1]
                if LANES == 1:
                    _prefetch_row(scans, scanned_rows, scan)
            else:
                start, end = _get_suffix(scans, scan)
                if LANES == 1:
                    _prefetch_suffix(scans, scanned_rows, scan)
            hit_count = count_members(
                keys, hits, form, scanned_rows.indices, start + team_lane, end, team_width
            )
            triangle_count += hit_count
            hit_count = team_sum(i32(hit_count), team_width)
            if team_lane == 0:
                tally(partner_counts, partner, hit_count)
        flush_counts(keys, hits, form, table_rows.indices, first, last, neighbor_counts)
        first = last
    triangle_count = lane_sum(triangle_count)
    if lane() == 0:
        tally(node_counts, node, triangle_count)
