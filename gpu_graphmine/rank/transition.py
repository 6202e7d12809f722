"""The random walk on a graph, in the forms that the solvers need. Each form is built once and kept."""

import weakref
from functools import cached_property

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.intrinsics import F32, I32, I64, f32, i64, kernel
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, Labels
from gpu_graphmine.rank.iterate import System, build_system
from gpu_graphmine.rank.sweeps import Nodes
from gpu_graphmine.rank.tile_layout import Layout, build_layout

_walks: "weakref.WeakKeyDictionary[Adjacency, Walk]" = weakref.WeakKeyDictionary()


def walk_on(rows: Adjacency, labels: Labels) -> "Walk":
    if rows not in _walks:
        if rows.weights is not None:
            _check_weights(rows, labels)
        _walks[rows] = Walk(rows)
    return _walks[rows]


class Walk:
    """A step from `node` takes an arc with probability `probabilities[arc] / out_weight[node]`.

    In an unweighted graph `probabilities` is empty and stands for ones, so that a sweep reads no number per arc.
    In a weighted one `out_weight` is all ones. `loop_probabilities` has an entry for each of `rows.loops`.
    """

    def __init__(self, rows: Adjacency) -> None:
        xp = rows.engine.xp
        self.rows: Adjacency = weakref.proxy(rows)  # or the cache would keep its own key alive
        self._system: System | None = None
        if rows.weights is not None and rows.loop_weights is not None:
            sources = rows.sources()
            self._totals = xp.zeros(rows.num_nodes)
            if rows.num_arcs:
                self._totals += xp.bincount(sources, rows.weights, rows.num_nodes)
            self._totals[rows.loops] += rows.loop_weights
            if not xp.isfinite(self._totals).all():
                raise InputError(
                    "the weights at one node add up to more than a float can hold; scale them down"
                )
            self.is_sink = self._totals == 0
            self._totals[self.is_sink] = 1
            self.out_weight = xp.ones(rows.num_nodes)
            self.probabilities = rows.weights / self._totals[sources]
            self.loop_probabilities = rows.loop_weights / self._totals[rows.loops]
        else:
            self.out_weight = rows.degrees().astype(np.float64)
            self.out_weight[rows.loops] += 1
            self.is_sink = self.out_weight == 0
            xp.maximum(self.out_weight, 1, out=self.out_weight)
            self.probabilities = xp.empty(0)
            self.loop_probabilities = 1 / self.out_weight[rows.loops]

    def gain(self, alpha: float) -> Array:
        """What a node sends along an arc of probability 1 per unit that it receives, its loop divided out."""
        gain = 1 / self.out_weight
        gain[self.rows.loops] /= 1 - alpha * self.loop_probabilities
        return gain

    def system(self, alpha: float) -> System:
        system = self._system
        if system is None or system.alpha != alpha:
            restart_fractions = self.rows.engine.xp.where(self.is_sink, 1.0, 1 - alpha)
            nodes = Nodes(self.gain(alpha), self.out_weight, restart_fractions, self._reciprocity)
            system = self._system = build_system(self._layout, alpha, nodes, not self.rows.directed)
        return system

    @cached_property
    def _layout(self) -> Layout:
        inward = self.rows.transposed
        probabilities = None if inward.weights is None else inward.weights / self._totals[inward.indices]
        return build_layout(self.rows.engine, inward.indptr, inward.indices, probabilities)

    @cached_property
    def _reciprocity(self) -> Array:
        rows, engine = self.rows, self.rows.engine
        fractions = engine.xp.full(rows.num_nodes, not rows.directed, np.float32)
        if rows.directed and engine.runs_in_order:
            arrays = (rows.indptr, rows.indices, rows.transposed.indptr, rows.transposed.indices)
            engine.launch(measure_reciprocity, rows.num_nodes, *arrays, fractions, work=2 * rows.num_arcs)
        return fractions


@kernel
def measure_reciprocity(
    node: int, indptr: I64, targets: I32, back_indptr: I64, sources: I32, fractions: F32
) -> None:
    """The fraction of a node's arcs that have a reverse arc."""
    out, back = indptr[node], back_indptr[node]
    mutual = 0
    while out < indptr[node + 1] and back < back_indptr[node + 1]:
        target, source = targets[out], sources[back]
        mutual += i64(target == source)
        out += i64(target <= source)
        back += i64(source <= target)
    fractions[node] = f32(mutual / max(indptr[node + 1] - indptr[node], 1))


def _check_weights(rows: Adjacency, labels: Labels) -> None:
    assert rows.weights is not None and rows.loop_weights is not None
    for weights in (rows.weights, rows.loop_weights):
        if len(weights) and weights.min() < 0:
            at = int(weights.argmin())
            ends = (rows.sources(), rows.indices) if weights is rows.weights else (rows.loops, rows.loops)
            source, target = labels.take(np.array([int(end[at]) for end in ends])).tolist()
            raise InputError(
                f"the edge from {source!r} to {target!r} has the weight {float(weights[at])}; "
                "PageRank needs weights that are not negative"
            )
    if len(rows.weights) + len(rows.loop_weights) and not (rows.weights.any() or rows.loop_weights.any()):
        raise InputError("every edge has the weight 0; at least one weight must be positive")
