"""What the cascades say of each arc, and the probabilities that make them likeliest (Saito et al.'s EM)."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.diffusion.exposures import Activations, Exposures
from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import F64, I32, I64, LANES, WARP, f64, kernel, lane, lane_sum
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.primitives.arrays import offsets_from_counts
from gpu_graphmine.progress import report_progress

MOST_CERTAIN = 1 - 2.0**-53


class Evidence(NamedTuple):
    """Only the arcs that could have caused something, by head, and the activations that any of them could have."""

    node_arcs: I64
    """Where each node's arcs start."""
    arc_indptr: I64
    arc_acts: I64
    act_indptr: I64
    act_arcs: I64
    failures: F64
    """The cascades in which an arc's tail acted and its head did not follow."""
    tails: I32
    heads: I32

    @property
    def num_acts(self) -> int:
        return len(self.act_indptr) - 1


def gather_evidence(
    inward: Adjacency, acts: Activations, found: Exposures, allowed: Array | None
) -> tuple[Evidence, Array]:
    """Also each arc's position in `inward`. `allowed` is a mask over those positions."""
    engine, xp = inward.engine, inward.engine.xp
    kept = slice(None) if allowed is None else allowed[found.arcs]
    indptr = found.indptr if allowed is None else offsets_from_counts(engine, kept)[found.indptr]
    lengths, pair_arcs = xp.diff(indptr), found.arcs[kept]
    act_indptr = offsets_from_counts(engine, lengths[lengths > 0])
    successes = xp.zeros(inward.num_arcs, np.int64)
    xp.add.at(successes, pair_arcs, 1)
    arcs = xp.flatnonzero(successes)
    act_arcs = (xp.cumsum(successes > 0, dtype=np.int64) - 1)[pair_arcs]
    arc_acts = xp.searchsorted(act_indptr, xp.arange(len(act_arcs)), side="right")[engine.order(act_arcs)] - 1
    tails, heads = (
        inward.indices[arcs],
        (xp.searchsorted(inward.indptr, arcs, side="right") - 1).astype(np.int32),
    )
    activity = engine.asarray(np.bincount(acts.nodes, minlength=inward.num_nodes))
    failures = (activity[tails] - found.excused[arcs]).astype(np.float64)
    by_arc = offsets_from_counts(engine, successes[arcs]), arc_acts
    return Evidence(
        xp.searchsorted(arcs, inward.indptr), *by_arc, act_indptr, act_arcs, failures, tails, heads
    ), arcs


def learn(engine: Engine, evidence: Evidence, rounds: int, tol: float) -> tuple[Array, int]:
    """The probabilities, and the rounds until their squared change fell below `tol`."""
    chances, done, work = engine.xp.ones(len(evidence.tails)), 0, len(evidence.act_arcs)
    while done < rounds:
        report_progress("Learning probabilities", done, rounds)
        before, chances, done = chances, engine.xp.empty_like(chances), done + 1
        explained = chances_of_acts(engine, evidence, before)
        engine.launch(_share_credit, len(chances), evidence, before, explained, chances, work=work)
        if float(engine.xp.square(chances - before).sum()) < tol:
            break
    return chances, done


def chances_of_acts(engine: Engine, evidence: Evidence, chances: Array) -> Array:
    explained = engine.xp.empty(evidence.num_acts)
    engine.launch(_explain, len(explained), evidence, chances, explained, work=len(evidence.act_arcs))
    return explained


def failure_terms(engine: Engine, evidence: Evidence, chances: Array) -> Array:
    """Each arc's share of the log-likelihood for the times that it failed."""
    return evidence.failures * engine.xp.log1p(-engine.xp.minimum(chances, MOST_CERTAIN))


@kernel
def _explain(act: int, evidence: Evidence, chances: F64, explained: F64) -> None:
    """One less the product of (1 - p), in a form that keeps the digits of a tiny p."""
    total = 0.0
    for pair in range(evidence.act_indptr[act], evidence.act_indptr[act + 1]):
        total += chances[evidence.act_arcs[pair]] * (1.0 - total)
    explained[act] = total


@kernel(lanes=WARP)
def _share_credit(arc: int, evidence: Evidence, before: F64, explained: F64, chances: F64) -> None:
    first, last, credit = evidence.arc_indptr[arc], evidence.arc_indptr[arc + 1], 0.0
    for pair in range(first + lane(), last, LANES):
        credit += before[arc] / explained[evidence.arc_acts[pair]]
    credit = lane_sum(credit)
    if lane() == 0:
        chances[arc] = min(credit / (evidence.failures[arc] + f64(last - first)), 1.0)
