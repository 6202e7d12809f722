"""Core-A and Truss-A: a node's coreness mirrors its degree, and a node where it does not is suspect."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.anomaly.subgraph import densest_with_bonus
from gpu_graphmine.engine import Array, Device, Engine, cpu_engine, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, Graph, NodeValues
from gpu_graphmine.graph.checks import check_choice
from gpu_graphmine.graph.exports import label_text
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.plots import plotted
from gpu_graphmine.primitives.arrays import run_starts
from gpu_graphmine.structure.cores import core_numbers
from gpu_graphmine.structure.subgraphs import induced_rows
from gpu_graphmine.structure.trusses import truss_numbers
from gpu_graphmine.triangle.jobs import simple_graph


class DenseSubgraph(NamedTuple):
    nodes: list[Hashable]
    edges: int
    mean_score: float


class Anomalies(NodeValues):
    """Each node's score. `degrees` and `levels`, its coreness or trussness, are arrays in the same order."""

    def __init__(self, graph: Graph, method: str, arrays: list[Array], device: str) -> None:
        super().__init__(graph.labels, arrays[0], device)
        self._graph, self.method, self.degrees, self.levels = graph, method, *arrays[1:]

    @property
    def correlation(self) -> float:
        """Spearman's, between degree and level; 0 if either is the same everywhere."""
        ranks = [_ranks(cpu_engine(), to_host(values)) for values in (self.degrees, self.levels)]
        return float(np.corrcoef(ranks)[0, 1]) if len(self) and all(map(np.ptp, ranks)) else 0.0

    def dense_subgraph(self, weight: float = 1.0) -> DenseSubgraph:
        """At least half the best edges per node plus `weight` times the mean score. 0 gives the densest subgraph."""
        if not 0 <= weight < np.inf:
            raise InputError(f"weight must be a number from 0 on, not {weight!r}")
        rows, scores = self._graph.on(cpu_engine()), to_host(self.array)
        nodes = densest_with_bonus(rows, weight * scores)
        mean = float(scores[nodes].mean()) if len(nodes) else 0.0
        return DenseSubgraph(self._labels.take(nodes).tolist(), induced_rows(rows, nodes).num_arcs // 2, mean)

    def plot(self, path: PathLike | None = None, top: int = 5) -> Any:
        """A Matplotlib figure of degree against level with the `top` nodes named, saved to `path` if given."""
        degrees, levels = to_host(self.degrees), to_host(self.levels)
        points, counts = np.unique((degrees << 32 | levels)[degrees > 0], return_counts=True)
        with plotted(path) as (figure, [axes]):
            dots = axes.scatter(points >> 32, points & 0xFFFFFFFF, c=np.log10(counts), s=10)
            figure.colorbar(dots, label="log10 of the nodes")
            for label, _ in self.top(top):
                node = self._labels.node(label)
                axes.scatter(degrees[node], levels[node], s=70, facecolors="none", edgecolors="tab:red")
                axes.annotate(
                    f"  {label_text(label)}", (degrees[node], levels[node]), color="tab:red", parse_math=False
                )
            scale = "log" if len(points) else "linear"
            axes.set(xscale=scale, yscale=scale, xlabel="degree", ylabel=f"{self.method}ness")
        return figure


def anomalies(graph: Any, method: str = "core", *, device: Device = "auto") -> Anomalies:
    """How far each node's rank by degree is from its rank by coreness, or with "truss" by trussness, on a log scale.

    It is high for the centre of a lonely star, and for a small clique. Direction, weights and loops are ignored.

    >>> star_and_triangle = ([0, 0, 0, 0, 5, 6, 7], [1, 2, 3, 4, 6, 7, 5])
    >>> anomalies(star_and_triangle).top(1)[0][0]
    0
    """
    check_choice(method, "method", ("core", "truss"))
    g = simple_graph(graph, device)

    def score(rows: Adjacency) -> Anomalies:
        engine, xp, degrees = rows.engine, rows.engine.xp, rows.degrees()
        if method == "core":
            levels = core_numbers(rows)
        else:
            highest = xp.zeros(rows.num_nodes, np.int32)
            xp.maximum.at(highest, rows.indices, truss_numbers(rows).astype(np.int32))
            levels = highest.astype(np.int64)
        joint = levels * (int(degrees.max()) + 1 if len(degrees) else 1) + degrees
        scores = xp.abs(xp.log(_ranks(engine, degrees) / _ranks(engine, joint)))
        return Anomalies(g, method, list(map(g.deliver, (scores, degrees, levels))), engine.name)

    return g.run(score, device)


def _ranks(engine: Engine, values: Array) -> Array:
    """1 for the largest. Equal values share the mean of their ranks."""
    xp, order = engine.xp, engine.order(values)
    opens = run_starts(engine, values[order])
    starts, ranks = xp.flatnonzero(opens), xp.empty(len(values))
    ranks[order] = (len(values) - starts - (xp.diff(starts, append=len(values)) - 1) / 2)[
        xp.cumsum(opens) - 1
    ]
    return ranks
