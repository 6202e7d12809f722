"""Graphs for benchmarks, as two int64 columns that may hold repeats and loops."""

from pathlib import Path

import numpy as np

from gpu_graphmine.generators import community_edges
from gpu_graphmine.io.files import open_table

Edges = tuple[np.ndarray, np.ndarray]


def read_rows(path: Path) -> Edges:
    table = open_table(path)
    src, dst = table.read([(end, "label") for end in table.ends(None, None)])
    return src, dst


def rmat(scale: int, seed: int = 0, edges_per_node: int = 16) -> Edges:
    """Graph500's R-MAT: 2**scale possible nodes with shuffled ids."""
    random = np.random.default_rng(seed)
    src, dst = np.zeros((2, edges_per_node << scale), np.int64)
    for _ in range(scale):
        draw = random.random(len(src), np.float32)
        src = 2 * src + (draw >= 0.76)
        dst = 2 * dst + (((draw >= 0.57) & (draw < 0.76)) | (draw >= 0.95))
    names = random.permutation(1 << scale)
    return names[src], names[dst]


def grid(side: int) -> Edges:
    """A road-like square lattice with one diagonal in each cell."""
    node = np.arange(side * side).reshape(side, side)
    pairs = [(node[:, :-1], node[:, 1:]), (node[:-1], node[1:]), (node[:-1, :-1], node[1:, 1:])]
    return np.concatenate([a.ravel() for a, _ in pairs]), np.concatenate([b.ravel() for _, b in pairs])


def hubs(leaves: int) -> Edges:
    """Three hubs joined to every node of a long path."""
    path = np.arange(3, leaves + 3)
    return np.concatenate([np.repeat(np.arange(3), leaves), path[:-1]]), np.concatenate(
        [np.tile(path, 3), path[1:]]
    )


GENERATORS = {"rmat": rmat, "grid": grid, "hubs": hubs, "communities": community_edges}


def generate(name: str) -> Edges:
    kind, size = name.split(":")
    return GENERATORS[kind](int(size))


def simple(edges: Edges) -> Edges:
    """Each undirected edge once, without loops, between nodes numbered from 0, in order of first appearance."""
    src, dst = np.unique(np.concatenate(edges), return_inverse=True)[1].reshape(2, -1)
    first = np.sort(np.unique(np.minimum(src, dst) << 32 | np.maximum(src, dst), return_index=True)[1])
    first = first[src[first] != dst[first]]
    return src[first], dst[first]
