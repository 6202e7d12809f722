"""Core-D: the degeneracy from one pass, since in real graphs it grows like the cube root of the triangles."""

import math
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Device, check_host_bound, cpu_engine, to_host
from gpu_graphmine.engine.hashing import mix, seed_bits, unit_float
from gpu_graphmine.engine.intrinsics import U64, Bits, Bools, kernel
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Graph
from gpu_graphmine.graph.checks import check_share
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.label_codes import codes_of
from gpu_graphmine.io.plots import plotted
from gpu_graphmine.parts.edges import EdgeSource
from gpu_graphmine.primitives.arrays import distinct
from gpu_graphmine.triangle import triangles
from gpu_graphmine.triangle.jobs import simple_graph

# The paper's regressions: the weights of log10 of the nodes, edges and triangles, and a constant.
_MODELS = {
    "overall": (0.18139, -0.4948, 0.59436, 0.030208),
    "triangle": (0, 0, 0.31542, -0.1994),
    "basic": (-0.34693, 0.61782, 0, -0.032516),
}


class Degeneracy(NamedTuple):
    """These are regressions without a guarantee. `edges` and `triangles` are scaled up from the sample."""

    estimate: float
    """By the overall model, or by the basic one if the sample has no triangle."""
    by_model: dict[str, float]
    nodes: int
    edges: float
    triangles: float
    device: str

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the models' estimates, saved to `path` if given."""
        with plotted(path, height=2.5) as (figure, [axes]):
            axes.barh(list(self.by_model), list(self.by_model.values()))
            axes.set(xlabel="estimated degeneracy")
        return figure


def estimate_degeneracy(
    graph: Any, rate: float = 0.1, *, seed: int = 0, device: Device = "auto", **reading: Any
) -> Degeneracy:
    """Estimate the highest core number. Of a file, only the nodes and the share `rate` of the edges are held.

    `reading` is `source`, `target` and `header`, as in `read_graph`.

    >>> estimate_degeneracy(([1, 2, 3], [2, 3, 1]), rate=1).triangles
    1.0
    """
    if not check_share(rate, "rate"):
        raise InputError("rate must be above 0")
    batches: Iterable[Iterable[Array]]
    if isinstance(graph, str | os.PathLike):
        reader = EdgeSource(os.fspath(graph), False, **reading).open(0, 1)
        if len(reader.spaces) > 1:
            raise InputError(f"{graph}: declares a bipartite graph, for which these models were not fitted")
        batches = (map(codes_of, run.columns) for run in reader.runs)
    else:
        g = simple_graph(graph, "cpu")
        ends = g.edges() if g.labels.are_integers else g.edge_nodes()
        batches = [(to_host(column).astype(np.int64).view(np.uint64) for column in ends)]
    engine, seen, sample = cpu_engine(), [np.empty(0, np.uint64)], [np.empty((2, 0), np.uint64)]
    for src, dst in batches:
        kept = np.empty(len(src), np.bool_)
        engine.launch(_draw, len(src), src, dst, seed_bits(seed, "edges"), rate, kept)
        sample.append(np.stack([src[kept], dst[kept]]))
        seen.append(distinct(engine, np.concatenate([src, dst])))
        if sum(map(len, seen)) > 2 * len(seen[0]):
            seen = [distinct(engine, np.concatenate(seen))]
    check_host_bound(device, "estimate_degeneracy")
    sampled = Graph.from_edges(*np.concatenate(sample, axis=1).view(np.int64), build_device=device)
    found = triangles(sampled, device=device)
    counts = (
        len(distinct(engine, np.concatenate(seen))),
        sampled.num_edges / rate,
        int(found.array.sum()) // 3 / rate**3,
    )
    by_model = {
        name: 10 ** weights[3]
        * math.prod(count**weight for count, weight in zip(counts, weights, strict=False))
        for name, weights in _MODELS.items()
        if counts[2 if weights[2] else 1]
    }
    return Degeneracy(next(iter(by_model.values()), 0.0), by_model, *counts, "cpu")


@kernel
def _draw(row: int, src: U64, dst: U64, seed: Bits, rate: float, kept: Bools) -> None:
    """By the edge, so that its repeats and its reverse share one fate."""
    kept[row] = unit_float(mix((mix(src[row]) + mix(dst[row])) ^ seed)) < rate
