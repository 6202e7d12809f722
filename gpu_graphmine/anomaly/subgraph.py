"""Peels the node of least degree plus bonus, on the host, and keeps the stage with most of both per node."""

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.heap import Heaps, lift, take_least
from gpu_graphmine.engine.intrinsics import I32, I64, host_loop
from gpu_graphmine.graph import Adjacency


def densest_with_bonus(rows: Adjacency, bonus: Array) -> Array:
    """The rising int64 nodes of that stage."""
    heaps, order = (
        Heaps.with_room(rows.num_nodes)._replace(keys=rows.degrees() + bonus),
        np.empty(rows.num_nodes, np.int64),
    )
    return np.sort(
        order[_peel(rows.indptr, rows.indices, heaps, rows.num_arcs / 2 + float(bonus.sum()), order) :]
    )


@host_loop
def _peel(indptr: I64, indices: I32, heaps: Heaps, total: float, order: I64) -> int:
    best, best_place = -1.0, 0
    for node in range(len(order)):
        lift(heaps, 0, node, node)
    for place in range(len(order)):
        if total / (len(order) - place) > best:
            best, best_place = total / (len(order) - place), place
        node = take_least(heaps, 0, len(order) - place)
        order[place], total = node, total - heaps.keys[node]
        for arc in range(indptr[node], indptr[node + 1]):
            if heaps.places[indices[arc]] >= 0:
                heaps.keys[indices[arc]] -= 1.0
                lift(heaps, 0, indices[arc], heaps.places[indices[arc]])
    return best_place
