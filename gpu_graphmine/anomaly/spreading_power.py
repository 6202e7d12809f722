"""Core-S: good spreaders are the central nodes of the innermost core."""

from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.engine.intrinsics import BY_LENGTH, F64, I32, I64, LANES, kernel, lane, lane_sum
from gpu_graphmine.graph import Adjacency, Labels, NodeValues
from gpu_graphmine.graph.checks import check_count
from gpu_graphmine.graph.exports import label_text
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.plots import plotted
from gpu_graphmine.structure.cores import core_numbers
from gpu_graphmine.structure.subgraphs import induced_rows
from gpu_graphmine.triangle.jobs import simple_graph

_TOL, _MOST_STEPS, _MOST_DRAWN = 1e-10, 1000, 40
_SHIFT_SHARE = 0.25


class Spreaders(NodeValues):
    """The best first, each with its centrality, of which the highest is 1."""

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the first 40, saved to `path` if given."""
        shown = list(self.items())[:_MOST_DRAWN]
        with plotted(path, height=1.5 + 0.22 * len(shown)) as (figure, [axes]):
            axes.barh(range(len(shown)), [value for _, value in shown])
            axes.set_yticks(range(len(shown)), [label_text(label) for label, _ in shown], parse_math=False)
            axes.set(xlabel="eigenvector centrality in the core")
            axes.invert_yaxis()
        return figure


def spreaders(graph: Any, k: int = 10, *, device: Device = "auto") -> Spreaders:
    """The `k` nodes of highest coreness, and among equals of highest eigenvector centrality in their core.

    Direction, weights and loops are ignored.

    >>> list(spreaders(([1, 1, 1, 2, 3, 4], [2, 3, 4, 3, 4, 5]), 3))
    [1, 3, 2]
    """
    g, k = simple_graph(graph, device), check_count(k, "k")

    def rank(rows: Adjacency) -> Spreaders:
        engine, cores = rows.engine, rows.engine.to_host(core_numbers(rows))
        chosen, scores = [np.empty(0, np.int64)], [np.empty(0)]
        # The innermost core is ranked on its own, and what more is asked for in the core that has enough.
        for level in np.unique(np.sort(cores)[[-1, -min(k, len(cores))]])[::-1] if len(cores) else ():
            nodes = np.flatnonzero(cores >= level)
            centrality = engine.to_host(_centrality(induced_rows(rows, engine.asarray(nodes))))
            order = np.lexsort((-centrality.round(9), -cores[nodes]))[len(chosen[-1]) : k]
            chosen, scores = [*chosen, nodes[order]], [*scores, centrality[order]]
        return Spreaders(Labels(g.labels.take(np.concatenate(chosen))), np.concatenate(scores), engine.name)

    return g.run(rank, device)


def _centrality(rows: Adjacency) -> Array:
    """Power steps with A + sI. A shift that keeps pace with the eigenvalue lets a bipartite core converge too."""
    engine, shift = rows.engine, 1.0
    values, before = engine.xp.ones(rows.num_nodes), engine.xp.empty(rows.num_nodes)
    for _ in range(_MOST_STEPS):
        before, values = values, before
        engine.launch(
            _multiply_shifted,
            rows.schedule,
            rows.indptr,
            rows.indices,
            shift,
            before,
            values,
            work=rows.num_arcs,
        )
        growth = float(values.max())
        values /= growth
        before -= values
        if max(float(before.max()), -float(before.min())) < _TOL:
            break
        shift = max((growth - shift) * _SHIFT_SHARE, 1.0)
    return values


@kernel(lanes=BY_LENGTH)
def _multiply_shifted(node: int, indptr: I64, indices: I32, shift: float, before: F64, after: F64) -> None:
    total = 0.0
    for arc in range(indptr[node] + lane(), indptr[node + 1], LANES):
        total += before[indices[arc]]
    total = lane_sum(total)
    if lane() == 0:
        after[node] = shift * before[node] + total
