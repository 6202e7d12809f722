"""Rounds of map, shuffle and reduce that find the supernodes, as in SWeG's MapReduce form.

The map finds each node's witness: the one of least hash among itself and its neighbours. Similar nodes often
share it. The shuffle gathers supernodes in the order of their leaders' witnesses, which also keeps together
what the input's own order does. The reduce merges inside each group.
"""

import functools
from collections.abc import Sequence

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine, run_job
from gpu_graphmine.engine.hashing import random_bits, seed_bits
from gpu_graphmine.engine.intrinsics import I32, LANES, WARP, Bits, i64, inline, kernel, lane, lane_min, u64
from gpu_graphmine.parts.job import PartsJob
from gpu_graphmine.parts.sizing import cut
from gpu_graphmine.parts.work import WorkFolder
from gpu_graphmine.summary.auto import Step, steps_for
from gpu_graphmine.summary.in_parts.merging import merge_group
from gpu_graphmine.summary.in_parts.rows import (
    NODE_VOLUME,
    SomeRows,
    StoredRows,
    gathered_rows,
    rows_in_range,
    scatter_rows,
)
from gpu_graphmine.summary.quotient import LOW_HALF

PASSES = 8
"""A reduce is worth a GPU like this many passes over its rows."""
_THRESHOLDS_PER_ROUND = 3


def rounds_for(thresholds: Sequence[float]) -> list[list[Step]]:
    """A shuffle costs about as much as two steps, so the falling thresholds share rounds.

    The first round only collapses twins: while they are apart, each would count as a reason to merge its neighbours.
    """
    steps = steps_for(thresholds)
    merges, refinements = steps[: len(thresholds)], steps[len(thresholds) :]
    rounds = [merges[at : at + _THRESHOLDS_PER_ROUND] for at in range(0, len(merges), _THRESHOLDS_PER_ROUND)]
    last = refinements[-1]._replace(number=len(steps))
    return [[], *rounds, *([step] for step in (*refinements, last))]


def find_leaders(job: PartsJob, rows: StoredRows, rounds: list[list[Step]], limit: int, seed: int) -> Array:
    """The int32 first node of each node's supernode. The checkpoint moves on after each round."""
    leaders, done = np.arange(len(rows.lengths), dtype=np.int32), 0
    if job.work.has("leaders"):
        saved = job.work.get("leaders")
        leaders, done = saved.arrays["leaders"], saved.facts["rounds"]
    for number in range(done, len(rounds) if rows.edges else 0):
        title, plan = f"Summarizing, round {number + 1} of {len(rounds)}", f"round-{number}"
        groups = _write_plan(job, title, plan, rows, leaders, limit, seed_bits(seed, "witness", number))
        scatter = functools.partial(scatter_rows, job.work, plan)
        gather = functools.partial(
            _merge, job.work, job.device, plan, int(rows.directed), rounds[number], seed
        )
        for nodes, new_leaders in job.runner.shuffle(title, scatter, range(rows.ranges), gather, groups):
            leaders[nodes] = new_leaders
        job.work.put("leaders", {"rounds": number + 1}, leaders=leaders)
        job.work.drop(plan)
    return leaders


def volumes_of(rows: StoredRows, supernodes: Array, count: int) -> Array:
    """A supernode grows only inside a group, so its volume is within the limit and fits 32 bits."""
    volumes = np.zeros(count, np.int32)
    np.add.at(volumes, supernodes, rows.lengths + np.int32(NODE_VOLUME))
    return volumes


def _write_plan(
    job: PartsJob, title: str, plan: str, rows: StoredRows, leaders: Array, limit: int, seed: np.uint64
) -> int:
    """Put each supernode in a group. Returns the number of groups."""
    witnesses = np.empty_like(leaders)
    task = functools.partial(_witnesses_in_range, job.work, int(rows.directed), seed)
    for first, found in job.runner.map(f"{title}: hashing", task, range(rows.ranges)):
        witnesses[first : first + len(found)] = found
    sizes = np.bincount(leaders, minlength=len(leaders)).astype(np.int32)
    order = np.flatnonzero(sizes).astype(np.int32)
    order = order[cpu_engine().order(witnesses[order])]
    # A first group of random size moves all the cuts, so that no two neighbours in the order stay apart.
    bounds = cut(volumes_of(rows, leaders, len(leaders))[order], limit, 1 + int(seed) % limit)
    groups = witnesses
    groups[order] = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))
    job.work.put(plan, {}, leaders=leaders, sizes=sizes, groups=groups[leaders])
    return len(bounds) - 1


def _witnesses_in_range(work: WorkFolder, shift: int, seed: np.uint64, number: int) -> tuple[int, Array]:
    rows = rows_in_range(work, number)
    witnesses = np.empty_like(rows.nodes)
    cpu_engine().launch(_find_witness, len(witnesses), rows, shift, seed, witnesses, work=len(rows.columns))
    return int(rows.nodes[0]), witnesses


def _merge(
    work: WorkFolder,
    device: str,
    plan: str,
    shift: int,
    steps: list[Step],
    seed: int,
    _: int,
    pieces: list[bytes],
) -> tuple[Array, Array]:
    rows, state = gathered_rows(pieces), work.shared(plan)

    def merge(engine: Engine) -> Array:
        return merge_group(engine, rows, shift, state["leaders"], state["sizes"], steps, seed)

    return rows.nodes, run_job(merge, device, PASSES * len(rows.columns))


@inline
def _ranked(seed: Bits, column: int, shift: int) -> int:
    return i64(random_bits(seed, column) >> u64(33)) << 32 | column >> shift


@kernel(lanes=WARP)
def _find_witness(row: int, rows: SomeRows, shift: int, seed: Bits, witnesses: I32) -> None:
    least = _ranked(seed, i64(rows.nodes[row]) << shift, shift)
    for entry in range(rows.indptr[row] + lane(), rows.indptr[row + 1], LANES):
        least = min(least, _ranked(seed, i64(rows.columns[entry]), shift))
    least = lane_min(least)
    if lane() == 0:
        witnesses[row] = least & LOW_HALF
