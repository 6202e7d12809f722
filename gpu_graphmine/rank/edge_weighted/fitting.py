"""Grows a basis from full solves until it answers unseen weights as well as was asked."""

import math
from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.progress import report_progress
from gpu_graphmine.rank.edge_weighted.basis import Basis
from gpu_graphmine.rank.edge_weighted.equations import Equations, Solution
from gpu_graphmine.rank.edge_weighted.reduction import ROWS_PER_CHUNK, deim, galerkin
from gpu_graphmine.rank.edge_weighted.typed_walk import TypedWalk
from gpu_graphmine.rank.edge_weighted.weights import WeightRange

_FIRST_SNAPSHOTS, _TRIALS, _GROWTH = 32, 30, 1.5
_SNAPSHOTS_PER_VECTOR = 1.5
_MOST_CORNERS = 16
_SNAPSHOT_TOL, _NEGLIGIBLE_TAIL = 1e-3, 0.02  # as shares of the accuracy asked for
_GRAM_NOISE = 1e-15
_FINEST_TOL_FOR_FLOAT32 = 1e-4


class Accuracy(NamedTuple):
    """L1 errors on `trials` weights that the basis had not seen. `met` says whether nine in ten were within `tol`."""

    tol: float
    met: bool
    median: float
    nine_in_ten: float
    worst: float
    trials: int
    snapshots: int


class Fit(NamedTuple):
    basis: Basis
    equations: Equations
    accuracy: Accuracy


def fit_basis(
    engine: Engine,
    walk: TypedWalk,
    weight_range: WeightRange,
    method: str,
    tol: float,
    max_rank: int,
    seed: int,
) -> Fit:
    """The full solves run on `engine`, and the dense algebra on the host."""
    random = np.random.default_rng(seed)
    most_snapshots = max(_FIRST_SNAPSHOTS, math.ceil(_SNAPSHOTS_PER_VECTOR * max_rank))
    solved = 0

    def snapshots_at(all_weights: Array) -> Array:
        nonlocal solved
        block = np.empty((len(all_weights), walk.num_nodes))
        for row, weights in zip(block, all_weights, strict=True):
            row[:] = walk.solve(engine, weights, _SNAPSHOT_TOL * tol)[0]
            solved += 1
            report_progress(f"Fitting: {solved} full solves", solved, None)
        return block

    corners = weight_range.corners()[:_MOST_CORNERS]
    blocks = [snapshots_at(np.vstack([corners, weight_range.draw(random, _FIRST_SNAPSHOTS - len(corners))]))]
    emphasis = 1 / np.sqrt(blocks[0].mean(axis=0) + 0.01 / walk.num_nodes)
    while True:
        count = sum(map(len, blocks))
        vectors, samples = _leading_vectors(
            blocks, emphasis, min(max_rank, int(count / _SNAPSHOTS_PER_VECTOR)), tol
        )
        if method == "galerkin":
            equations: Equations = galerkin(walk, vectors, emphasis)
        else:
            equations = deim(walk, vectors, emphasis, weight_range.draw(random, _TRIALS), random)
        unseen = weight_range.draw(random, _TRIALS)
        blocks.append(snapshots_at(unseen))  # the trials of one round are snapshots in the next
        errors = _errors(vectors, equations, unseen, blocks[-1])
        median, nine_in_ten, worst = map(float, np.quantile(errors, [0.5, 0.9, 1], method="higher"))
        if nine_in_ten <= tol or count >= most_snapshots:
            del blocks
            accuracy = Accuracy(tol, nine_in_ten <= tol, median, nine_in_ten, worst, _TRIALS, count)
            return Fit(Basis.arrange(vectors, samples), equations, accuracy)
        del vectors
        missing = min(math.ceil(_GROWTH * count), most_snapshots) - count - _TRIALS
        if missing > 0:
            blocks.append(snapshots_at(weight_range.draw(random, missing)))


def _leading_vectors(blocks: list[Array], emphasis: Array, most: int, tol: float) -> tuple[Array, Array]:
    """The snapshots' leading singular vectors as columns, and each snapshot's coefficients.

    They come from the small Gram matrix, so that the snapshots are never copied.
    """
    chunks = [slice(first, first + ROWS_PER_CHUNK) for first in range(0, len(emphasis), ROWS_PER_CHUNK)]
    weighted = (np.vstack([block[:, chunk] for block in blocks]) * emphasis[chunk] for chunk in chunks)
    energies, mixes = np.linalg.eigh(sum(part @ part.T for part in weighted))
    energies, mixes = energies[::-1], mixes[:, ::-1]
    mean_tails = np.cumsum(energies[::-1])[::-1] / len(energies)
    useful = (mean_tails > (_NEGLIGIBLE_TAIL * tol) ** 2) & (energies > _GRAM_NOISE * energies[0])
    rank = max(1, min(most, int(useful.sum())))
    singular_values = np.sqrt(energies[:rank])
    mixes = mixes[:, :rank] * np.where(mixes[:, :rank].sum(axis=0) < 0, -1, 1)
    vectors = np.empty((len(emphasis), rank), np.float32 if tol >= _FINEST_TOL_FOR_FLOAT32 else np.float64)
    for chunk in chunks:
        vectors[chunk] = np.vstack([block[:, chunk] for block in blocks]).T @ (mixes / singular_values)
    return vectors, mixes * singular_values


def _errors(vectors: Array, equations: Equations, all_weights: Array, exact: Array) -> Array:
    coefficients = np.array([Solution(equations, weights).coefficients for weights in all_weights])
    with np.errstate(all="ignore"):
        coefficients /= (coefficients @ vectors.sum(axis=0, dtype=np.float64))[:, None]
        found = coefficients.astype(vectors.dtype) @ vectors.T
        errors = np.array(
            [np.abs(np.maximum(row, 0) - truth).sum() for row, truth in zip(found, exact, strict=True)]
        )
    return np.where(errors < 2, errors, 2.0)  # singular equations count as the worst possible answer
