"""What the summary cases share: graphs, the check of a summary, and the look of a plot."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import gpu_graphmine as gm
from benchmarks.harness import Bench, Timing, check
from gpu_graphmine.engine import to_host

STATIC_GRAPHS = (
    "ego-facebook",
    "as-caida",
    "email-enron",
    "ca-astroph",
    "ca-condmat",
    "wiki-vote",
    "cit-hepph",
    "polblogs",
    "dblp-2010",
    "ego-twitter",
    "cnr-2000",
)


def graphs(bench: Bench, *usual: str, directed: bool = False) -> Iterator[tuple[str, gm.Graph]]:
    for name, rows in bench.inputs(*usual):
        yield name, gm.Graph.from_edges(*rows, directed=directed, device=bench.device)


def check_lossless(summary: gm.Summary, graph: gm.Graph) -> None:
    back = summary.restore()
    pairs = zip([*back.edges(), back.nodes()], [*graph.edges(), graph.nodes()], strict=True)
    check(all(np.array_equal(to_host(a), to_host(b)) for a, b in pairs), "the summary restores another graph")


def timed_summary(bench: Bench, graph: gm.Graph, **options: Any) -> Timing:
    timing = bench.time(lambda: gm.summarize(graph, device=bench.device, **options))
    check_lossless(timing.result, graph)
    return timing


def plot_lines(
    bench: Bench, name: str, lines: Mapping[str, Sequence[tuple[float, float]]], **look: Any
) -> None:
    """Save one labelled line of (x, y) points for each entry. `look` sets properties of the axes."""
    if not (bench.plots and lines):
        return
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 3.8))
    axes = figure.add_subplot(**look)
    for label, points in lines.items():
        axes.plot(*zip(*points, strict=True), marker="o", label=label)
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
    bench.save_plot(figure, name)
