"""The older methods that SWeG was measured against, compiled, on a dense matrix: for small graphs only.

Greedy and Randomized are those of Navlakha, Rastogi and Shrivastava (SIGMOD 2008). `sags` follows the idea of
Khan, Nawaz and Lee (Computing, 2015): merge within locality-sensitive buckets, and never compute a saving.
Each takes a symmetric 0/1 matrix and returns the summary's size.
"""

import numba
import numpy as np

_BANDS, _HASHES_PER_BAND, _LEAST_SIMILARITY = 10, 3, 0.3


@numba.njit
def _cost(pairs, edges):
    return min(edges, pairs - edges + 1)


@numba.njit
def _inner_cost(size, inner_ends):
    return _cost(size * (size - 1) // 2, inner_ends // 2)


@numba.njit
def _savings(counts, sizes, a):
    """The saving of merging `a` with each supernode within two hops, and 0 for the others."""
    near, savings = counts[a].copy(), np.zeros(len(sizes))
    for neighbor in np.flatnonzero(counts[a]):
        near += counts[neighbor]
    near[a] = 0
    for b in np.flatnonzero(near):
        joint = sizes[a] + sizes[b]
        before = _inner_cost(sizes[a], counts[a, a]) + _inner_cost(sizes[b], counts[b, b])
        before += _cost(sizes[a] * sizes[b], counts[a, b])
        after = _inner_cost(joint, counts[a, a] + counts[b, b] + 2 * counts[a, b])
        for x in range(len(sizes)):
            outside = (x != a) & (x != b)
            before += outside * (
                _cost(sizes[a] * sizes[x], counts[a, x]) + _cost(sizes[b] * sizes[x], counts[b, x])
            )
            after += outside * _cost(joint * sizes[x], counts[a, x] + counts[b, x])
        savings[b] = 1 - after / before
    return savings


def _merge(counts, sizes, a, b):
    counts[a] += counts[b]
    counts[:, a] += counts[:, b]
    counts[b] = counts[:, b] = 0
    sizes[a], sizes[b] = sizes[a] + sizes[b], 0


def _start(matrix):
    return matrix.astype(np.int64), np.ones(len(matrix), np.int64)


def _size(counts, sizes) -> int:
    pairs, edges = np.outer(sizes, sizes), counts.copy()
    np.fill_diagonal(pairs, sizes * (sizes - 1) // 2)
    np.fill_diagonal(edges, counts.diagonal() // 2)
    return int(np.triu(np.minimum(edges, pairs - edges + 1)).sum())


def greedy(matrix) -> int:
    """Merge the best pair of all, and score again every pair around it."""
    counts, sizes = _start(matrix)
    savings = np.stack([_savings(counts, sizes, a) for a in range(len(sizes))])
    while savings.max() > 0:
        a, b = np.unravel_index(savings.argmax(), savings.shape)
        _merge(counts, sizes, a, b)
        for changed in {a, b, *np.flatnonzero(counts[a])}:
            savings[changed] = savings[:, changed] = _savings(counts, sizes, changed)
    return _size(counts, sizes)


def randomized(matrix) -> int:
    """Merge a random unfinished supernode with its best partner, or call it finished."""
    (counts, sizes), random = _start(matrix), np.random.default_rng(0)
    unfinished = np.ones(len(sizes), np.bool_)
    while unfinished.any():
        a = random.choice(np.flatnonzero(unfinished))
        savings = _savings(counts, sizes, a) * unfinished
        b = savings.argmax()
        if savings[b] > 0:
            _merge(counts, sizes, a, b)
        unfinished[b if savings[b] > 0 else a] = False
    return _size(counts, sizes)


def sags(matrix) -> int:
    """Band by band, merge a supernode into the first of its bucket if enough of their min-hashes agree."""
    (counts, sizes), random = _start(matrix), np.random.default_rng(0)
    hashes = random.random((len(sizes), _BANDS * _HASHES_PER_BAND))
    signatures = np.stack([hashes[row > 0].min(axis=0, initial=1) for row in matrix])
    for band in np.split(signatures, _BANDS, axis=1):
        buckets = {}
        for b in np.flatnonzero(sizes):
            a = buckets.setdefault(band[b].tobytes(), b)
            if a != b and (signatures[a] == signatures[b]).mean() >= _LEAST_SIMILARITY:
                _merge(counts, sizes, a, b)
                signatures[a] = np.minimum(signatures[a], signatures[b])
    return _size(counts, sizes)
