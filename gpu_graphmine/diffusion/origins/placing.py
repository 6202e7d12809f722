"""For each count of sources, local moves to the places that fit the boundary best."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import below, random_bits
from gpu_graphmine.engine.intrinsics import (
    I32,
    I64,
    LANES,
    WARP,
    Bits,
    Bools,
    I32Table,
    I64Table,
    Private,
    i64,
    inline,
    kernel,
    lane,
    lane_min,
    lane_sync,
)

OUTER, INNER = 64, 16
"""Landmarks on the boundary, which are reached at the end, and anywhere, which are reached no later."""
_CHAINS = 4
_TIME_BITS, _NEVER, _NO_FIT = 22, 2**31 - 1, 2**63 - 1


class _Problem(NamedTuple):
    times: I32Table
    bounds: I64
    is_bounded: Bools
    limits: I64


def place_sources(
    engine: Engine, times: Array, bounds: Array, is_bounded: Array, limits: Array, seed: np.uint64
) -> tuple[Array, Array]:
    """Host arrays by group and count less one: the rows of `times` that are sources, then -1; and their misfit."""
    groups, most, shift = len(limits), int(limits.max()), max(int(times.max()).bit_length() - _TIME_BITS, 0)
    problem = _Problem(times >> shift, *map(engine.asarray, (bounds, is_bounded, limits)))
    places = engine.xp.full((groups * _CHAINS * most, most), -1, np.int32)
    misfits = engine.xp.full((groups * _CHAINS, most), _NO_FIT, np.int64)
    others = engine.scratch(OUTER + INNER, np.int32)
    engine.launch(_search, len(misfits), problem, seed, others, places, misfits, work=times.size * most**2)
    misfits = engine.to_host(misfits).reshape(groups, _CHAINS, most)
    places = engine.to_host(places).reshape(groups, _CHAINS, most, most)
    best, least = misfits.argmin(axis=1), misfits.min(axis=1)
    variances = np.where(least < _NO_FIT, least * 4.0**shift / OUTER**2, np.inf)
    return places[np.arange(groups)[:, None], best, np.arange(most)], variances


@inline
def _misfit(times: I32Table, candidate: int, others: I32, is_bounded: bool) -> int:
    """OUTER squared times a variance. Without a boundary, all that is left is to be near everything."""
    total, squares, late = 0, 0, 0
    for landmark in range(OUTER):
        time = i64(min(times[candidate, landmark], others[landmark]))
        total, squares = total + time, squares + time * time
    end = total // OUTER if is_bounded else 0
    for landmark in range(OUTER, OUTER + INNER):
        delay = max(i64(min(times[candidate, landmark], others[landmark])) - end, 0)
        late += delay * delay
    return OUTER * (squares + late) - (total * total if is_bounded else 0)


@inline
def _move(
    problem: _Problem, group: int, places: I32Table, row: int, count: int, mover: int, others: I32
) -> int:
    """Put one source where it fits best beside the rest. Returns the misfit."""
    for landmark in range(lane(), OUTER + INNER, LANES):
        earliest = _NEVER
        for source in range(count):
            if source != mover:
                earliest = min(earliest, i64(problem.times[places[row, source], landmark]))
        others[landmark] = earliest
    lane_sync()
    least, best = _NO_FIT, 0
    for candidate in range(problem.bounds[group] + lane(), problem.bounds[group + 1], LANES):
        misfit = _misfit(problem.times, candidate, others, problem.is_bounded[group])
        if misfit < least:
            least, best = misfit, candidate
    overall = lane_min(least)
    best = lane_min(best if least == overall else _NO_FIT)
    if lane() == 0:
        places[row, mover] = best
    lane_sync()
    return overall


@kernel(lanes=WARP)
def _search(
    item: int, problem: _Problem, seed: Bits, others: Private[I32], places: I32Table, misfits: I64Table
) -> None:
    """The first chain of a group adds a source to its last fit, and the others start afresh at random."""
    group = item // _CHAINS
    most = places.shape[1]
    first, size = problem.bounds[group], problem.bounds[group + 1] - problem.bounds[group]
    for count in range(1 if item % _CHAINS == 0 else 2, problem.limits[group] + 1):
        row = item * most + count - 1
        for source in range(lane(), count - 1, LANES):
            drawn = first + below(random_bits(seed, row * most + source), size)
            places[row, source] = i64(places[row - 1, source]) if item % _CHAINS == 0 else drawn
        lane_sync()
        least, mover, idle = _NO_FIT, count - 1, 0
        while idle < count:
            misfit = _move(problem, group, places, row, count, mover, others)
            idle = 1 if misfit < least else idle + 1
            least, mover = misfit, (mover + 1) % count
        if lane() == 0:
            misfits[item, count - 1] = least
