"""Lists triangles, a block at a time, so that memory stays bounded and the first come at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device, choose_engine
from gpu_graphmine.engine.intrinsics import I32, I64, LANES, WARP, i64, kernel, lane
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import offsets_from_counts
from gpu_graphmine.triangle.jobs import simple_graph
from gpu_graphmine.triangle.overlap import arcs_of, degrees_of, seek, shorter_first

# In squared degrees, which bound the candidates for a third corner. Blocks double in size.
_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 12, 1 << 22


def all_triangles(graph: Any, *, device: Device = "auto") -> Iterator[tuple[Array, Array, Array]]:
    """Every triangle once, in blocks of three arrays of labels. Direction, weights and loops are ignored.

    >>> [[corner.tolist() for corner in block] for block in all_triangles(([1, 2, 3, 3], [2, 3, 1, 4]))]
    [[[1], [2], [3]]]
    """
    g = simple_graph(graph, device)
    rows = g.on(choose_engine(device, g.num_edges, input_engine=g.built.engine))
    for block in list_triangles(rows):
        first, second, third = (g.labels.take(g.deliver(corner)) for corner in block)
        yield first, second, third


def list_triangles(
    rows: Adjacency, roots: Array | None = None, ranks: Array | None = None
) -> Iterator[tuple[Array, Array, Array]]:
    """The triangles whose corner of lowest rank is among the int64 roots, each with its corners by rank.

    By default every node is a root and its rank is its number.
    """
    engine, xp = rows.engine, rows.engine.xp
    degrees = degrees_of(rows, roots)
    costs = engine.to_host(offsets_from_counts(engine, degrees * degrees))
    start, budget = 0, _FIRST_BLOCK
    while start < len(degrees):
        stop = max(start + 1, int(costs.searchsorted(costs[start] + budget, "right")) - 1)
        nodes = xp.arange(start, stop, dtype=np.int64) if roots is None else roots[start:stop]
        block = _triangles_from(rows, nodes, ranks)
        if len(block[0]):
            yield block
        start, budget = stop, min(2 * budget, _LARGEST_BLOCK)


def _triangles_from(rows: Adjacency, nodes: Array, ranks: Array | None) -> tuple[Array, Array, Array]:
    engine, xp, arcs = rows.engine, rows.engine.xp, arcs_of(rows, nodes)
    src, dst = arcs.tails, rows.indices[arcs.positions]
    rising = xp.flatnonzero(src < dst if ranks is None else ranks[src] < ranks[dst])
    src, dst = src[rising], dst[rising]
    offsets = offsets_from_counts(engine, xp.minimum(degrees_of(rows, src), degrees_of(rows, dst)))
    pairs = xp.empty(int(offsets[-1]), np.int32)
    thirds = xp.full(len(pairs), -1, np.int32)
    by_number = ranks is None
    arrays = (src, dst, rows.indptr, rows.indices, by_number, offsets, pairs, thirds)
    engine.launch(_find_thirds, len(src), *arrays, work=4 * len(pairs))
    found = xp.flatnonzero(thirds >= 0)
    if ranks is not None:
        found = found[ranks[thirds[found]] > ranks[dst[pairs[found]]]]
    pairs = pairs[found]
    return src[pairs], dst[pairs], thirds[found]


@kernel(lanes=WARP)
def _find_thirds(
    pair: int,
    src: I32,
    dst: I32,
    indptr: I64,
    indices: I32,
    by_number: bool,
    offsets: I64,
    pairs: I32,
    thirds: I32,
) -> None:
    """Note each shared neighbour in the pair's stretch of `thirds`; with `by_number`, only those above both."""
    walked, searched = shorter_first(indptr, src[pair], dst[pair])
    first, found, last = indptr[walked], indptr[searched], indptr[searched + 1]
    if by_number:
        first = seek(indices, first, indptr[walked + 1], i64(dst[pair]) + 1)
    for arc in range(first + lane(), indptr[walked + 1], LANES):
        found = seek(indices, found, last, indices[arc])
        if found < last and indices[found] == indices[arc]:
            pairs[offsets[pair] + arc - first] = pair
            thirds[offsets[pair] + arc - first] = indices[arc]
