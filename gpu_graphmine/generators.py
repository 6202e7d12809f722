"""Made-up graphs and streams, for the demo and for benchmarks."""

import numpy as np

from gpu_graphmine.engine import Array

_COMMUNITY = 40
_EDGES_PER_NODE = 12


def community_edges(count: int, seed: int = 0) -> tuple[Array, Array]:
    """`count` different edges in random order: most inside small dense communities, the rest toward hubs."""
    random = np.random.default_rng(seed)
    nodes = max(count // _EDGES_PER_NODE // _COMMUNITY, 2) * _COMMUNITY
    src = random.integers(nodes, size=3 * count)
    neighbor = src - src % _COMMUNITY + (_COMMUNITY * random.random(len(src)) ** 2).astype(np.int64)
    hub = (nodes * random.random(len(src)) ** 4).astype(np.int64)
    dst = np.where(random.random(len(src)) < 0.9, neighbor, hub)
    keys = np.sort((np.minimum(src, dst) * nodes + np.maximum(src, dst))[src != dst])
    return np.divmod(random.permutation(keys[np.diff(keys, prepend=-1) > 0])[:count], nodes)


def with_deletions(src: Array, dst: Array, share: float, seed: int = 0) -> tuple[Array, Array, Array]:
    """A stream that inserts the edges in order, and deletes a share of them at random later moments."""
    random = np.random.default_rng(seed)
    count = len(src)
    deleted = random.choice(count, round(share * count), replace=False)
    order = np.argsort(
        np.concatenate([np.arange(count), random.uniform(deleted + 0.5, count)]), kind="stable"
    )
    rows = np.concatenate([np.arange(count), deleted])[order]
    return src[rows], dst[rows], np.where(order < count, 1, -1).astype(np.int8)
