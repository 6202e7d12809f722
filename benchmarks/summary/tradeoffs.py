"""What iterations, the threshold, epsilon and time buy in size."""

import numpy as np

import gpu_graphmine as gm
from benchmarks.harness import Bench, case, check
from benchmarks.summary.common import STATIC_GRAPHS, check_lossless, graphs, plot_lines, timed_summary
from benchmarks.summary.published_dropping import size_after_dropping
from gpu_graphmine.engine import to_host

_ITERATIONS = (1, 2, 5, 10, 20, 40)
_MOST_DENSE_NODES = 5000
_MOST_LINES = 6


def _sizes_by_iterations(bench: Bench, name: str, graph: gm.Graph, **options) -> list[tuple[float, float]]:
    points = []
    for iterations in _ITERATIONS:
        summary = gm.summarize(graph, iterations=iterations, device=bench.device, **options)
        check_lossless(summary, graph)
        points.append((iterations, summary.relative_size))
    bench.report(graph=name, **options, **{f"after_{iterations}": size for iterations, size in points})
    return points


@case
def summary_iterations(bench: Bench) -> None:
    """Size against iterations, for both methods."""
    lines = {
        f"{method}, {name}": _sizes_by_iterations(bench, name, graph, method=method)
        for name, graph in graphs(bench, "ego-facebook", "email-enron")
        for method in ("auto", "sweg")
    }
    plot_lines(bench, "summary-iterations", lines, xlabel="iterations", ylabel="relative size")


@case
def summary_threshold(bench: Bench) -> None:
    """The falling threshold against a constant 0."""
    lines = {
        f"{method}, {kind}, {name}": _sizes_by_iterations(bench, name, graph, method=method, **options)
        for name, graph in graphs(bench, "cnr-2000")
        for method in ("auto", "sweg")
        for kind, options in (("falling", {}), ("constant 0", {"threshold": 0}))
    }
    plot_lines(bench, "summary-threshold", lines, xlabel="iterations", ylabel="relative size")


def _check_errors(lossy: gm.Summary, graph: gm.Graph) -> None:
    given, kept = (
        to_host(rows.sources()).astype(np.int64) << 32 | to_host(rows.indices)
        for rows in (graph.adjacency, lossy.restore().adjacency)
    )
    errors = np.bincount(np.setxor1d(given, kept, assume_unique=True) >> 32, minlength=graph.num_nodes)
    check((errors <= lossy.epsilon * to_host(graph.adjacency.degrees())).all(), "a node has too many errors")


@case
def summary_lossy(bench: Bench) -> None:
    """Size against epsilon, beside the published dropping rule applied to the same summary."""
    lines = {}
    for name, graph in graphs(bench, *STATIC_GRAPHS):
        lossless = gm.summarize(graph, device=bench.device)
        lines[name] = [(0.0, lossless.relative_size)]
        for epsilon in (0.1, 0.2, 0.5):
            lossy = gm.summarize(graph, epsilon=epsilon, device=bench.device)
            _check_errors(lossy, graph)
            published = size_after_dropping(lossless, epsilon) / graph.num_edges
            bench.report(
                graph=name, epsilon=epsilon, relative_size=lossy.relative_size, published_rule=published
            )
            lines[name].append((epsilon, lossy.relative_size))
    shown = dict(list(lines.items())[:: 1 + len(lines) // _MOST_LINES])
    plot_lines(bench, "summary-epsilon", shown, xlabel="epsilon", ylabel="relative size")


@case
def summary_baselines(bench: Bench) -> None:
    """Size against time beside Greedy, Randomized and SAGS, on a small graph."""
    from benchmarks.summary import baselines

    for name, graph in graphs(bench, "polblogs", "communities:5000"):
        if graph.num_nodes > _MOST_DENSE_NODES:
            bench.skip(f"{name}: the baselines take at most {_MOST_DENSE_NODES} nodes")
            continue
        matrix, lines = np.zeros((graph.num_nodes,) * 2, np.int8), {}
        matrix[to_host(graph.adjacency.sources()), to_host(graph.adjacency.indices)] = 1
        for method in ("auto", "sweg"):
            runs = [timed_summary(bench, graph, method=method, iterations=count) for count in _ITERATIONS[2:]]
            lines[f"{method}, 5 to 40 iterations"] = [
                (seconds, summary.relative_size) for seconds, summary in runs
            ]
        for baseline in (baselines.greedy, baselines.randomized, baselines.sags):
            baseline(1 - np.eye(3, dtype=np.int8))  # compiles it
            seconds, size = bench.time(lambda: baseline(matrix), repeats=1, warm_up=False)
            lines[baseline.__name__] = [(seconds, size / graph.num_edges)]
        for method, points in lines.items():
            for seconds, size in points:
                bench.report(graph=name, method=method, seconds=seconds, relative_size=size)
        look = {"title": name, "xlabel": "seconds", "ylabel": "relative size", "xscale": "log"}
        plot_lines(bench, f"summary-baselines-{name.replace(':', '-')}", lines, **look)
