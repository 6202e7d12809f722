"""Structure, streams and summaries of large graphs on the device. Every answer is checked."""

from collections.abc import Callable
from typing import Any

import numpy as np

import gpu_graphmine as gm
from benchmarks.gpu.inputs import large_graphs
from benchmarks.harness import Bench, case, check
from benchmarks.large_graphs import rows_of
from benchmarks.summary.common import check_lossless
from benchmarks.triangle.streams import count
from gpu_graphmine.engine import choose_engine, cpu_engine, to_host

_MAX_HOST_SAMPLED_EDGES = 20_000_000  # the published methods sample on one host thread


def _beside_the_cpu(
    bench: Bench, name: str, what: str, size: int, job: Callable[[Any], Any], answer: Callable[[Any], Any]
) -> Any:
    seconds, ours = bench.time(lambda: job(bench.device))
    cpu_seconds, theirs = bench.time(lambda: job("cpu"), repeats=1, warm_up=False)
    check(np.allclose(to_host(answer(ours)), to_host(answer(theirs)), 1e-9, 0), f"the devices differ: {what}")
    bench.report(
        graph=name, what=what, size=size, seconds=seconds, per_second=size / seconds, cpu=cpu_seconds
    )
    return ours


def _node_values(bench: Bench, job: Callable[..., Any], *usual: str) -> None:
    for name, graph in large_graphs(bench, *usual):
        graph.on(cpu_engine())
        _beside_the_cpu(
            bench,
            name,
            job.__name__,
            graph.num_edges,
            lambda device: job(graph, device=device),
            lambda r: r.array,
        )


@case
def large_build(bench: Bench) -> None:
    """From two columns on the device to a graph."""
    for name in bench.graph_names or ("rmat:22",):
        rows = rows_of(choose_engine(bench.device), name)
        seconds = bench.time(lambda: gm.Graph.from_edges(*rows)).seconds
        bench.report(graph=name, seconds=seconds, rows_per_second=len(rows[0]) / seconds)


@case
def large_structure(bench: Bench) -> None:
    """Components and core numbers on up to 60 million edges."""
    for job in (gm.connected_components, gm.core_number):
        _node_values(bench, job, "rmat:22", "grid:3000")


def _churn(bench: Bench, graph: gm.Graph) -> list[Any]:
    """The edges in random order, of which a fifth are deleted at random later moments."""
    xp = choose_engine(bench.device).xp
    src, dst = (ends[: graph.num_edges] for ends in graph.edges())
    random = xp.random.default_rng(0)
    born, gone = random.random(len(src)), xp.flatnonzero(random.random(len(src)) < 0.2)
    order = xp.argsort(xp.concatenate([born, born[gone] + (1 - born[gone]) * random.random(len(gone))]))
    rows = xp.concatenate([xp.arange(len(src)), gone])[order]
    return [src[rows], dst[rows], xp.where(order < len(src), 1, -1).astype(np.int8)]


@case
def large_streams(bench: Bench) -> None:
    """Streams with deletions, per-node counts kept: sampled at 1%, and exact."""
    for name, graph in large_graphs(bench, "rmat:20", "rmat:23", "communities:100000000"):
        columns = _churn(bench, graph)
        src, dst, signs = columns
        keys = src << 32 | dst
        is_live = ~choose_engine(bench.device).xp.isin(keys, keys[signs < 0])
        expected = int(gm.triangles((src[is_live], dst[is_live])).array.sum()) // 3
        methods: dict[str, dict[str, Any]] = {"auto": {"budget": graph.num_edges // 100}, "exact": {}}
        if graph.num_edges < _MAX_HOST_SAMPLED_EDGES:
            methods |= {"thinkd-fast": {"rate": 0.01}, "thinkd-acc": methods["auto"]}
        for method, options in methods.items():
            seconds, counter = bench.time(lambda: count(columns, method, bench.device, **options), repeats=1)
            low, high = counter.interval(0.9999)
            check(low <= expected <= high, f"{method} counts {counter.count}, expected {expected}")
            bench.report(
                graph=name, what=method, size=len(src), seconds=seconds, per_second=len(src) / seconds
            )


@case
def large_summary(bench: Bench) -> None:
    """Lossless summaries of up to 100 million edges."""
    for name, graph in large_graphs(bench, "communities:10000000", "communities:100000000", "rmat:20"):
        seconds, summary = bench.time(lambda: gm.summarize(graph, device=bench.device), repeats=1)
        check_lossless(summary, graph)
        bench.report(graph=name, size=graph.num_edges, seconds=seconds, relative_size=summary.relative_size)
