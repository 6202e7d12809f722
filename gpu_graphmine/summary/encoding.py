"""A summary as flat arrays, and the optimal one for a given partition.

The graph is every pair of different nodes whose supernodes are linked, less the removals, plus the additions.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    Bools,
    i64,
    inline,
    kernel,
    lane,
    lane_add,
)
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import lower_bound, offsets_from_counts
from gpu_graphmine.summary.quotient import Quotient, row_offsets, size_at


class Rows(NamedTuple):
    indptr: I64
    indices: I32


class Blocks(NamedTuple):
    """The supernodes and their links, for kernels."""

    supernodes: I32
    members: Rows
    links: Rows
    is_looped: Bools


@dataclass(frozen=True, eq=False)
class Encoding:
    supernodes: I32
    """The supernode of each node. Supernodes are numbered in the order of their first members."""
    links: Adjacency
    """The superedges. A loop joins a supernode's members to each other, but none to itself."""
    additions: Adjacency
    """Its loops are those of the graph."""
    removals: Adjacency

    @property
    def engine(self) -> Engine:
        return self.links.engine

    @property
    def directed(self) -> bool:
        return self.links.directed

    @property
    def size(self) -> int:
        return sum(map(count_edges, (self.links, self.additions, self.removals))) + len(self.links.loops)

    @cached_property
    def blocks(self) -> Blocks:
        return _blocks(self.supernodes, self.links)

    @cached_property
    def degrees(self) -> Array:
        """Out-degrees as int64, loops not counted."""
        return _implied_degrees(self.engine, self.blocks) + self.additions.degrees() - self.removals.degrees()

    @property
    def transposed(self) -> "Encoding":
        return self._reversed if self.directed else self

    @cached_property
    def _reversed(self) -> "Encoding":
        return Encoding(
            self.supernodes, self.links.transposed, self.additions.transposed, self.removals.transposed
        )

    def moved_to(self, engine: Engine) -> "Encoding":
        if engine is self.engine:
            return self
        graphs = (graph.moved_to(engine) for graph in (self.links, self.additions, self.removals))
        return Encoding(engine.asarray(self.supernodes), *graphs)


def count_edges(graph: Adjacency) -> int:
    return graph.num_arcs // (1 if graph.directed else 2)


def rows_of(graph: Adjacency) -> Rows:
    return Rows(graph.indptr, graph.indices)


def listed_edges(graph: Adjacency) -> tuple[Array, Array]:
    """The int32 ends of each edge once, in order, without the loops."""
    tails = graph.sources()
    once = slice(None) if graph.directed else tails < graph.indices
    return tails[once], graph.indices[once]


def encode(rows: Adjacency, homes: Array, quotient: Quotient) -> Encoding:
    """`homes` gives each node's row in `quotient`. A pair of supernodes is linked where that is cheaper."""
    engine, xp, nodes = rows.engine, rows.engine.xp, rows.num_nodes
    first_members = xp.full(len(quotient.sizes), nodes, np.int32)
    xp.minimum.at(first_members, homes, xp.arange(nodes, dtype=np.int32))
    used = homes[engine.sort(first_members[first_members < nodes])]
    numbers = xp.empty(len(quotient.sizes), np.int32)
    numbers[used] = xp.arange(len(used), dtype=np.int32)
    supernodes, links = numbers[homes], _choose_links(engine, quotient, used, numbers)

    blocks = _blocks(supernodes, links)
    is_added, added = _not_implied(rows, blocks)
    indptr = offsets_from_counts(engine, added)
    additions = Adjacency(engine, rows.directed, indptr, rows.indices[is_added], rows.loops)

    indptr = offsets_from_counts(engine, _implied_degrees(engine, blocks) + added - rows.degrees())
    keys, everyone = xp.empty(int(indptr[-1]), np.int64), xp.arange(nodes, dtype=np.int64)
    engine.launch(list_implied, nodes, everyone, blocks, rows_of(rows), indptr, keys, work=4 * rows.num_arcs)
    removals = Adjacency(engine, rows.directed, indptr, engine.sort(keys).astype(np.int32), rows.loops[:0])
    return Encoding(supernodes, links, additions, removals)


def removals_are_implied(encoding: Encoding) -> bool:
    return not _not_implied(encoding.removals, encoding.blocks)[0].any()


def _not_implied(graph: Adjacency, blocks: Blocks) -> tuple[Array, Array]:
    """A mask of the arcs that no link accounts for, and their number in each row."""
    engine, nodes = graph.engine, graph.num_nodes
    is_added, added = engine.xp.empty(graph.num_arcs, np.bool_), engine.xp.zeros(nodes, np.int64)
    engine.launch(
        _find_additions, graph.schedule, rows_of(graph), blocks, is_added, added, work=4 * graph.num_arcs
    )
    return is_added, added


def _choose_links(engine: Engine, quotient: Quotient, used: Array, numbers: Array) -> Adjacency:
    xp = engine.xp
    keys = xp.full(len(quotient.columns), -1, np.int64)
    schedule = engine.schedule_rows(len(used), lambda: quotient.get_lengths()[used])
    engine.launch(_key_dense_pairs, schedule, used, quotient, numbers, keys, work=len(keys))
    keys = engine.sort(keys[keys >= 0])
    sizes = quotient.sizes[used].astype(np.int64)
    inner_pairs = (sizes * (sizes - 1)) >> (1 - quotient.shift)
    loops = xp.flatnonzero(quotient.inner_ends[used] > inner_pairs + 1).astype(np.int32)
    indptr = row_offsets(engine, keys, len(used), 32)
    return Adjacency(engine, bool(quotient.shift), indptr, keys.astype(np.int32), loops)


def members_of(engine: Engine, supernodes: Array, count: int) -> Rows:
    keys = engine.sort(
        (supernodes.astype(np.int64) << 32) | engine.xp.arange(len(supernodes), dtype=np.int32)
    )
    return Rows(row_offsets(engine, keys, count, 32), keys.astype(np.int32))


def _blocks(supernodes: Array, links: Adjacency) -> Blocks:
    xp, members = links.engine.xp, members_of(links.engine, supernodes, links.num_nodes)
    is_looped = xp.zeros(links.num_nodes, np.bool_)
    is_looped[links.loops] = True
    return Blocks(supernodes, members, rows_of(links), is_looped)


def _implied_degrees(engine: Engine, blocks: Blocks) -> Array:
    """How many other nodes the links alone join each node to."""
    sizes = engine.xp.diff(blocks.members.indptr)
    reached = offsets_from_counts(engine, sizes[blocks.links.indices])[blocks.links.indptr]
    return (engine.xp.diff(reached) + (sizes - 1) * blocks.is_looped)[blocks.supernodes]


@inline
def holds(rows: Rows, row: int, column: int) -> bool:
    end = rows.indptr[row + 1]
    place = lower_bound(rows.indices, rows.indptr[row], end, column)
    return place < end and rows.indices[place] == column


@inline
def is_implied(blocks: Blocks, node: int, other: int) -> bool:
    """Whether a link joins two different nodes."""
    home, other_home = i64(blocks.supernodes[node]), i64(blocks.supernodes[other])
    return blocks.is_looped[home] if home == other_home else holds(blocks.links, home, other_home)


@kernel(lanes=BY_LENGTH)
def _key_dense_pairs(supernode: int, used: I32, quotient: Quotient, numbers: I32, keys: I64) -> None:
    row = i64(used[supernode])
    for entry in range(quotient.starts[row] + lane(), quotient.ends[row], LANES):
        column, pairs = i64(quotient.columns[entry]), i64(quotient.sizes[row]) * size_at(quotient, entry)
        if column & quotient.shift == 0 and 2 * i64(quotient.counts[entry]) > pairs + 1:
            keys[entry] = (supernode << 32) | i64(numbers[column >> quotient.shift])


@kernel(lanes=BY_LENGTH)
def _find_additions(node: int, graph: Rows, blocks: Blocks, is_added: Bools, added: I64) -> None:
    count = 0
    for arc in range(graph.indptr[node] + lane(), graph.indptr[node + 1], LANES):
        is_added[arc] = not is_implied(blocks, node, i64(graph.indices[arc]))
        count += i64(is_added[arc])
    lane_add(added, node, count)


@kernel
def list_implied(item: int, nodes: I64, blocks: Blocks, skipped: Rows, places: I64, keys: I64) -> None:
    """From `places[item]` on, write `item << 32 | other` for what the links join a node to and its row lacks.

    Skipping the graph's rows gives the removals, and skipping the removals gives back the graph.
    """
    node, place = nodes[item], places[item]
    if place == places[item + 1]:
        return
    home = i64(blocks.supernodes[node])
    end = blocks.links.indptr[home + 1]
    for link in range(blocks.links.indptr[home], end + i64(blocks.is_looped[home])):
        supernode = i64(blocks.links.indices[link]) if link < end else home
        for member in range(blocks.members.indptr[supernode], blocks.members.indptr[supernode + 1]):
            other = i64(blocks.members.indices[member])
            if other != node and not holds(skipped, node, other):
                keys[place] = (item << 32) | other
                place += 1
