"""The default method: sources from which the infection would reach all of its boundary at the same time.

NetSleuth's code pays some bits for every step of one ripple, and each further source saves steps, so it
cannot tell the count. Here ripples are averaged. Spreading times are symmetric, so ripples from a few
landmarks on the boundary give the time from any candidate to each landmark. The misfit of some sources is
the variance of the earliest arrival over the landmarks. Another source must lower it by more than chance
would, and ripples from the fitted sources show how much that is.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.diffusion.chances import with_chances
from gpu_graphmine.diffusion.origins.placing import INNER, OUTER, place_sources
from gpu_graphmine.diffusion.origins.snapshot import Snapshot
from gpu_graphmine.diffusion.spreading import Contagion, Starts, contagion, run_all, same_start
from gpu_graphmine.engine import Array, Engine, cpu_engine
from gpu_graphmine.engine.hashing import seed_bits
from gpu_graphmine.primitives.arrays import offsets_from_counts

_RIPPLES_PER_LANDMARK, _RIPPLES_FOR_NOISE = 4, 32
_MOST_CANDIDATES = 4096
_NODES_PER_SOURCE = 8
# Slow infections differ only in their pace, so they are run faster: up to this beta, and this rate for a node.
_QUICK_BETA, _QUICK_RATE = 0.2, 0.8
_LEAST_NOISE, _MOST_ESCAPES = 0.25, 1
# What a source must gain: as a factor, for a first guess, and then in independent stretches of the boundary
# times their noise. Both were chosen on simulated snapshots that the benchmark does not use.
_FIRST_PRICE, _PRICE = 0.35, 9.5


class _Groups(NamedTuple):
    """The components that are large enough to search, each with its members side by side."""

    members: Array
    bounds: Array


def fit_boundary(snapshot: Snapshot, beta: float, most: int, seed: int) -> tuple[Array, dict[int, float]]:
    """The sources, and for the largest component the score of each count, of which the lowest wins."""
    sizes = np.bincount(snapshot.components)
    by_health = np.lexsort((snapshot.healthy, snapshot.components))
    obvious = by_health[offsets_from_counts(cpu_engine(), sizes)[:-1][sizes <= 2]]
    if len(obvious) == len(sizes):
        return obvious, {1: 0.0}
    members, sizes = cpu_engine().order(snapshot.components), sizes[sizes > 2]
    members = members[np.bincount(snapshot.components)[snapshot.components[members]] > 2]
    groups, rows = _Groups(members, offsets_from_counts(cpu_engine(), sizes)), snapshot.inside
    quick = max(beta, min(_QUICK_BETA, _QUICK_RATE * len(members) / rows.num_arcs))
    model = contagion(with_chances(rows, quick), 0, None, None, seed_bits(seed, "ripples"))

    healthy = snapshot.healthy[members]
    is_bounded = np.add.reduceat(healthy, groups.bounds[:-1]) > 0
    everywhere = np.ones_like(healthy)
    outer = _spaced(groups, np.where(is_bounded.repeat(sizes), healthy, 1), OUTER)
    landmarks = np.concatenate([outer, _spaced(groups, everywhere, INNER)])
    candidates, bounds = _thinned(groups, seed)
    limits = np.where(is_bounded, np.minimum(sizes // _NODES_PER_SOURCE + 1, most), 1)
    table = _summed_times(rows.engine, model, landmarks, candidates)
    table, (candidates, bounds) = _plausible(
        rows.engine, table, _Groups(candidates, bounds), quick * snapshot.healthy
    )
    places, misfits = place_sources(rows.engine, table, bounds, is_bounded, limits, seed_bits(seed, "starts"))
    misfits, counts = misfits / _RIPPLES_PER_LANDMARK**2, np.arange(misfits.shape[1])

    def sources_for(scores: Array) -> Array:
        chosen = places[np.arange(len(sizes)), scores.argmin(axis=1)]
        return candidates[np.unique(chosen[chosen >= 0])]

    guess = sources_for(np.log(misfits + _LEAST_NOISE) + _FIRST_PRICE * counts)
    noise, stretches = _noise(rows.engine, model, guess, outer)
    noise = np.maximum(noise * (1 - beta) / max(1 - quick, 1e-9), _LEAST_NOISE)
    scores = misfits * (stretches / noise)[:, None] + _PRICE * counts
    largest = {
        count + 1: score for count, score in enumerate(scores[sizes.argmax()].tolist()) if score < np.inf
    }
    return np.concatenate([obvious, sources_for(scores)]), largest


def _spaced(groups: _Groups, weights: Array, count: int) -> Array:
    """`count` rows of one member of each group, at even steps along the weights."""
    totals = offsets_from_counts(cpu_engine(), weights)
    first, span = totals[groups.bounds[:-1]], np.diff(totals[groups.bounds])
    marks = first + (2 * np.arange(count)[:, None] + 1) * span // (2 * count)
    return groups.members[np.searchsorted(totals, marks, "right") - 1]


def _thinned(groups: _Groups, seed: int) -> _Groups:
    """In a large infection, chance moves the best fit much farther than these candidates lie apart."""
    sizes = np.diff(groups.bounds)
    if sizes.max() <= _MOST_CANDIDATES:
        return groups
    kept = (
        np.random.default_rng(seed_bits(seed, "candidates")).random(len(groups.members)) * sizes.repeat(sizes)
        < _MOST_CANDIDATES
    )
    return _Groups(groups.members[kept], offsets_from_counts(cpu_engine(), kept)[groups.bounds])


def _summed_times(engine: Engine, model: Contagion, landmarks: Array, candidates: Array) -> Array:
    """A row for each candidate, and a column for each landmark of its group. One run serves all groups."""
    count, groups = landmarks.shape
    starts = Starts(
        engine.asarray(np.arange(count + 1) * groups), engine.asarray(landmarks.ravel(), np.int32)
    )
    at_once = _RIPPLES_PER_LANDMARK if len(candidates) <= 4 * _MOST_CANDIDATES else 1
    table = engine.xp.zeros((count, len(candidates)), np.int32)
    for first in range(0, _RIPPLES_PER_LANDMARK, at_once):
        runs = range(first * count, (first + at_once) * count)
        times = run_all(engine, model, starts, runs, watched=engine.asarray(candidates))[0].times
        table += times.reshape(at_once, count, -1).sum(axis=0, dtype=np.int32)
    return engine.asarray(table.T)


def _plausible(engine: Engine, table: Array, groups: _Groups, rates: Array) -> tuple[Array, _Groups]:
    """Healthy neighbours clear a node: were it a source, they would have had to resist it all along."""
    spans = engine.to_host(table[:, :OUTER].sum(axis=1, dtype=np.int64)) / (OUTER * _RIPPLES_PER_LANDMARK)
    escapes = rates[groups.members] * spans
    kept = (
        escapes
        <= np.minimum.reduceat(escapes, groups.bounds[:-1]).repeat(np.diff(groups.bounds)) + _MOST_ESCAPES
    )
    return table[engine.asarray(kept)], _Groups(
        groups.members[kept], offsets_from_counts(cpu_engine(), kept)[groups.bounds]
    )


def _noise(engine: Engine, model: Contagion, sources: Array, outer: Array) -> tuple[Array, Array]:
    """For each group, the misfit that chance alone causes, and the number of independent stretches of boundary."""
    watched, columns = np.unique(outer.T, return_inverse=True)
    runs = range(-_RIPPLES_FOR_NOISE, 0)
    times = run_all(engine, model, same_start(engine, sources), runs, watched=engine.asarray(watched))[
        0
    ].times
    times, columns = engine.to_host(times), columns.reshape(outer.T.shape)
    noise, stretches, freedom = np.empty(len(columns)), np.empty(len(columns)), _RIPPLES_FOR_NOISE - 1
    for first in range(0, len(columns), _MOST_CANDIDATES):
        some = slice(first, first + _MOST_CANDIDATES)
        errors = times[:, columns[some]].transpose(1, 0, 2).astype(np.float64)
        errors -= errors.mean(axis=1, keepdims=True)
        errors -= errors.mean(axis=2, keepdims=True)
        products = errors @ errors.transpose(0, 2, 1) / freedom
        trace = np.trace(products, axis1=1, axis2=2)
        squares = np.maximum((products**2).sum(axis=(1, 2)) - trace**2 / freedom, trace**2 / OUTER)
        noise[some], stretches[some] = trace / OUTER, (trace**2 + OUTER * 1e-9) / (squares + 1e-9)
    return noise, stretches
