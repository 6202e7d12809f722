"""The families beyond triangles, PageRank and summaries, from host input, beside the CPU engine."""

import warnings
from functools import partial

import numpy as np

import gpu_graphmine as gm
from benchmarks.harness import Bench, case
from benchmarks.large_graphs import rows_of
from gpu_graphmine.engine import cpu_engine


@case
def large_families(bench: Bench) -> None:
    """One job of each other family. The hardware tests check their answers."""
    [name] = bench.graph_names or ["communities:2000000"]
    src, dst = rows_of(cpu_engine(), name)
    graph = gm.Graph.from_edges(src, dst, device="cpu")
    users = np.random.default_rng(0).choice(graph.nodes(), 50, replace=False)
    src, dst, times = src[::4], dst[::4], np.arange(len(src[::4]), dtype=float)
    events = {"a": src, "b": dst, "time": 16 * times // len(times)}
    cascades = (times.astype(np.int64) // 50, dst, times)
    infected = gm.simulate(
        graph, users[:1], "si", 0.1, size=graph.num_nodes // 50, runs=1, device="cpu"
    ).infected()
    jobs = {
        "truss_number": partial(gm.truss_number, graph),
        "anomalies": partial(gm.anomalies, graph),
        "spreaders": partial(gm.spreaders, graph),
        "simulate": partial(gm.simulate, graph, users, runs=2000),
        "influence": partial(gm.influence, graph, 50),
        "sources": partial(gm.sources, graph, infected.labels, 0.1),
        "connect": partial(gm.connect, graph, users),
        "sparsify": partial(gm.sparsify, graph, cascades),
        "forecast": partial(gm.forecast, cascades, (dst[:9], np.arange(9))),
        "dense_blocks": partial(gm.dense_blocks, events, method="dcube"),
        "timecrunch": partial(gm.timecrunch, events, 1),
        "sharing": partial(gm.sharing, graph, fee=0.4, runs=30, time_limit=0),
        "stages": partial(gm.stages, (src // 20, dst % 30, times), 3, restarts=1),
        "tucker": partial(gm.tucker, events, 4, sweeps=5),
        "edge_weighted": partial(gm.EdgeWeightedPPR.fit, src, dst, dst % 3),
    }
    for what, job in jobs.items():
        with warnings.catch_warnings(action="ignore"):
            ours = bench.time(partial(job, device=bench.device), repeats=1)
            cpu = bench.time(partial(job, device="cpu"), repeats=1, warm_up=False)
        bench.compare(name, what, ours.seconds, {"cpu": cpu.seconds})
