"""Stitches each seed over time: in turn, it takes the steps that suit its nodes and the nodes that suit its steps.

A cell is judged by what it would save: the bits of an unexplained edge, less those of a cell in a structure
that is as dense as this one.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import F64, I32, I64, Private, atomic_add, f64, i64, inline, kernel, log
from gpu_graphmine.primitives.arrays import lower_bound
from gpu_graphmine.temporal.snapshots import Grid, Timelines
from gpu_graphmine.temporal.structures import CHAIN, CLIQUE, CORE, STAR, Structures

_LG_E = 1.4426950408889634
_TURNS, _MOST_MEMBERS, _LEAST_SIDE = 3, 4096, 3
_SPARSEST_BLOCK, _SPARSEST_STAR, _DENSEST = 0.1, 0.45, 0.8
_BITS_PER_MISSING_EDGE, _OVERHEAD = 6.0, 8.0
_LEFT, _RIGHT = 1, 2
# A worker's row has a stretch, as long as there are nodes, for: each node's side; a count for each node; the nodes
# with a count; the left side; and the right side. Then, for each step, its edges if it is chosen and else 0.
_SIDES, _COUNTS, _TOUCHED, _BY_STEP = 0, 1, 2, 5


class _Problem(NamedTuple):
    grid: Grid
    lines: Timelines
    edge_bits: float
    """What an edge costs that nothing explains."""


def fit_seeds(engine: Engine, grid: Grid, lines: Timelines, seeds: Structures) -> tuple[Structures, Array]:
    """The structures that would save bits on their own, and how promising each is. A star's seed may name a step."""
    xp, count, edges = engine.xp, len(seeds.shapes), len(lines.steps) // 2
    problem = _Problem(grid, lines, float(np.log2(max(grid.pairs * grid.steps / max(edges, 1), 2))))
    rows = engine.scratch(_BY_STEP * grid.nodes + grid.steps, np.int32, workers=count)
    given, room = Structures(*map(engine.asarray, seeds)), edges + 4 * len(seeds.items)
    while True:
        found = Structures._make([*xp.zeros((5, count), np.int64), xp.empty(room, np.int32)])
        gains, used = xp.zeros(count), xp.zeros(1, np.int64)
        engine.launch(_fit, count, problem, given, rows, found, gains, used, work=8 * edges)
        if (room := int(used[0])) <= len(found.items):
            break
    gains = engine.to_host(gains)
    good = np.flatnonzero(gains > 0)
    return Structures(*map(engine.to_host, found._replace(items=found.items[:room]))).take(good), gains[good]


@inline
def _lg(value: float) -> float:
    return log(value) * _LG_E


@inline
def _least_edges(problem: _Problem, cells: float, density: float, price: float) -> float:
    """How many of some cells must be edges to be worth a price."""
    absent = -_lg(1.0 - density)
    return (price + cells * absent) / max(problem.edge_bits + _lg(density) + absent, 0.1)


@inline
def _at(problem: _Problem, stretch: int, index: int) -> int:
    return stretch * problem.grid.nodes + i64(index)


@inline
def _member(problem: _Problem, work: I32, side: int, at: int) -> int:
    return i64(work[_at(problem, _TOUCHED + side, at)])


@inline
def _choose_steps(problem: _Problem, work: I32, cells: int, density: float, span: int) -> tuple[int, int]:
    """Keep the steps that pay. Returns their number and their edges."""
    price = max(_lg(f64(problem.grid.steps - span + 1) / f64(max(span, 1))), 0.0)
    least, span, edges = _least_edges(problem, f64(cells), density, price), 0, 0
    for step in range(problem.grid.steps):
        if f64(work[_at(problem, _BY_STEP, step)]) > least:
            span, edges = span + 1, edges + i64(work[_at(problem, _BY_STEP, step)])
        else:
            work[_at(problem, _BY_STEP, step)] = 0
    return span, edges


@inline
def _count_by_step(problem: _Problem, work: I32, lefts: int, other_side: int) -> None:
    for step in range(problem.grid.steps):
        work[_at(problem, _BY_STEP, step)] = 0
    for at in range(lefts):
        node = _member(problem, work, _LEFT, at)
        for arc in range(problem.lines.indptr[node], problem.lines.indptr[node + 1]):
            other = i64(problem.lines.neighbors[arc])
            if work[_at(problem, _SIDES, other)] == other_side and (other_side == _RIGHT or other > node):
                work[_at(problem, _BY_STEP, problem.lines.steps[arc])] = (
                    i64(work[_at(problem, _BY_STEP, problem.lines.steps[arc])]) + 1
                )


@inline
def _choose_side(
    problem: _Problem, work: I32, side: int, size: int, facing: int, facing_size: int, least: float
) -> int:
    """Make a side of the nodes with over `least` edges to the facing one in the chosen steps. Returns its size."""
    touched, counts_once = 0, size == 0 and facing_size > 1  # a core's first guess goes by common neighbours
    for at in range(facing_size):
        node, previous = _member(problem, work, facing, at), -1
        for arc in range(problem.lines.indptr[node], problem.lines.indptr[node + 1]):
            other = problem.lines.neighbors[arc]
            if work[_at(problem, _BY_STEP, problem.lines.steps[arc])] > 0 and i64(other) != previous:
                previous = i64(other) if counts_once else -1
                if work[_at(problem, _COUNTS, other)] == 0:
                    work[_at(problem, _TOUCHED, touched)] = other
                    touched += 1
                work[_at(problem, _COUNTS, other)] = i64(work[_at(problem, _COUNTS, other)]) + 1
    for at in range(size):
        work[_at(problem, _SIDES, _member(problem, work, side, at))] = 0
    size = 0
    for at in range(touched):
        other = work[_at(problem, _TOUCHED, at)]
        if (
            f64(work[_at(problem, _COUNTS, other)]) > least
            and work[_at(problem, _SIDES, other)] == 0
            and (size < _MOST_MEMBERS or facing_size == 1)
        ):
            work[_at(problem, _SIDES, other)], work[_at(problem, _TOUCHED + side, size)] = side, other
            size += 1
        work[_at(problem, _COUNTS, other)] = 0
    return size


@inline
def _node_bits(problem: _Problem, members: int) -> float:
    return _lg(f64(problem.grid.nodes) / f64(max(members, 1))) + _LG_E


@inline
def _cells_of(shape: int, lefts: int, rights: int) -> int:
    return lefts - 1 if shape == CHAIN else (lefts * (lefts - 1) // 2 if shape == CLIQUE else lefts * rights)


@inline
def _fit_block(problem: _Problem, work: I32, shape: int, lefts: int, step: int) -> tuple[int, int, int, int]:
    """A star, clique or core. Returns its sides' sizes, its steps and its edges."""
    rights, span, edges, density = 0, problem.grid.steps if step < 0 else 1, 0, 0.5
    sparsest = _SPARSEST_STAR if shape == STAR else _SPARSEST_BLOCK
    for own in range(problem.grid.steps):
        work[_at(problem, _BY_STEP, own)] = i64(step < 0 or own == step)
    if shape == STAR:
        least = _least_edges(problem, f64(span), density, _node_bits(problem, 8))
        rights = _choose_side(problem, work, _RIGHT, 0, _LEFT, 1, min(least, f64(span) - 0.5))
    elif shape == CORE:
        rights = _choose_side(problem, work, _RIGHT, 0, _LEFT, lefts, f64(max(lefts // 2, 1)))
    if shape == CORE and rights < _LEAST_SIDE:  # it would grow from one shared node into unrelated cores
        return lefts, rights, 0, 0
    before = -1
    for turn in range(_TURNS + 1):
        cells = _cells_of(shape, lefts, rights)
        _count_by_step(problem, work, lefts, _LEFT if shape == CLIQUE else _RIGHT)
        span, edges = _choose_steps(problem, work, cells, density if turn > 0 else 0.3, span)
        if turn == _TURNS or span == 0 or edges == before:
            break
        before = edges
        density = min(max(f64(edges) / f64(cells * span), sparsest), _DENSEST)
        if shape != STAR:
            facing = lefts if shape == CLIQUE else rights
            least = _least_edges(problem, f64(facing * span), density, _node_bits(problem, lefts))
            lefts = _choose_side(
                problem, work, _LEFT, lefts, _LEFT if shape == CLIQUE else _RIGHT, facing, least
            )
        if shape != CLIQUE:
            least = _least_edges(problem, f64(lefts * span), density, _node_bits(problem, rights))
            rights = _choose_side(
                problem, work, _RIGHT, rights, _LEFT, lefts, min(least, f64(lefts * span) - 0.5)
            )
    return lefts, rights, span, edges


@inline
def _link_edges(problem: _Problem, work: I32, at: int, adds: bool) -> int:
    """The edges of a chain's link in the chosen steps; or with `adds`, count them into their steps."""
    lines, node, other, edges = (
        problem.lines,
        _member(problem, work, _LEFT, at),
        _member(problem, work, _LEFT, at + 1),
        0,
    )
    arc = lower_bound(lines.neighbors, lines.indptr[node], lines.indptr[node + 1], other)
    while arc < lines.indptr[node + 1] and lines.neighbors[arc] == other:
        edges += i64(work[_at(problem, _BY_STEP, lines.steps[arc])] > 0)
        work[_at(problem, _BY_STEP, lines.steps[arc])] = i64(
            work[_at(problem, _BY_STEP, lines.steps[arc])]
        ) + i64(adds)
        arc += 1
    return edges


@inline
def _fit_chain(problem: _Problem, work: I32, length: int) -> tuple[int, int, int]:
    """Its best stretch without a weak link goes to the front. Returns that one's nodes, steps and edges."""
    span, edges = 1, 0
    for turn in range(2):
        for step in range(problem.grid.steps):
            work[_at(problem, _BY_STEP, step)] = 0
        for at in range(length - 1):
            _link_edges(problem, work, at, True)
        span, edges = _choose_steps(problem, work, length - 1, _DENSEST, span)
        if turn == 0:
            least = _least_edges(problem, f64(span), _DENSEST, _lg(f64(problem.grid.nodes)))
            run, best, start, first, last = 0.0, 0.0, 0, 0, 0
            for at in range(length - 1):
                surplus = f64(_link_edges(problem, work, at, False)) - least
                run, start = run + surplus if surplus > 0.0 else 0.0, start if surplus > 0.0 else at + 1
                if run > best:
                    best, first, last = run, start, at + 1
            length = last - first + 1
            for at in range(length):
                work[_at(problem, _TOUCHED + _LEFT, at)] = work[_at(problem, _TOUCHED + _LEFT, first + at)]
    return length, span, edges


@inline
def _entropy(cells: int, edges: int) -> float:
    share = f64(edges) / f64(cells)
    return -f64(edges) * _lg(share) - f64(cells - edges) * _lg(max(1.0 - share, 1e-300))


@kernel
def _fit(
    item: int,
    problem: _Problem,
    seeds: Structures,
    work: Private[I32],
    found: Structures,
    gains: F64,
    used: I64,
) -> None:
    shape, start, lefts, rights, span, edges = (
        seeds.shapes[item],
        seeds.starts[item],
        seeds.lefts[item],
        0,
        0,
        0,
    )
    for at in range(lefts):
        work[_at(problem, _TOUCHED + _LEFT, at)], work[_at(problem, _SIDES, seeds.items[start + at])] = (
            seeds.items[start + at],
            _LEFT * i64(shape != CHAIN),
        )
    if shape == CHAIN:
        lefts, span, edges = _fit_chain(problem, work, lefts)
    else:
        step = i64(seeds.items[start + lefts]) if seeds.spans[item] > 0 else -1
        lefts, rights, span, edges = _fit_block(problem, work, shape, lefts, step)
    cells, size = _cells_of(shape, lefts, rights), lefts + rights
    is_whole = min(lefts, rights) >= _LEAST_SIDE if shape == CORE else (lefts > _LEAST_SIDE or shape == STAR)
    if span > 0 and cells > 0 and is_whole:
        exact, naming = (
            0.0,
            f64(size) * (_lg(f64(problem.grid.nodes)) if shape == CHAIN else _node_bits(problem, size)),
        )
        for step in range(problem.grid.steps):
            if work[_at(problem, _BY_STEP, step)] > 0:
                exact += _lg(f64(cells + 1)) + _entropy(cells, i64(work[_at(problem, _BY_STEP, step)]))
        is_near = (shape == CLIQUE or shape == CORE) and exact < _BITS_PER_MISSING_EDGE * f64(
            cells * span - edges
        )
        inside = exact if is_near else _entropy(cells * span, edges)
        gains[item] = (
            f64(edges) * (problem.edge_bits + 1.0)
            - inside
            - naming
            - _entropy(problem.grid.steps, span)
            - _OVERHEAD
        )
        if gains[item] > 0.0:
            gains[item] *= f64(edges) / f64(cells * span)  # or two blocks joined by chance would beat either
            place = atomic_add(used, 0, size + span)
            found.shapes[item], found.starts[item] = shape + i64(is_near), place
            found.lefts[item], found.rights[item], found.spans[item] = lefts, rights, span
            if place + size + span <= len(found.items):
                for at in range(size):
                    found.items[place + at] = (
                        _member(problem, work, _LEFT, at)
                        if at < lefts
                        else _member(problem, work, _RIGHT, at - lefts)
                    )
                for step in range(problem.grid.steps):
                    if work[_at(problem, _BY_STEP, step)] > 0:
                        found.items[place + size] = step
                        place += 1
    for at in range(size):
        work[
            _at(
                problem,
                _SIDES,
                _member(problem, work, _LEFT, at)
                if at < lefts
                else _member(problem, work, _RIGHT, at - lefts),
            )
        ] = 0
