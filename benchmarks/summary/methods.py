"""Both methods beside their peers, in size and in time."""

import statistics

import numpy as np

import gpu_graphmine as gm
from benchmarks.graphs import simple
from benchmarks.harness import Bench, case
from benchmarks.summary import peers
from benchmarks.summary.common import STATIC_GRAPHS, check_lossless, timed_summary
from gpu_graphmine.engine import cpu_engine, to_host

_SECONDS_WORTH_REPEATING = 2


def _as_mags_counts(summary: gm.Summary, graph: gm.Graph) -> float:
    """Mags gives a supernode a loop if over half of its pairs are edges, ties in cost too, and counts it 1/2."""
    homes, rows = to_host(summary.supernodes().array), graph.on(cpu_engine())
    tails, sizes = homes[rows.sources()], np.bincount(homes)
    inner_ends = np.bincount(tails[tails == homes[rows.indices]], minlength=len(sizes))
    return (summary.size - (2 * inner_ends > sizes * (sizes - 1)).sum() / 2) / summary.num_edges


def _beside_mags(bench: Bench, program_name: str, peer: str) -> None:
    program = bench.peer(program_name)
    for name, rows in bench.inputs(*STATIC_GRAPHS, "communities:1000000"):
        edges = simple(rows)
        graph = gm.Graph.from_edges(*edges, device=bench.device)
        seconds, summary = timed_summary(bench, graph)
        times, sizes = {}, {}
        if program:
            with peers.edge_file(edges) as path:
                runs = [peers.run_mags(bench, program, path)]
                while len(runs) < bench.repeats and runs[0].seconds < _SECONDS_WORTH_REPEATING:
                    runs.append(peers.run_mags(bench, program, path))
            times[peer], size = map(statistics.median, zip(*runs, strict=True))
            sizes = {"with_half_loops": _as_mags_counts(summary, graph), f"{peer}_with_half_loops": size}
        bench.compare(name, "summarize", seconds, times)
        bench.report(graph=name, edges=summary.num_edges, relative_size=summary.relative_size, **sizes)


@case
def summary_auto(bench: Bench) -> None:
    """The default method beside the fastest peer, parallel Mags-DM (`pmags_dm`)."""
    _beside_mags(bench, "pmags_dm", "mags_dm")


@case
def summary_compactness(bench: Bench) -> None:
    """The default method beside the most compact peer, serial Mags (`mags`), which takes minutes."""
    _beside_mags(bench, "mags", "mags")


@case
def summary_sweg(bench: Bench) -> None:
    """SWeG beside the Java SWeG-K. Its clock includes reading, so ours is shown with reading and without."""
    classpath = peers.sweg_classpath(bench)
    for name, rows in bench.inputs(*STATIC_GRAPHS, "communities:200000"):
        with peers.edge_file(simple(rows), signed=True) as path:
            reading = bench.time(lambda: gm.read_graph(path, directed=False, device=bench.device))
            graph = gm.Graph(reading.result.labels, reading.result.adjacency)
            seconds, summary = bench.time(lambda: gm.summarize(graph, "sweg", device=bench.device))
            peer = peers.run_sweg_k(bench, classpath, path) if classpath else None
        check_lossless(summary, graph)
        bench.compare(
            name, "read and summarize", reading.seconds + seconds, {"sweg_k": peer.seconds} if peer else {}
        )
        sizes = {"sweg_k_size": peer.relative_size} if peer else {}
        bench.report(graph=name, summarize=seconds, relative_size=summary.relative_size, **sizes)
