"""The three main jobs on one generated stream, each beside an exact answer that SciPy computes."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

import gpu_graphmine as gm
from gpu_graphmine.engine import Array, Device
from gpu_graphmine.generators import community_edges, with_deletions
from gpu_graphmine.progress import report_progress

_DELETED_SHARE = 0.2
_ALPHA, _TOLERANCE = 0.85, 1e-6
# Wide enough that no seed fails the check by chance.
_CHECK_LEVEL = 1 - 1e-6


class Check(NamedTuple):
    job: str
    device: str
    seconds: float
    result: str
    passed: bool


def run_demo(changes: int, seed: int, device: Device) -> Iterator[Check]:
    insertions = round(changes / (1 + _DELETED_SHARE))
    stream = with_deletions(*community_edges(insertions, seed), changes / insertions - 1, seed)
    src, dst, signs = stream
    size = int(dst.max()) + 1
    upper = scipy.sparse.csr_array((signs.astype(np.int64), (src, dst)), (size, size))
    upper.eliminate_zeros()
    rows, columns = upper.nonzero()
    graph = gm.Graph.from_edges(rows, columns, nodes=np.arange(size), build_device=device)
    # Hubs have the lowest numbers, so paths that lead toward them are few.
    truth = int((upper.T @ upper.T).multiply(upper.T).sum())
    jobs: list[Callable[[], Check]] = [
        lambda: _count(stream, truth, None, seed, device),
        lambda: _count(stream, truth, insertions // 10, seed, device),
        lambda: _summarize(graph, seed, device),
        lambda: _rank(graph, upper + upper.T, device),
    ]
    for done, job in enumerate(jobs):
        report_progress("Running the demo", done, len(jobs))
        yield job()


def _timed(job: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return job(), time.perf_counter() - started


def _count(stream: tuple[Array, ...], truth: int, budget: int | None, seed: int, device: Device) -> Check:
    counter = gm.TriangleCounter(budget=budget, seed=seed, device=device)
    seconds = _timed(lambda: (counter.update(*stream), counter.count))[1]
    low, high = counter.interval(_CHECK_LEVEL)
    result = f"{counter.count:,.0f}"
    if not counter.exact:
        margin = np.ptp(counter.interval()) / 2
        result += f" +/- {margin:,.0f}, off by {abs(counter.count / truth - 1):.2%}"
    job = "triangles, exact" if budget is None else "triangles from 10% of the edges"
    return Check(job, counter.device, seconds, result, low <= truth <= high)


def _summarize(graph: "gm.Graph", seed: int, device: Device) -> Check:
    summary, seconds = _timed(lambda: gm.summarize(graph, seed=seed, device=device))
    restored = all(map(np.array_equal, summary.restore().edges(), graph.edges()))
    result = f"{graph.num_edges:,} edges in {summary.relative_size:.0%} of the size"
    return Check("lossless summary", summary.device, seconds, result, restored)


def _rank(graph: "gm.Graph", matrix: Any, device: Device) -> Check:
    degrees = matrix.sum(axis=1)
    source = int(np.flatnonzero(degrees)[-1])
    scores, seconds = _timed(lambda: gm.pagerank(graph, _ALPHA, {source: 1}, _TOLERANCE, device=device))
    exact, shares = np.zeros(len(degrees)), _ALPHA / np.maximum(degrees, 1)
    for _ in range(int(np.log(_TOLERANCE / 1000) / np.log(_ALPHA))):
        exact = matrix @ (exact * shares)
        exact[source] += 1 - _ALPHA
    error = float(abs(scores.array - exact).sum())
    return Check(
        "personalized PageRank", scores.device, seconds, f"L1 error {error:.0e}", error <= _TOLERANCE
    )
