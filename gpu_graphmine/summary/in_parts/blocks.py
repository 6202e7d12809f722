"""A block of a summary: the superedges and corrections of some supernodes, which restore their edges alone.

A pair is `tail << 32 | head`. An undirected pair belongs to the end whose supernode, or else node, is lower.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import I64, LANES, WARP, i64, kernel, lane
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import offsets_from_counts, run_starts
from gpu_graphmine.summary.encoding import Rows
from gpu_graphmine.summary.in_parts.rows import SomeRows
from gpu_graphmine.summary.quotient import LOW_HALF


class Block(NamedTuple):
    """Sorted pairs: of supernodes for the links, and of nodes for the corrections."""

    links: Array
    additions: Array
    removals: Array


def encode_block(engine: Engine, rows: SomeRows, supernodes: Array, members: Rows, directed: bool) -> Block:
    """`rows` holds all members of the block's supernodes."""
    xp, shift = engine.xp, int(directed)
    tails = rows.nodes[Adjacency(engine, directed, rows.indptr, rows.columns, rows.nodes[:0]).sources()]
    heads = rows.columns >> shift
    homes, others = supernodes[tails], supernodes[heads]
    owned = rows.columns & 1 == 0 if directed else (homes < others) | ((homes == others) & (tails < heads))
    edges = tails[owned].astype(np.int64) << 32 | heads[owned]
    joined = engine.sort(homes[owned].astype(np.int64) << 32 | others[owned])
    del tails, heads, homes, others
    starts = xp.flatnonzero(run_starts(engine, joined))
    counts, joined = xp.diff(starts, append=len(joined)), joined[starts]
    sizes, other_sizes = _sizes(members, joined >> 32), _sizes(members, joined & LOW_HALF)
    pairs = xp.where(
        joined >> 32 == joined & LOW_HALF, (sizes * (sizes - 1)) >> (1 - shift), sizes * other_sizes
    )
    links = joined[2 * counts > pairs + 1]
    del starts, counts, joined, sizes, other_sizes, pairs
    implied = _implied(engine, links, members, directed)
    return Block(links, _without(engine, edges, implied), _without(engine, implied, edges))


def block_edges(engine: Engine, block: Block, members: Rows, directed: bool) -> Array:
    """The sorted pairs of nodes that a block stands for."""
    implied = _implied(engine, block.links, members, directed)
    return engine.sort(engine.xp.concatenate([_without(engine, implied, block.removals), block.additions]))


def _sizes(members: Rows, supernodes: Array) -> Array:
    return members.indptr[supernodes + 1] - members.indptr[supernodes]


def _without(engine: Engine, pairs: Array, others: Array) -> Array:
    if not len(others):
        return pairs
    return pairs[others[engine.xp.searchsorted(others[:-1], pairs)] != pairs]


def _implied(engine: Engine, links: Array, members: Rows, directed: bool) -> Array:
    places = offsets_from_counts(engine, _sizes(members, links >> 32) * _sizes(members, links & LOW_HALF))
    pairs = engine.xp.empty(int(places[-1]), np.int64)
    engine.launch(_expand_link, len(links), links, members, directed, places, pairs, work=len(pairs))
    return engine.sort(pairs[pairs >= 0])


@kernel(lanes=WARP)
def _expand_link(link: int, links: I64, members: Rows, directed: bool, places: I64, pairs: I64) -> None:
    """What a supernode's link to itself does not stand for is -1."""
    home, other = links[link] >> 32, links[link] & LOW_HALF
    width = members.indptr[other + 1] - members.indptr[other]
    for at in range(lane(), places[link + 1] - places[link], LANES):
        tail = i64(members.indices[members.indptr[home] + at // width])
        head = i64(members.indices[members.indptr[other] + at % width])
        is_edge = home != other or tail < head or (directed and tail > head)
        pairs[places[link] + at] = tail << 32 | head if is_edge else -1
