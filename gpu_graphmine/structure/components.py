"""Connected components: all at once by a concurrent union-find, or one after another by a search on the host."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device, RowGroup, RowSchedule
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    Bools,
    atomic_cas,
    host_loop,
    i64,
    inline,
    kernel,
    lane,
    relaxed_load,
    relaxed_store,
)
from gpu_graphmine.graph import Adjacency, NodeValues
from gpu_graphmine.io import as_graph
from gpu_graphmine.triangle.jobs import measure_nodes

_SAMPLED_ARCS = 2  # for each node; these join most of a giant component, whose other arcs then need no look
_SAMPLED_NODES = 255
_NO_NODE = -1


def connected_components(graph: Any, *, device: Device = "auto") -> NodeValues:
    """Each node's component, numbered from 0 in the order of their first nodes. Direction is ignored.

    >>> connected_components(([1, 3, 4], [2, 4, 5])).to_dict()
    {1: 0, 2: 0, 3: 1, 4: 1, 5: 1}
    """
    return measure_nodes(
        as_graph(graph, any_direction=True, weight=None, build_device=device), component_numbers, device
    )


def component_numbers(rows: Adjacency) -> Array:
    xp, firsts = rows.engine.xp, _first_nodes(rows)
    roots, numbers = (
        xp.flatnonzero(firsts == xp.arange(len(firsts), dtype=np.int32)),
        xp.empty(len(firsts), np.int64),
    )
    numbers[roots] = xp.arange(len(roots))
    rows.engine.launch(_copy_from_first, len(firsts), firsts, numbers)
    return numbers


def count_components(rows: Adjacency) -> int:
    xp = rows.engine.xp
    return int(xp.count_nonzero(_first_nodes(rows) == xp.arange(rows.num_nodes, dtype=np.int32)))


def _first_nodes(rows: Adjacency) -> Array:
    """The lowest node of each node's component, by the sampling of Sutton, Ben-Nun and Barak's Afforest."""
    engine, size = rows.engine, rows.num_nodes
    parents = engine.xp.arange(size, dtype=np.int32)

    def join(first_arc: int, last_arc: int, skipped_root: int, items: RowSchedule) -> None:
        arrays = (rows.indptr, rows.indices, first_arc, last_arc, skipped_root, parents)
        engine.launch(_join_arcs, items, *arrays, work=rows.num_arcs + size)
        engine.launch(_flatten, size, parents)

    join(0, _SAMPLED_ARCS, _NO_NODE, [RowGroup(_SAMPLED_ARCS, size)])
    if bool(parents.any()):
        # An arc out of the giant may be skipped only if its reverse exists and is not.
        sample = engine.to_host(parents[:: max(size // _SAMPLED_NODES, 1)])
        roots, counts = np.unique(sample, return_counts=True)
        join(_SAMPLED_ARCS, size, _NO_NODE if rows.directed else int(roots[counts.argmax()]), rows.schedule)
    return parents


@inline
def _find_root(parents: I32, node: int) -> int:
    """Halves the path on the way. Any ancestor is a valid parent, so racing writes do no harm."""
    parent = i64(relaxed_load(parents, node))
    grandparent = i64(relaxed_load(parents, parent))
    while parent != grandparent:
        relaxed_store(parents, node, grandparent)
        node, parent = parent, grandparent
        grandparent = i64(relaxed_load(parents, parent))
    return parent


@kernel(lanes=BY_LENGTH, atomic_bound=True)
def _join_arcs(
    node: int, indptr: I64, indices: I32, first_arc: int, last_arc: int, skipped_root: int, parents: I32
) -> None:
    if relaxed_load(parents, node) == skipped_root:
        return
    for arc in range(
        indptr[node] + first_arc + lane(), min(indptr[node] + last_arc, indptr[node + 1]), LANES
    ):
        one = _find_root(parents, node)
        other = _find_root(parents, i64(indices[arc]))
        while one != other:
            low, high = min(one, other), max(one, other)
            one = i64(atomic_cas(parents, high, high, low))
            other = high if one == high else low


@kernel
def _flatten(node: int, parents: I32) -> None:
    root = relaxed_load(parents, node)
    while root != relaxed_load(parents, root):
        root = relaxed_load(parents, root)
    relaxed_store(parents, node, root)


@kernel
def _copy_from_first(node: int, firsts: I32, numbers: I64) -> None:
    if i64(firsts[node]) != node:
        numbers[node] = numbers[firsts[node]]


def list_components(rows: Adjacency, start: int = 0) -> Iterator[tuple[Array, Array]]:
    """The components of a graph on the host, in the order of their first nodes from `start` on.

    Each block has the nodes of some components, and where each ends. Blocks double in size, so a caller who
    stops early has paid for little more than it took.
    """
    size, back = rows.num_nodes, rows.transposed
    seen, members, ends = np.zeros(size, np.bool_), np.empty(size, np.int32), np.empty(size, np.int64)
    arrays = (rows.indptr, rows.indices, rows.directed, back.indptr, back.indices, seen)
    done = 0
    while done < size and start < size:
        start, count = _search(*arrays, start, done + 1, members[done:], ends)
        block_ends = ends[:count].copy()
        if count:
            yield members[done : done + block_ends[-1]], block_ends
            done += int(block_ends[-1])


@inline
def _visit_row(indptr: I64, indices: I32, node: int, seen: Bools, members: I32, tail: int) -> int:
    for arc in range(indptr[node], indptr[node + 1]):
        if not seen[indices[arc]]:
            seen[indices[arc]] = True
            members[tail] = indices[arc]
            tail += 1
    return tail


@host_loop
def _search(
    indptr: I64,
    indices: I32,
    directed: bool,
    back_indptr: I64,
    back_indices: I32,
    seen: Bools,
    start: int,
    enough: int,
    members: I32,
    ends: I64,
) -> tuple[int, int]:
    """Add whole components to `members` until it has enough. Returns the next start and how many were added."""
    tail, count = 0, 0
    while tail < enough and start < len(seen):
        if not seen[start]:
            seen[start], members[tail] = True, start
            head, tail = tail, tail + 1
            while head < tail and tail < len(members):
                node = i64(members[head])
                tail = _visit_row(indptr, indices, node, seen, members, tail)
                if directed:
                    tail = _visit_row(back_indptr, back_indices, node, seen, members, tail)
                head += 1
            ends[count] = tail
            count += 1
        start += 1
    return start, count
