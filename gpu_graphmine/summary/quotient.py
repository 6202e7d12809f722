"""The graph of supernodes that every method works on, and what its pairs cost to write down."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, RowSchedule
from gpu_graphmine.engine.intrinsics import I32, I64, LANES, U32, i64, inline, prefetch
from gpu_graphmine.graph import Adjacency

FULL_SAVING = 1 << 20
"""Savings are integers on this scale, so that every device decides alike."""
LOW_HALF = (1 << 32) - 1


class Quotient(NamedTuple):
    """For each supernode, a sorted row of the other supernodes it touches, with the number of edges to each.

    A column is `supernode << shift`. In a directed graph `shift` is 1, and the odd columns count the arcs
    that come in, so one row tells all that a merge changes. A supernode of size 0 is a free number.

    Where a graph is summarized in parts, the supernodes of other parts come last: they have a size but no row.
    """

    starts: I64
    ends: I64
    columns: I32
    counts: I32
    sizes: I32
    inner_ends: U32
    """Twice the number of edges inside each supernode."""
    costs: I32
    """The superedges and corrections that each supernode takes part in, if it is encoded optimally."""
    shift: int

    def get_lengths(self) -> Array:
        return self.ends - self.starts

    def schedule(self, engine: Engine) -> RowSchedule:
        return engine.schedule_rows(len(self.starts), self.get_lengths)


def empty_quotient(engine: Engine, room: Array, sizes: Array, shift: int) -> Quotient:
    """A quotient for a kernel to fill, whose rows start at the offsets `room`."""
    empty, entries, rows = engine.xp.empty, int(room[-1]), len(room) - 1
    columns, counts = empty(entries, np.int32), empty(entries, np.int32)
    ends, inner_ends, costs = empty(rows, np.int64), empty(rows, np.uint32), empty(rows, np.int32)
    return Quotient(room[:-1], ends, columns, counts, sizes, inner_ends, costs, shift)


def singletons(rows: Adjacency) -> Quotient:
    """The quotient in which every node is a supernode."""
    engine, xp, nodes = rows.engine, rows.engine.xp, rows.num_nodes
    indptr, columns = rows.indptr, rows.indices
    if rows.directed:
        tails, heads = rows.sources().astype(np.int64), rows.indices.astype(np.int64)
        keys = engine.sort(xp.concatenate([(tails << 32) | (heads << 1), (heads << 32) | (tails << 1) | 1]))
        indptr, columns = row_offsets(engine, keys, nodes, 32), keys.astype(np.int32)
    counts, sizes = xp.ones(len(columns), np.int32), xp.ones(nodes, np.int32)
    inner_ends, costs = xp.zeros(nodes, np.uint32), xp.diff(indptr).astype(np.int32)
    return Quotient(indptr[:-1], indptr[1:], columns, counts, sizes, inner_ends, costs, int(rows.directed))


def unmerged(rows: Adjacency) -> tuple[Array, Quotient]:
    """The int32 supernode of each node and their quotient, where nothing is merged."""
    return rows.engine.xp.arange(rows.num_nodes, dtype=np.int32), singletons(rows)


def row_offsets(engine: Engine, sorted_keys: Array, rows: int, low_bits: int) -> Array:
    """Where each row starts among keys that hold their row above `low_bits`, and where the last one ends."""
    return engine.xp.searchsorted(sorted_keys, engine.xp.arange(rows + 1, dtype=np.int64) << low_bits)


@inline
def pair_cost(pairs: int, edges: int) -> int:
    """The cheaper of listing the edges, and of one superedge with a list of the pairs that are not edges."""
    return min(edges, pairs - edges + 1)


@inline
def inner_cost(size: int, inner_ends: int, shift: int) -> int:
    return pair_cost((size * (size - 1)) >> (1 - shift), inner_ends >> 1)


@inline
def size_at(graph: Quotient, entry: int) -> int:
    """The size of the supernode that an entry of a row leads to."""
    return i64(graph.sizes[i64(graph.columns[entry]) >> graph.shift])


@inline
def prefetch_for_later_row(graph: Quotient, row: int, values: I32) -> None:
    """Start loading what a row that comes soon will look up in an array with one value for each supernode."""
    if LANES == 1:
        later = min(row + 2, len(graph.starts) - 1)
        for entry in range(graph.starts[later], graph.ends[later]):
            prefetch(values, i64(graph.columns[entry]) >> graph.shift)


@inline
def saving(before: int, after: int) -> int:
    """The share of a cost that a change removes, rounded down."""
    return (before - after) * FULL_SAVING // max(before, 1)
