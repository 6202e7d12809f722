"""The best k arcs for every k: each node tries all subsets of its arcs, and a dynamic programme shares out k."""

from collections.abc import Callable

import numpy as np

from gpu_graphmine.diffusion.spine.evidence import Evidence, failure_terms
from gpu_graphmine.engine import Array, Engine, cpu_engine
from gpu_graphmine.engine.intrinsics import F64, I8, I64, host_loop, kernel, log
from gpu_graphmine.errors import InputError
from gpu_graphmine.primitives.arrays import lower_bound, offsets_from_counts

MOST_ARCS_IN, _MOST_SUBSETS, _MOST_CHOICES = 20, 1 << 26, 1 << 30
_IMPOSSIBLE = -1e300


def optimal_curve(engine: Engine, evidence: Evidence, chances: Array) -> tuple[Array, Callable[[int], Array]]:
    """The best log-likelihood for 0, 1, ... arcs, and a function that gives the arcs for one k."""
    node_arcs = np.unique(engine.to_host(evidence.node_arcs))
    degrees, arcs = np.diff(node_arcs), len(chances)
    if degrees.max(initial=0) > MOST_ARCS_IN:
        raise InputError(
            f"the optimal method takes {MOST_ARCS_IN} possible causes for a node, "
            f"and one has {degrees.max():,}; use the greedy one"
        )
    subsets = offsets_from_counts(cpu_engine(), 1 << degrees)
    if subsets[-1] > _MOST_SUBSETS or len(degrees) * arcs > _MOST_CHOICES:
        raise InputError("this network is too large for the optimal method; use the greedy one")
    values, penalties = engine.xp.empty(int(subsets[-1])), failure_terms(engine, evidence, chances)
    bounds = map(engine.asarray, (node_arcs, subsets))
    engine.launch(
        _score_subset, len(values), evidence, chances, penalties, *bounds, values, work=256 * len(values)
    )

    slots = node_arcs + np.arange(len(node_arcs))
    owners = np.repeat(np.arange(len(degrees)), 1 << degrees)
    masks, values = np.arange(len(owners)) - subsets[owners], engine.to_host(values)
    cells = slots[owners] + np.bitwise_count(masks)
    best, best_masks = np.full(slots[-1], _IMPOSSIBLE), np.zeros(slots[-1], np.int64)
    np.maximum.at(best, cells, values)
    best_masks[cells[values == best[cells]]] = masks[values == best[cells]]
    curve, choices = np.zeros(arcs + 1), np.zeros(len(degrees) * (arcs + 1), np.int8)
    _share_out(slots, best, curve, choices)

    def arcs_for(k: int) -> Array:
        taken = np.empty(len(degrees), np.int64)
        _trace_back(choices, k, taken)
        kept = np.repeat(best_masks[slots[:-1] + taken], degrees) >> (
            np.arange(arcs) - np.repeat(node_arcs[:-1], degrees)
        )
        return np.flatnonzero(kept & 1)

    return np.where(curve > _IMPOSSIBLE / 2, curve, -np.inf), arcs_for


@kernel
def _score_subset(
    item: int, evidence: Evidence, chances: F64, penalties: F64, node_arcs: I64, subsets: I64, values: F64
) -> None:
    node = lower_bound(subsets, 0, len(subsets), item + 1) - 1
    mask, first, total = item - subsets[node], node_arcs[node], 0.0
    for arc in range(first, node_arcs[node + 1]):
        total += penalties[arc] if (mask >> (arc - first)) & 1 == 1 else 0.0
        for own in range(evidence.arc_indptr[arc], evidence.arc_indptr[arc + 1]):
            act, explained = evidence.arc_acts[own], 0.0
            if evidence.act_arcs[evidence.act_indptr[act]] == arc:  # so that each activation is met once
                for pair in range(evidence.act_indptr[act], evidence.act_indptr[act + 1]):
                    if (mask >> (evidence.act_arcs[pair] - first)) & 1 == 1:
                        explained += chances[evidence.act_arcs[pair]] * (1.0 - explained)
                if explained == 0.0:
                    values[item] = _IMPOSSIBLE
                    return
                total += log(explained)
    values[item] = total


@host_loop
def _share_out(slots: I64, best: F64, curve: F64, choices: I8) -> None:
    used = 0
    for node in range(len(slots) - 1):
        degree = slots[node + 1] - slots[node] - 1
        for k in range(used + degree, -1, -1):
            most, choice = 2 * _IMPOSSIBLE, 0
            for own in range(max(k - used, 0), min(degree, k) + 1):
                value = max(curve[k - own] + best[slots[node] + own], _IMPOSSIBLE)
                if value > most:
                    most, choice = value, own
            curve[k], choices[node * len(curve) + k] = most, choice
        used += degree


@host_loop
def _trace_back(choices: I8, k: int, taken: I64) -> None:
    for node in range(len(taken) - 1, -1, -1):
        taken[node] = choices[node * (len(choices) // len(taken)) + k]
        k -= taken[node]
