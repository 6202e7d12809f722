"""Graphs too large to draw with NumPy. A row depends on its number alone, so any device makes any part."""

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import below, random_bits, seed_bits, unit_float
from gpu_graphmine.engine.intrinsics import I64, Bits, f64, i64, inline, kernel

_COMMUNITY, _EDGES_PER_NODE = 40, 12
_ROWS_PER_EDGE = 1.6  # which leaves a little over one edge after repeats and loops


def size_of(name: str) -> int:
    """The number of rows of `rmat:SCALE`, `communities:EDGES` or `grid:SIDE`."""
    kind, size = name.split(":")
    return {
        "rmat": lambda n: 16 << n,
        "communities": lambda n: int(n * _ROWS_PER_EDGE),
        "grid": lambda n: 3 * n * n,
    }[kind](int(size))


def rows_of(engine: Engine, name: str, first: int = 0, last: int | None = None) -> tuple[Array, Array]:
    """Some rows of a graph, as int64 columns that hold repeats and loops."""
    kind, size = name.split(":")
    src, dst = engine.xp.empty((2, min(size_of(name), last or 2**62) - first), np.int64)
    draw = {"rmat": _rmat, "communities": _communities, "grid": _grid}[kind]
    engine.launch(draw, len(src), first, int(size), seed_bits(0, kind), src, dst)
    return src, dst


@inline
def _scattered(node: int, scale: int) -> int:
    """A bijection of the ids below 2**scale, so that an id says nothing of a degree."""
    mask = (1 << scale) - 1
    node = (node * 0x5BD1E995 + 12345) & mask
    return ((node ^ (node >> (scale // 2))) * 0x1B873593) & mask


@kernel
def _rmat(row: int, first: int, scale: int, seed: Bits, src: I64, dst: I64) -> None:
    u, v = 0, 0
    for level in range(scale):
        draw = below(random_bits(seed, (first + row) * scale + level), 100)
        u = 2 * u + (1 if draw >= 76 else 0)
        v = 2 * v + (1 if (draw >= 57 and draw < 76) or draw >= 95 else 0)
    src[row], dst[row] = _scattered(u, scale), _scattered(v, scale)


@kernel
def _communities(row: int, first: int, edges: int, seed: Bits, src: I64, dst: I64) -> None:
    """The model of `gpu_graphmine.generators.community_edges`."""
    nodes, draws = max(edges // _EDGES_PER_NODE // _COMMUNITY, 2) * _COMMUNITY, 3 * (first + row)
    u, skew = below(random_bits(seed, draws), nodes), unit_float(random_bits(seed, draws + 1))
    src[row] = u
    if below(random_bits(seed, draws + 2), 10) > 0:
        dst[row] = u - u % _COMMUNITY + i64(f64(_COMMUNITY) * skew * skew)
    else:
        dst[row] = i64(f64(nodes) * skew * skew * skew * skew)


@kernel
def _grid(row: int, first: int, side: int, seed: Bits, src: I64, dst: I64) -> None:
    """A torus with one diagonal in each cell."""
    node, way = (first + row) // 3, (first + row) % 3
    down, right = 1 if way > 0 else 0, 1 if way != 1 else 0
    src[row], dst[row] = node, (node // side + down) % side * side + (node + right) % side
