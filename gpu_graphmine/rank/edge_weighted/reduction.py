"""Builds a walk's small equations for a basis.

Rows are weighted by `emphasis`, one over the root of a node's typical score. The 2-norm then bounds the L1 error
closely; unweighted, it would see little but the hubs.
"""

from typing import Any

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.rank.edge_weighted.equations import Equations, LinearEquations, ScaledEquations
from gpu_graphmine.rank.edge_weighted.typed_walk import TypedWalk

ROWS_PER_CHUNK = 1 << 15
_ROWS_PER_VECTOR, _PROBES = 3, 4
_POOL = 4000
_FREE_ARCS = 100  # a row with more in-arcs must be that much more useful, since each query pays for them
_BALANCE_WEIGHT = 3.0


def galerkin(walk: TypedWalk, basis: Array, emphasis: Array) -> LinearEquations:
    rank = basis.shape[1]
    parts, right_side = np.zeros((walk.num_types, rank, rank)), np.zeros(rank)
    for first in range(0, walk.num_nodes, ROWS_PER_CHUNK):
        rows = np.arange(first, min(first + ROWS_PER_CHUNK, walk.num_nodes))
        tests = basis[rows] * emphasis[rows, None] ** 2
        right_side += walk.teleport[rows] @ tests
        parts += tests.T @ basis[rows]
        for edge_type, steps in enumerate(_steps_by_type(walk, rows, basis.dtype)):
            reached = np.flatnonzero(np.diff(steps.indptr))
            parts[edge_type] -= tests[reached].T @ (steps[reached] @ basis)
    return LinearEquations(right_side, parts)


def deim(
    walk: TypedWalk, basis: Array, emphasis: Array, probes: Array, random: np.random.Generator
) -> Equations:
    """Pivoted QR picks the rows that say most about M(w) U at a few probe weights, for their cost."""
    from scipy.linalg import qr

    in_degrees = np.diff(walk.arcs.indptr)
    thrift = np.ones(walk.num_nodes) if walk.is_linear else _FREE_ARCS / np.maximum(in_degrees, _FREE_ARCS)
    # Pivoting among all rows would cost more than the snapshots did, so a pool is drawn by usefulness first.
    usefulness = np.einsum("ij,ij->i", basis, basis) * (emphasis * thrift) ** 2
    pool = np.argsort(-usefulness / random.exponential(size=walk.num_nodes))[: max(_POOL, 8 * basis.shape[1])]
    pooled = _equations_of_rows(walk, basis, emphasis, pool)
    seen = np.hstack([pooled.matrix(weights)[:-1] for weights in probes[:_PROBES]]) * thrift[pool, None]
    pivots = qr(seen.T, mode="r", pivoting=True)[1]
    return _equations_of_rows(
        walk, basis, emphasis, np.sort(pool[pivots[: _ROWS_PER_VECTOR * basis.shape[1]]])
    )


def _equations_of_rows(walk: TypedWalk, basis: Array, emphasis: Array, rows: Array) -> Equations:
    """Those rows, and last the sum of all rows: the balance of score, which keeps the answer's scale right."""
    scale = emphasis[rows]
    balance = _BALANCE_WEIGHT * np.linalg.norm(basis[rows, 0] * scale)
    right_side = np.append(walk.teleport[rows] * scale, balance)
    fixed = np.vstack([basis[rows] * scale[:, None], balance * basis.sum(axis=0, dtype=np.float64)])
    if walk.is_linear:
        pulled = (
            np.stack([steps @ basis for steps in _steps_by_type(walk, rows, basis.dtype)]) * scale[:, None]
        )
        passed_on = walk.alpha * balance * _column_sums(walk.outflows, basis)
        return LinearEquations(right_side, fixed - np.concatenate([pulled, passed_on[:, None]], axis=1))
    has_way_out = np.diff(walk.outflows.indptr) > 0
    fixed[-1] -= walk.alpha * balance * _column_sums(has_way_out[:, None], basis)[0]
    indptr, arcs = _arcs_into(walk, rows)
    senders, sources = np.unique(walk.arcs.sources[arcs], return_inverse=True)
    shares = walk.alpha * walk.shares[arcs] * np.repeat(scale, np.diff(indptr))
    outflows = walk.outflows[senders].toarray()
    indptr = np.append(indptr, len(arcs))
    return ScaledEquations(
        right_side, fixed, indptr, sources, walk.arcs.types[arcs], shares, outflows, basis[senders]
    )


def _column_sums(table: Any, basis: Array) -> Array:
    """`table' basis` in float64, without a float64 copy of the whole basis."""
    chunks = (slice(first, first + ROWS_PER_CHUNK) for first in range(0, len(basis), ROWS_PER_CHUNK))
    return sum(table[chunk].T @ basis[chunk].astype(np.float64) for chunk in chunks)


def _arcs_into(walk: TypedWalk, rows: Array) -> tuple[Array, Array]:
    """The offsets and positions of some rows' arcs."""
    firsts = walk.arcs.indptr[rows]
    lengths = walk.arcs.indptr[rows + 1] - firsts
    indptr = np.append(0, np.cumsum(lengths))
    return indptr, np.arange(indptr[-1]) + np.repeat(firsts - indptr[:-1], lengths)


def _steps_by_type(walk: TypedWalk, rows: Array, dtype: Any) -> list[Any]:
    """Some rows of alpha P_s, for each type s."""
    from scipy.sparse import csr_array

    indptr, arcs = _arcs_into(walk, rows)
    stacked_rows = walk.arcs.types[arcs].astype(np.int64) * len(rows) + np.repeat(
        np.arange(len(rows)), np.diff(indptr)
    )
    stacked = csr_array(
        ((walk.alpha * walk.shares[arcs]).astype(dtype), (stacked_rows, walk.arcs.sources[arcs])),
        (walk.num_types * len(rows), walk.num_nodes),
    )
    return [stacked[first : first + len(rows)] for first in range(0, stacked.shape[0], len(rows))]
