"""The nodes from which a marked node is worth a path, which is when the path costs less than a tree of its own."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.diffusion.pathways.code import BIT, hop_prices, root_price
from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.engine.intrinsics import I32, I64, I32Table, Private, i64, kernel
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import offsets_from_counts

_ALL_ENTRIES, _LEAST_ENTRIES = 1 << 20, 256
_SLACK = 3 * BIT


class Balls(NamedTuple):
    """An entry is a node and its cheapest path down to one marked node. The entry of that node comes first."""

    nodes: Array
    targets: Array
    """The marked node's position among the marked."""
    below: Array
    """The price of the nodes strictly between the two."""
    nexts: Array
    """The entry of the path's next node, or -1 at the marked node."""


class _Rows(NamedTuple):
    nodes: I32Table
    below: I32Table
    nexts: I32Table
    sizes: I64


def grow_balls(rows: Adjacency, marked: Array) -> Balls:
    """On the host. Only the entries of nodes that could join two marked nodes or more, and their paths."""
    engine, xp, count = rows.engine, rows.engine.xp, len(marked)
    degrees, bound = engine.to_host(rows.degrees()), root_price(rows.num_nodes)
    prices = hop_prices(degrees)
    # A node that branches to many marked nodes pays little for each.
    shared = np.maximum(prices - hop_prices(np.minimum(degrees, count)), 0)
    width = min(rows.num_nodes, max(_ALL_ENTRIES // count, _LEAST_ENTRIES))
    found = _Rows._make([*xp.empty((3, count, width), np.int32), xp.empty(count, np.int64)])
    inputs = (engine.asarray(array, np.int32) for array in (marked, prices, shared))
    slots, work = engine.scratch(rows.num_nodes, np.int32, workers=count), count * min(width, 4096) * 8
    engine.launch(_grow, count, rows.indptr, rows.indices, *inputs, bound + _SLACK, slots, found, work=work)
    sizes = engine.to_host(found.sizes)
    starts, targets = offsets_from_counts(cpu_engine(), sizes), np.repeat(np.arange(count), sizes)
    cells = engine.asarray(targets * width + np.arange(len(targets)) - starts[targets])
    nodes, below, nexts = (engine.to_host(table.ravel()[cells]).astype(np.int64) for table in found[:3])
    balls = Balls(nodes, targets, below, np.where(nexts < 0, -1, nexts + starts[targets]))

    gains = np.bincount(nodes, np.maximum(bound - below, 0), rows.num_nodes)
    is_useful = (np.bincount(nodes, minlength=rows.num_nodes) > 1) & (gains - prices > bound - _SLACK)
    is_useful[marked] = True
    kept = on_paths(balls, np.flatnonzero(is_useful[nodes]))
    numbers = np.append(np.cumsum(kept) - 1, -1)
    return Balls(nodes[kept], targets[kept], below[kept], numbers[balls.nexts[kept]])


def on_paths(balls: Balls, entries: Array) -> Array:
    """A mask of these entries and of all below them."""
    mask = np.zeros(len(balls.nodes), np.bool_)
    while len(entries):
        mask[entries] = True
        entries = balls.nexts[entries]
        entries = entries[entries >= 0]
        entries = entries[~mask[entries]]
    return mask


@kernel
def _grow(
    item: int,
    indptr: I64,
    indices: I32,
    marked: I32,
    prices: I32,
    shared: I32,
    bound: int,
    slots: Private[I32],
    found: _Rows,
) -> None:
    """Sweeps until no path gets cheaper. A slot is an entry plus one, negated once it is expanded."""
    size, has_changed = 1, True
    found.nodes[item, 0], found.below[item, 0], found.nexts[item, 0] = marked[item], 0, -1
    slots[marked[item]] = 1
    while has_changed:
        entry, has_changed = 0, False
        while entry < size:
            node = i64(found.nodes[item, entry])
            cost = i64(found.below[item, entry]) + (i64(prices[node]) if entry > 0 else 0)
            if slots[node] > 0 and cost <= bound:
                slots[node] = -(entry + 1)
                for arc in range(indptr[node], indptr[node + 1]):
                    other = indices[arc]
                    slot = max(i64(slots[other]), -i64(slots[other])) - 1
                    is_new = slot < 0 and size < found.nodes.shape[1] and cost + i64(shared[other]) <= bound
                    if is_new or (slot > 0 and cost < i64(found.below[item, slot])):
                        slot = size if is_new else slot
                        found.nodes[item, slot], found.below[item, slot], found.nexts[item, slot] = (
                            other,
                            cost,
                            entry,
                        )
                        slots[other], size, has_changed = (
                            slot + 1,
                            size + i64(is_new),
                            has_changed or slot < entry,
                        )
            entry += 1
    for entry in range(size):
        slots[found.nodes[item, entry]] = 0
    found.sizes[item] = size
