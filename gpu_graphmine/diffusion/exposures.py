"""For each activation, the neighbours that had acted before it and so could have caused it."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.diffusion.cascades import Cascades
from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.engine.intrinsics import F64, I32, I64, atomic_add, i64, kernel
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import lower_bound, offsets_from_counts


class Activations(NamedTuple):
    """By cascade, and then by node of the graph."""

    bounds: I64
    cascades: I32
    nodes: I32
    times: F64


class Exposures(NamedTuple):
    """A row for each activation. Arcs are positions in the rows of in-neighbours."""

    indptr: I64
    arcs: I64
    causes: I64
    """The neighbour's own activation."""
    excused: I32
    """For each arc, the cascades in which both its ends acted, so that it cannot be said to have failed."""


def activations_on(cascades: Cascades, numbers: Array) -> tuple[Activations, Array]:
    """Host arrays for the nodes that have a number in the graph, and each one's row in `cascades`."""
    nodes = numbers[cascades.nodes]
    rows = np.flatnonzero(nodes >= 0)
    if not len(rows):
        raise InputError(
            f"no node of the cascades, such as {cascades.labels.host[:1].tolist()[0]!r}, is in the graph"
        )
    rows = rows[
        cpu_engine().order(cascades.cascades[rows].astype(np.int64) * (nodes.max() + 1) + nodes[rows])
    ]
    bounds = np.searchsorted(cascades.cascades[rows], np.arange(len(cascades) + 1))
    return Activations(
        bounds, cascades.cascades[rows], nodes[rows].astype(np.int32), cascades.times[rows]
    ), rows


def find_exposures(
    inward: Adjacency, acts: Activations, ties: bool, max_delay: float, timeless: int = -1
) -> Exposures:
    """Neither ties nor delays hold back the node `timeless`."""
    engine, xp, count = inward.engine, inward.engine.xp, len(acts.nodes)
    acts, nothing = Activations(*map(engine.asarray, acts)), xp.empty(0, np.int64)
    found = Exposures(xp.zeros(count, np.int64), nothing, nothing, xp.zeros(inward.num_arcs, np.int32))
    rules = inward.indptr, inward.indices, acts, ties, float(max_delay), timeless
    engine.launch(_list_exposures, count, *rules, False, found, work=64 * count)
    indptr = offsets_from_counts(engine, found.indptr)
    arcs, causes = xp.empty((2, int(indptr[-1])), np.int64)
    found = Exposures(indptr, arcs, causes, found.excused)
    engine.launch(_list_exposures, count, *rules, True, found, work=64 * count)
    return found


@kernel
def _list_exposures(
    act: int,
    indptr: I64,
    indices: I32,
    acts: Activations,
    ties: bool,
    max_delay: float,
    timeless: int,
    writes: bool,
    found: Exposures,
) -> None:
    """Walks the shorter of the node's row and its cascade, and searches the other. A first pass only counts."""
    node, cascade, place = i64(acts.nodes[act]), i64(acts.cascades[act]), found.indptr[act]
    arc, last_arc, cause, last_cause = (
        indptr[node],
        indptr[node + 1],
        acts.bounds[cascade],
        acts.bounds[cascade + 1],
    )
    by_arcs = last_arc - arc < last_cause - cause
    while arc < last_arc and cause < last_cause:
        if by_arcs:
            cause = lower_bound(acts.nodes, cause, last_cause, i64(indices[arc]))
        else:
            arc = lower_bound(indices, arc, last_arc, i64(acts.nodes[cause]))
        if arc < last_arc and cause < last_cause and indices[arc] == acts.nodes[cause]:
            delay, is_free = acts.times[act] - acts.times[cause], i64(indices[arc]) == timeless
            if is_free or delay <= max_delay:
                if not writes:
                    atomic_add(found.excused, arc, 1)
                if is_free or delay > 0.0 or (ties and delay == 0.0):
                    if writes:
                        found.arcs[place], found.causes[place] = arc, cause
                    place += 1
        arc, cause = arc + i64(by_arcs), cause + i64(not by_arcs)
    if not writes:
        found.indptr[act] = place
