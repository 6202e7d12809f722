"""NetSleuth's description length: the sources, and the most likely ripple that leads from them to the snapshot."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.diffusion.origins.snapshot import Snapshot
from gpu_graphmine.engine import Array
from gpu_graphmine.engine.bits import choice_bits, factorial_bits, integer_bits
from gpu_graphmine.engine.hashing import below, random_bits
from gpu_graphmine.engine.intrinsics import (
    F64,
    I32,
    I64,
    Bits,
    Bools,
    I64Table,
    Private,
    f64,
    i64,
    inline,
    kernel,
    log,
)

RIPPLES = 8
_MOST_CERTAIN = 1 - 1e-9
_LG_E = 1.4426950408889634
_FRONTIER, _INFECTED, _WANTED = 0, 1, 2


class _Course(NamedTuple):
    indptr: I64
    indices: I32
    is_infected: Bools
    sources: I64
    chances: F64
    """Of being infected in a step, by the number of infected neighbours."""
    factorials: F64


def description_bits(snapshot: Snapshot, sources: Array, beta: float, seed: np.uint64) -> float:
    """The mean over several ripples. `sources` are nodes of the whole graph, some in each infected component."""
    rows, xp = snapshot.whole, snapshot.whole.engine.xp
    engine, nodes, most = rows.engine, rows.num_nodes, int(rows.degrees().max()) + 1
    is_infected = xp.zeros(nodes, np.bool_)
    is_infected[engine.asarray(snapshot.nodes)] = True
    chances = np.minimum(1 - (1 - beta) ** np.arange(most), _MOST_CERTAIN)
    factorials = factorial_bits(np.arange(min(len(snapshot.nodes) + snapshot.healthy.sum(), nodes) + 1))
    course = _Course(
        rows.indptr, rows.indices, is_infected, *map(engine.asarray, (np.sort(sources), chances, factorials))
    )
    attackers, frontier = (
        engine.scratch(size, np.int32, workers=RIPPLES) for size in (nodes, len(snapshot.nodes))
    )
    groups, bits, steps = (
        xp.zeros((3 * RIPPLES, most), np.int64),
        xp.zeros(RIPPLES),
        xp.zeros(RIPPLES, np.int64),
    )
    work = RIPPLES * int(len(snapshot.nodes) / beta)
    engine.launch(_ripple, RIPPLES, course, seed, attackers, frontier, groups, bits, steps, work=work)
    ripples = engine.to_host(bits) + integer_bits(engine.to_host(steps))
    return float(integer_bits(len(sources)) + choice_bits(nodes, len(sources)) + ripples.mean())


@inline
def _step_bits(course: _Course, size: int, infected: int, chance: float) -> float:
    """For how many of a group are infected, and then for which."""
    spared = size - infected
    nats = -f64(infected) * log(chance) - f64(spared) * log(1.0 - chance)
    nats -= f64(infected) * log(f64(max(infected, 1)) / f64(size)) + f64(spared) * log(
        f64(max(spared, 1)) / f64(size)
    )
    return nats * _LG_E - course.factorials[size] + course.factorials[infected] + course.factorials[spared]


@inline
def _expose(
    course: _Course, node: int, attackers: I32, frontier: I32, size: int, groups: I64Table, row: int
) -> tuple[int, int]:
    """Let a newly infected node attack. Returns the frontier's new size, and the highest group reached."""
    highest = 0
    for arc in range(course.indptr[node], course.indptr[node + 1]):
        other = i64(course.indices[arc])
        count, member = i64(attackers[other]), i64(course.is_infected[other])
        if count >= 0:
            attackers[other], highest = count + 1, max(highest, count + 1)
            groups[row + _FRONTIER, count] -= 1
            groups[row + _FRONTIER, count + 1] += 1
            groups[row + _INFECTED, count] -= member
            groups[row + _INFECTED, count + 1] += member
            if count == 0 and member == 1:
                frontier[size] = other
                size += 1
    return size, highest


@inline
def _choose_counts(course: _Course, groups: I64Table, row: int, highest: int) -> float:
    """Each group infects its binomial mode, or all that it can. Returns the bits of the step."""
    total, likeliest, odds, bits = 0, 0, -1.0, 0.0
    for group in range(1, highest + 1):
        expected = f64(groups[row + _FRONTIER, group] + 1) * course.chances[group]
        groups[row + _WANTED, group] = min(i64(expected), groups[row + _INFECTED, group])
        total += groups[row + _WANTED, group]
        if groups[row + _INFECTED, group] > 0 and expected > odds:
            likeliest, odds = group, expected
    if total == 0:  # or the ripple would never end
        groups[row + _WANTED, likeliest] = 1
    for group in range(1, highest + 1):
        if groups[row + _FRONTIER, group] > 0:
            bits += _step_bits(
                course, groups[row + _FRONTIER, group], groups[row + _WANTED, group], course.chances[group]
            )
    return bits


@kernel
def _ripple(
    ripple: int,
    course: _Course,
    seed: Bits,
    attackers: Private[I32],
    frontier: Private[I32],
    groups: I64Table,
    bits: F64,
    steps: I64,
) -> None:
    """`attackers` is -1 for the infected. `frontier` holds those, and from `head` on the ones next to them."""
    row, key, head, size, highest, draws = 3 * ripple, random_bits(seed, ripple), 0, len(course.sources), 0, 0
    for node in range(len(attackers)):
        attackers[node] = 0
    for place in range(size):
        frontier[place], attackers[course.sources[place]] = course.sources[place], -1
    fresh, head = 0, size
    while fresh < head:
        for place in range(fresh, head):
            size, reached = _expose(course, i64(frontier[place]), attackers, frontier, size, groups, row)
            highest = max(highest, reached)
        fresh = head
        if head < size:
            bits[ripple] += _choose_counts(course, groups, row, highest)
            steps[ripple] += 1
            # Selection sampling: each member is taken with the chance wanted / left.
            for place in range(fresh, size):
                node = i64(frontier[place])
                group, draws = i64(attackers[node]), draws + 1
                if (
                    below(random_bits(key, draws), groups[row + _INFECTED, group])
                    < groups[row + _WANTED, group]
                ):
                    groups[row + _WANTED, group] -= 1
                    groups[row + _FRONTIER, group] -= 1
                    frontier[place] = frontier[head]
                    frontier[head], attackers[node] = node, -1
                    head += 1
                groups[row + _INFECTED, group] -= 1
            for place in range(head, size):
                groups[row + _INFECTED, attackers[frontier[place]]] += 1
