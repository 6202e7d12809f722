"""The experiments of the ThinkD and WRS papers, as plots under --plots."""

import functools
from typing import Any

import numpy as np
import scipy.sparse
from matplotlib.figure import Figure

from benchmarks.harness import Bench, case
from benchmarks.triangle.streams import Stream, churning, count, event_log, shuffled, stream_of
from gpu_graphmine.generators import community_edges, with_deletions

_SEEDS = 40
_SHARES = (0.02, 0.05, 0.1, 0.2, 0.4)
_WITH_DELETIONS = ("auto", "thinkd-acc", "thinkd-fast", "wrs", "triest-fd", "esd")
_INSERTIONS_ONLY = ("wrs", "triest-impr", "mascot")


def _panels(title: str, *labels: tuple[str, str]) -> tuple[Figure, list[Any]]:
    figure = Figure(figsize=(5 * len(labels), 4), layout="constrained")
    figure.suptitle(title)
    return figure, [
        figure.add_subplot(1, len(labels), place, xlabel=x, ylabel=y)
        for place, (x, y) in enumerate(labels, 1)
    ]


def _errors(stream: Stream, method: str) -> list[float]:
    runs = (stream.estimates(_SEEDS, method, local=False, **stream.size(method, share)) for share in _SHARES)
    return list(map(stream.error, runs))


@case
def stream_tradeoffs(bench: Bench) -> None:
    """Spread of the estimates, error against stored edges, and error against time."""
    for stream in churning(bench, "ego-facebook"):
        figure, (spread, by_memory, by_time) = _panels(
            stream.name, ("estimate / truth at 10%", "runs"), ("share stored", "RMSE"), ("seconds", "RMSE")
        )
        for method in _WITH_DELETIONS:
            estimates = stream.estimates(5 * _SEEDS, method, local=False, **stream.size(method, 0.1))
            spread.hist(estimates / stream.truth, np.linspace(0.8, 1.2, 41), histtype="step", label=method)
            errors = _errors(stream, method)
            job = functools.partial(count, stream.columns(), method)
            seconds = [bench.time(lambda: job(**stream.size(method, share))).seconds for share in _SHARES]
            by_time.loglog(seconds, errors, "o-")
            # ESD keeps the whole graph, so it has no place on the memory axis.
            by_memory.loglog(*((_SHARES, errors) if method != "esd" else ([], [])), "o-")
            bench.report(method=method, mean=estimates.mean() / stream.truth, error=stream.error(estimates))
        spread.legend()
        bench.save_plot(figure, f"stream-tradeoffs-{stream.name}")


@case
def stream_scaling(bench: Bench) -> None:
    """Time against the number of changes, at a fixed budget."""
    figure, (axes,) = _panels("100,000 stored edges", ("changes", "seconds"))
    streams = [with_deletions(*community_edges(500_000 << step), 0.2) for step in range(5)]
    sizes = [len(stream[0]) for stream in streams]
    for method in ("auto", "thinkd-acc", "wrs"):
        seconds = [
            bench.time(lambda: count(s, method, bench.device, budget=100_000)).seconds for s in streams
        ]
        axes.loglog(sizes, seconds, "o-", label=method)
        bench.report(method=method, slope=float(np.polyfit(np.log(sizes), np.log(seconds), 1)[0]))
    axes.legend()
    bench.save_plot(figure, "stream-scaling")


def _closing_intervals(stream: Stream, sampled: int = 5000) -> np.ndarray:
    """For the triangles that some edges close, how many changes earlier their second edge came."""
    size = int(stream.dst.max()) + 1
    arrival = scipy.sparse.csr_array(
        (np.arange(1, len(stream.src) + 1), (stream.src, stream.dst)), (size, size)
    )
    arrival += arrival.T
    closing = np.random.default_rng(0).choice(len(stream.src), sampled)
    near, far = arrival[stream.src[closing]], arrival[stream.dst[closing]]
    later = near.multiply(far > 0).maximum(far.multiply(near > 0)).tocoo()
    intervals = closing[later.row] + 1 - later.data
    return intervals[intervals > 0]


@case
def stream_locality(bench: Bench) -> None:
    """Triangle time intervals, and the gain of WRS, in time order and shuffled."""
    for in_time in event_log(bench):
        figure, (intervals, *panels) = _panels(
            in_time.name,
            ("closing interval, in changes", "share of triangles"),
            *[("share stored", "RMSE")] * 2,
        )
        streams = in_time._replace(name="time order"), stream_of("shuffled", *shuffled(in_time[1:3]))
        for stream, axes in zip(streams, panels, strict=True):
            gaps = _closing_intervals(stream)
            intervals.ecdf(gaps, label=stream.name)
            errors = {method: _errors(stream, method) for method in _INSERTIONS_ONLY}
            for method, curve in errors.items():
                axes.loglog(_SHARES, curve, "o-", label=method)
            axes.legend(title=stream.name)
            gain = float(np.median(np.divide(errors["wrs"], errors["triest-impr"])))
            bench.report(order=stream.name, median_interval=np.median(gaps), wrs_over_triest_impr=gain)
        intervals.set_xscale("log")
        intervals.legend()
        bench.save_plot(figure, "stream-locality")
