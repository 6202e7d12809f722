"""Guesses at structures, without their steps, from each snapshot and from the pairs that meet again and again.

The paper's SlashBurn finds almost only stars. Here cliques come from trusses, bipartite cores from nodes of the
3-core with a neighbourhood in common, and chains from the longest paths among nodes of low degree.
"""

from collections.abc import Iterator

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine
from gpu_graphmine.engine.hashing import random_bits, seed_bits
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    Bits,
    host_loop,
    i64,
    inline,
    kernel,
    lane,
    lane_min,
    u64,
)
from gpu_graphmine.graph import Adjacency, build_adjacency
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.primitives.arrays import offsets_from_counts, run_starts
from gpu_graphmine.structure.components import component_numbers
from gpu_graphmine.structure.cores import core_numbers
from gpu_graphmine.structure.subgraphs import induced_rows
from gpu_graphmine.structure.trusses import truss_numbers
from gpu_graphmine.temporal.snapshots import Grid
from gpu_graphmine.temporal.structures import CHAIN, CLIQUE, CORE, Structures, joined, stretches

_EDGES_AT_ONCE = 1 << 22
_LEAST_SIDE, _MOST_MEMBERS, _LEAST_CHAIN, _CHAIN_DEGREE = 3, 2000, 6, 4
_TRUSS_GROWTH, _SHINGLES = 1.3, 2


def find_seeds(engine: Engine, grid: Grid, cells: Array, seed: int, with_blocks: bool) -> Structures:
    found = []
    for layers, lows, highs in _layers(grid, cells):
        ends = [engine.asarray(layers * grid.nodes + nodes) for nodes in (lows, highs)]
        labels, (src, dst) = number_labels(engine, ends)
        rows, nodes = build_adjacency(engine, len(labels), src, dst, directed=False), labels.host % grid.nodes
        thin = engine.xp.flatnonzero(rows.degrees() <= _CHAIN_DEGREE)
        searches = [(thin, _chains)]
        if with_blocks:
            thick = engine.xp.flatnonzero(core_numbers(rows) >= _LEAST_SIDE)
            searches += [(thick, _cliques), (thick, lambda rows: _cores(rows, seed))]
        for kept, search in searches:
            own = nodes[engine.to_host(kept)]
            found += [part._replace(items=own[part.items]) for part in search(induced_rows(rows, kept))]
    return joined(*found)


def _layers(grid: Grid, cells: Array) -> Iterator[tuple[Array, Array, Array]]:
    """The edges of several graphs at a time, each with its graph's number."""
    lows, highs, steps = grid.split(cells)
    groups = (np.cumsum(np.bincount(steps)) // _EDGES_AT_ONCE)[steps]
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        yield steps[rows], lows[rows], highs[rows]
    firsts = np.flatnonzero(run_starts(cpu_engine(), cells // grid.steps))
    doublings = np.log2(np.diff(firsts, append=len(cells))).astype(np.int64)
    pairs, layers = stretches(np.zeros(len(firsts), np.int64), doublings)
    yield layers, lows[firsts[pairs]], highs[firsts[pairs]]


def _cliques(rows: Adjacency) -> Iterator[Structures]:
    engine, numbers, level = rows.engine, truss_numbers(rows), 4
    while bool((kept := numbers >= level).any()):
        truss = Adjacency(
            engine, False, offsets_from_counts(engine, kept)[rows.indptr], rows.indices[kept], rows.loops
        )
        homes = engine.to_host(component_numbers(truss))
        sizes = np.bincount(homes)
        fits = (sizes > _LEAST_SIDE) & (sizes <= _MOST_MEMBERS)
        members = np.flatnonzero(fits[homes])
        yield Structures.packed(CLIQUE, sizes[fits], 0, 0, members[cpu_engine().order(homes[members])])
        level = int(level * _TRUSS_GROWTH)


def _cores(rows: Adjacency, seed: int) -> Iterator[Structures]:
    """One side is some nodes with the same neighbour of least hash. Fitting finds the other."""
    engine = rows.engine
    for shingle in range(_SHINGLES):
        keys = engine.xp.empty(rows.num_nodes, np.int64)
        engine.launch(
            _compute_min_hash,
            rows.schedule,
            rows.indptr,
            rows.indices,
            seed_bits(seed, shingle),
            keys,
            work=rows.num_arcs,
        )
        order = engine.order(keys)
        starts = np.flatnonzero(engine.to_host(run_starts(engine, keys[order])))
        sizes = np.diff(starts, append=len(keys))
        starts, sizes = starts[sizes > 1], np.minimum(sizes[sizes > 1], _MOST_MEMBERS)
        yield Structures.packed(CORE, sizes, 0, 0, engine.to_host(order)[stretches(starts, sizes)[1]])


@kernel(lanes=BY_LENGTH)
def _compute_min_hash(node: int, indptr: I64, indices: I32, seed: Bits, keys: I64) -> None:
    min_hash = 1 << 62
    for arc in range(indptr[node] + lane(), indptr[node + 1], LANES):
        min_hash = min(min_hash, i64(random_bits(seed, i64(indices[arc])) >> u64(2)))
    min_hash = lane_min(min_hash)
    if lane() == 0:
        keys[node] = min_hash


def _chains(rows: Adjacency) -> Iterator[Structures]:
    rows = rows.moved_to(cpu_engine())
    parents, queue, paths, lengths = np.full((4, rows.num_nodes), -1, np.int32)
    count = _longest_paths(rows.indptr, rows.indices, parents, queue, paths, lengths)
    yield Structures.packed(CHAIN, lengths[:count], 0, 0, paths[: lengths[:count].sum()])


@inline
def _search(indptr: I64, indices: I32, start: int, parents: I32, queue: I32) -> int:
    """Breadth first. Returns the size of the queue."""
    queue[0], parents[start], head, tail = start, start, 0, 1
    while head < tail:
        for arc in range(indptr[queue[head]], indptr[queue[head] + 1]):
            if parents[indices[arc]] < 0:
                queue[tail], parents[indices[arc]], tail = indices[arc], queue[head], tail + 1
        head += 1
    return tail


@host_loop
def _longest_paths(indptr: I64, indices: I32, parents: I32, queue: I32, paths: I32, lengths: I32) -> int:
    """In each component, from the node farthest from any to the node farthest from that."""
    count, used = 0, 0
    for start in range(len(parents)):
        size = _search(indptr, indices, start, parents, queue) if parents[start] < 0 else 0
        if size >= _LEAST_CHAIN:
            for place in range(size):
                parents[queue[place]] = -1
            _search(indptr, indices, queue[size - 1], parents, queue)
            paths[used], length = queue[size - 1], 1
            while parents[paths[used + length - 1]] != paths[used + length - 1]:
                paths[used + length], length = parents[paths[used + length - 1]], length + 1
            if length >= _LEAST_CHAIN:
                lengths[count], count, used = length, count + 1, used + length
    return count
