"""Rounds of guessing, fitting and choosing structures, each on the edges that the rounds before left unexplained."""

from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device, Engine, check_host_bound, run_job
from gpu_graphmine.graph.checks import check_choice, check_count
from gpu_graphmine.io.table import ColumnChoice
from gpu_graphmine.progress import report_progress
from gpu_graphmine.temporal.fitting import fit_seeds
from gpu_graphmine.temporal.ledger import CLAIMED, EDGE, SPELLED, Ledger
from gpu_graphmine.temporal.seeds import find_seeds
from gpu_graphmine.temporal.snapshots import Grid, Timelines, as_snapshots
from gpu_graphmine.temporal.story import Story
from gpu_graphmine.temporal.structures import STAR, Structures, joined, stretches

_MOST_ROUNDS, _ROUNDS_WITH_BLOCKS, _ROUNDS_WITH_CHAINS = 12, 2, 3
_WORTH_A_ROUND = 0.001
# A structure that mostly repeats others waits for a later round, which fits it to what is left.
_LEAST_NEW = 0.75
_ARCS_PER_EDGE, _LEAST_ARCS = 8, 10_000_000
_PASSES = 8


def timecrunch(
    edges: Any,
    step: Any,
    method: str = "stepwise",
    k: int = 100,
    *,
    source: ColumnChoice | None = None,
    target: ColumnChoice | None = None,
    time: ColumnChoice | None = None,
    header: bool | None = None,
    seed: int = 0,
    device: Device = "auto",
) -> Story:
    """Describe a timestamped edge list by stars, cliques, bipartite cores and chains that come and go.

    Direction, repeats within a step and loops are ignored.

    Parameters
    ----------
    edges
        A path, a data frame, the columns or rows of source, target and time, or a NetworkX graph with times.
    step
        The length of a snapshot: like "7d", or a number in the times' own unit.
    method
        "stepwise" keeps a structure only if it saves bits, "vanilla" keeps all, and "top" the first `k`.

    >>> calls = [(0, friend, day) for friend in range(1, 9) for day in range(6)] + [(9, 10, 0)]
    >>> print(timecrunch(calls, 1).structures[0])
    0 is the hub of a star to 8 nodes (1, 2, 3, ...) all the time.
    """
    check_choice(method, "method", ("stepwise", "vanilla", "top"))
    most = check_count(k, "k") if method == "top" else 2**62
    check_host_bound(device, "timecrunch")
    snapshots = as_snapshots(edges, step, source, target, time, header)

    def crunch(engine: Engine) -> Story:
        grid, left, chosen, savings = snapshots.grid, snapshots.cells, list[Structures](), list[Array]()
        ledger = Ledger(grid, left)
        for number in range(_MOST_ROUNDS if method == "stepwise" else 1):
            report_progress("Finding structures", number, None)
            found = _candidates(engine, grid, left, number, seed)
            saved = ledger.offer(found, _LEAST_NEW, method == "stepwise", most)
            chosen.append(found.take(np.flatnonzero(~np.isnan(saved))))
            savings.append(saved[~np.isnan(saved)])
            left = ledger.cells(EDGE | CLAIMED | SPELLED, EDGE)
            if not len(left) or (number and savings[-1].sum() < _WORTH_A_ROUND * ledger.baseline_bits):
                break
        return Story(snapshots, joined(*chosen), np.concatenate(savings), ledger, "cpu")

    return run_job(crunch, device, _PASSES * len(snapshots.cells))


def _candidates(engine: Engine, grid: Grid, cells: Array, number: int, seed: int) -> Structures:
    """The most promising first."""
    seeds = [_star_seeds(grid, cells, number)]
    if number < _ROUNDS_WITH_CHAINS:
        seeds.append(
            _affordable(
                grid, cells, find_seeds(engine, grid, cells, seed + number, number < _ROUNDS_WITH_BLOCKS)
            )
        )
    found, gains = fit_seeds(engine, grid, Timelines.of(engine, grid, cells), joined(*seeds))
    return found.take(np.argsort(-gains.round(6), kind="stable"))


def _star_seeds(grid: Grid, cells: Array, number: int) -> Structures:
    """Each node over all steps, and from one busy step on: its busiest, or in later rounds the next ones."""
    lows, highs, steps = grid.split(cells)
    meetings, counts = np.unique(
        np.concatenate([lows, highs]) * grid.steps + np.tile(steps, 2), return_counts=True
    )
    hubs = np.flatnonzero(np.bincount(meetings // grid.steps, counts) >= 4)
    meetings, counts = meetings[counts > 1], counts[counts > 1]
    meetings = meetings[np.lexsort((-counts, meetings // grid.steps))]
    nodes = meetings // grid.steps
    ranks = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
    busy = np.column_stack(np.divmod(meetings[(ranks == 0) | (ranks == number + 1)], grid.steps))
    return joined(
        Structures.packed(STAR, np.ones(len(hubs)), 0, 0, hubs),
        Structures.packed(STAR, np.ones(len(busy)), 0, 1, busy.ravel()),
    )


def _affordable(grid: Grid, cells: Array, seeds: Structures) -> Structures:
    """Each set of nodes once, and the largest for their cost first: fitting reads all edges of a seed's nodes."""
    lows, highs, _ = grid.split(cells)
    degrees = np.bincount(lows, minlength=grid.nodes) + np.bincount(highs, minlength=grid.nodes)
    (owners, places), count = stretches(seeds.starts, seeds.lefts), len(seeds.shapes)
    draws = np.random.default_rng(0).integers(1 << 40, size=grid.nodes)
    names = np.bincount(owners, draws[seeds.items[places]], count) + seeds.shapes
    firsts, costs = (
        np.unique(names, return_index=True)[1],
        np.bincount(owners, degrees[seeds.items[places]], count),
    )
    order = firsts[np.argsort(costs[firsts] / seeds.lefts[firsts] ** 2, kind="stable")]
    return seeds.take(order[np.cumsum(costs[order]) <= max(_ARCS_PER_EDGE * len(cells), _LEAST_ARCS)])
