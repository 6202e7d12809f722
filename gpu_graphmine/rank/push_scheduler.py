"""Runs forward pushes in batches, for as long as they beat sweeping the full graph."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from gpu_graphmine.engine import Array, Engine, RowGroup, on_host_threads
from gpu_graphmine.progress import report_progress
from gpu_graphmine.rank.checks import Seeds, least_tol
from gpu_graphmine.rank.forward_push import (
    ESTIMATE,
    NODE,
    OVER_BUDGET,
    OVER_CAPACITY,
    Transitions,
    push_to_tolerance,
)
from gpu_graphmine.rank.score_lists import Found
from gpu_graphmine.rank.top_k_push import Queries, TopLists, push_to_top_k
from gpu_graphmine.rank.transition import Walk

MIN_GRAPH_SIZE = 150_000
"""In arcs and nodes. A smaller graph is swept in a millisecond or two."""
_MAX_K = 1000  # the list is kept sorted by insertion
_FIRST_BATCH_PER_WORKER, _MAX_BATCH_PER_WORKER = 4, 256
_MAX_FAILURES_PER_SUCCESS = 3
# What a walk may cost, as fractions of the graph's size: the arcs at the nodes that it visits, and its steps.
_SOLVING_LIMITS = (0.05, 0.2)
_RANKING_LIMITS = (0.5, 4.0)
_GPU_RANKING_LIMITS = (0.5, 0.4)
_MIN_GPU_WORK = 1 << 16
# With fewer users, most of a GPU would idle during a long walk, while sweeps use all of it.
_USERS_TO_FILL_GPU = 256
# A GPU has no memory for a slot per node and worker. A walk that overflows one capacity starts again with the
# next, and with more lanes.
_GPU_CAPACITIES_AND_LANES = ((1 << 12, 32), (1 << 16, 128), (1 << 20, 512))
_SLOT_BYTES = 2 * 4 + 3 * 8
_STEPS_PER_WALK = 1 << 16
_TASK = "ranking"


def solve_locally(
    walk: Walk,
    alpha: float,
    seed_sets: Sequence[Seeds],
    tol: float,
    convert: Callable[[Found], Found] = lambda found: found,
) -> dict[int, Found]:
    """`convert` of all nonzero scores of each seed set that a push could solve, by index. Only a CPU gains."""
    engine, node_count = walk.rows.engine, walk.rows.num_nodes
    if _get_graph_size(walk) < MIN_GRAPH_SIZE or not engine.runs_in_order:
        return {}
    transitions, rounding_error = _build_transitions(walk, alpha, *_SOLVING_LIMITS), least_tol(alpha) / 2
    results: dict[int, Found] = {}
    idle_states: list[tuple[Array, Array, Array]] = []

    def push(index: int) -> None:
        try:
            state = idle_states.pop()
        except IndexError:
            table, members, values = (
                array[0] for array in _allocate_states(engine, node_count, node_count, 1)
            )
            state = table, members, values
        count, bound = push_to_tolerance(
            transitions, *state, *seed_sets[index], max(tol - rounding_error, rounding_error)
        )
        if bound != OVER_BUDGET:
            nodes, scores = state[1][NODE, :count].astype(np.int64), state[2][ESTIMATE, :count].copy()
            results[index] = convert(Found(nodes, scores, bound + rounding_error))
        idle_states.append(state)

    def push_batch(first: int, last: int) -> int:
        on_host_threads(lambda offset: push(first + offset), last - first)
        return len(results)

    _run_batches(push_batch, len(seed_sets), engine.threads)
    return results


def rank_locally(walk: Walk, alpha: float, queries: Queries, lists: TopLists) -> None:
    """Fill the lists of the queries whose push converges. The others keep a negative bound."""
    engine, node_count, query_count = walk.rows.engine, walk.rows.num_nodes, len(queries.users)
    if _get_graph_size(walk) < MIN_GRAPH_SIZE or lists.nodes.shape[1] > _MAX_K:
        return
    if engine.warp_lanes == 1:
        transitions = _build_transitions(walk, alpha, *_RANKING_LIMITS)
        tiers, batch_unit = [(node_count, 1)], engine.threads
    else:
        max_volume, max_work = _GPU_RANKING_LIMITS
        transitions = _build_transitions(
            walk, alpha, max_volume, max_work * min(query_count / _USERS_TO_FILL_GPU, 1)
        )
        transitions = transitions._replace(max_work=max(transitions.max_work, _MIN_GPU_WORK))
        tiers = [(min(capacity, node_count), lanes) for capacity, lanes in _GPU_CAPACITIES_AND_LANES]
        batch_unit = _USERS_TO_FILL_GPU

    # A walk leaves its state clean, and first touches of fresh memory would cost each batch more than short walks.
    get_states = functools.lru_cache(1)(functools.partial(_allocate_states, engine, node_count))

    def push_batch(first: int, last: int) -> int:
        indices = engine.xp.arange(first, last)
        for capacity, lanes in tiers:
            worker_count = min(
                len(indices), engine.count_workers(push_to_top_k, _STEPS_PER_WALK * len(indices), lanes)
            )
            args = (indices, transitions, queries, *get_states(capacity, worker_count), lists)
            engine.launch(
                push_to_top_k, [RowGroup(lanes, len(indices))], *args, work=_STEPS_PER_WALK * len(indices)
            )
            indices = indices[lists.bounds[indices] == OVER_CAPACITY]
            if not len(indices):
                break
        return int((lists.bounds[:last] >= 0).sum())

    _run_batches(push_batch, query_count, batch_unit)


def _run_batches(push_batch: Callable[[int, int], int], count: int, worker_count: int) -> None:
    """Stops early if most pushes fail. `push_batch(first, last)` returns the number of successes so far."""
    first = success_count = 0
    while first < count and first - success_count <= _MAX_FAILURES_PER_SUCCESS * success_count:
        size = min(
            max(4 * first, _FIRST_BATCH_PER_WORKER * worker_count), _MAX_BATCH_PER_WORKER * worker_count
        )
        first, success_count = min(first + size, count), push_batch(first, min(first + size, count))
        report_progress(_TASK, success_count, count)


def _build_transitions(walk: Walk, alpha: float, volume_fraction: float, work_fraction: float) -> Transitions:
    arrays = (walk.rows.indptr, walk.rows.indices, walk.probabilities, walk.gain(alpha), walk.out_weight)
    size = _get_graph_size(walk)
    return Transitions(*arrays, alpha, int(volume_fraction * size), int(work_fraction * size))


def _allocate_states(engine: Engine, node_count: int, capacity: int, worker_count: int) -> tuple[Array, ...]:
    """The arrays of a `PushState` with `capacity` slots, for as many of the workers as fit in memory."""
    table_size = min(node_count, 4 * capacity)
    # A CPU commits only the pages that a walk touches.
    available_bytes = engine.workspace_bytes * (8 if engine.warp_lanes == 1 else 1)
    worker_count = max(1, min(worker_count, available_bytes // (4 * table_size + _SLOT_BYTES * capacity)))
    return (
        engine.xp.zeros((worker_count, table_size), np.int32),
        engine.xp.empty((worker_count, 2, capacity), np.int32),
        engine.xp.empty((worker_count, 3, capacity)),
    )


def _get_graph_size(walk: Walk) -> int:
    return walk.rows.num_arcs + 4 * walk.rows.num_nodes
