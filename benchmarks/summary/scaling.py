"""Time and memory as graphs grow, as threads are added, and on extreme shapes."""

import tracemalloc

import numpy as np

import gpu_graphmine as gm
from benchmarks.harness import Bench, case, check
from benchmarks.summary.common import STATIC_GRAPHS, check_lossless, graphs, plot_lines, timed_summary
from gpu_graphmine.engine import cpu_engine


def _peak_host_bytes(bench: Bench, graph: gm.Graph) -> int:
    """The graph, and the most that summarizing holds beside it. Kernels allocate nothing of their own."""
    tracemalloc.start()
    gm.summarize(graph, device=bench.device)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak + sum(
        array.nbytes for array in (graph.adjacency.indptr, graph.adjacency.indices, graph.labels.array)
    )


@case
def summary_edges(bench: Bench) -> None:
    """Time and peak memory at growing sizes; on a GPU, up to 100 million edges."""
    sizes = [10**5, 10**6, 10**7, 10**8][: 4 if bench.device == "gpu" else 3]
    points: list[tuple[float, float]] = []
    for name, graph in graphs(bench, *(f"communities:{size}" for size in sizes)):
        seconds, summary = timed_summary(bench, graph)
        figures = {"times_the_last": seconds / points[-1][1]} if points else {}
        if bench.device == "cpu":
            figures["peak_bytes_per_edge"] = _peak_host_bytes(bench, graph) / graph.num_edges
        bench.report(
            graph=name, edges=graph.num_edges, seconds=seconds, relative_size=summary.relative_size, **figures
        )
        points.append((graph.num_edges, seconds))
    lines = {
        "auto": points,
        "in proportion": [(edges, points[-1][1] * edges / points[-1][0]) for edges, _ in points],
    }
    if points:
        plot_lines(
            bench, "summary-edges", lines, xlabel="edges", ylabel="seconds", xscale="log", yscale="log"
        )


@case
def summary_memory(bench: Bench) -> None:
    """Peak host memory on real graphs, of which the sparse ones need the most for each edge."""
    for name, graph in graphs(bench, *STATIC_GRAPHS, "grid:500"):
        check_lossless(gm.summarize(graph, device=bench.device), graph)  # loads the kernels too
        bench.report(
            graph=name,
            edges_per_node=graph.num_edges / graph.num_nodes,
            peak_bytes_per_edge=_peak_host_bytes(bench, graph) / graph.num_edges,
        )


@case
def summary_threads(bench: Bench) -> None:
    """Both methods on 1, 2, 4, ... of the CPU's threads."""
    engine, lines = cpu_engine(), {}
    most = engine.threads
    for name, rows in bench.inputs("communities:1000000"):
        graph = gm.Graph.from_edges(*rows)
        for method in ("auto", "sweg"):
            runs = {}
            try:
                for engine.threads in sorted({most, *(1 << power for power in range(most.bit_length()))}):
                    runs[engine.threads] = bench.time(lambda: gm.summarize(graph, method, device="cpu"))
            finally:
                engine.threads = most
            for threads, (seconds, summary) in runs.items():
                check(summary.supernodes() == runs[1].result.supernodes(), "the threads change the summary")
                bench.report(graph=name, method=method, threads=threads, seconds=seconds)
            lines[f"{method}, {name}"] = [
                (count, runs[1].seconds / run.seconds) for count, run in runs.items()
            ]
    ticks = sorted({count for points in lines.values() for count, _ in points})
    plot_lines(bench, "summary-threads", lines, xlabel="threads", ylabel="speed-up", xticks=ticks)


@case
def summary_shapes(bench: Bench) -> None:
    """Graphs whose best summary is one superedge, and some on which hubs or regularity could slow a search."""
    blocks = {
        "star": (np.zeros(10**6, np.int64), np.arange(1, 10**6 + 1)),
        "clique": np.triu_indices(3000, 1),
        "complete bipartite": (np.repeat(np.arange(2000), 5000), np.tile(np.arange(2000, 7000), 2000)),
    }
    others = dict(bench.inputs("hubs:300000", "grid:500", "rmat:16"))
    for name, rows in (blocks | others).items():
        graph = gm.Graph.from_edges(*rows, device=bench.device)
        seconds, summary = timed_summary(bench, graph)
        check(name not in blocks or summary.size == 1, f"the {name} is not at its optimal size")
        bench.report(graph=name, edges=graph.num_edges, size=summary.size, seconds=seconds)
