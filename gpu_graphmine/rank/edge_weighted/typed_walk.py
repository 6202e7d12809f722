"""The walk on a graph whose arcs have types, for any weights of the types.

In the linear form a step takes type s with probability w[s], and then one of the node's arcs of that type. In the
scaled form it takes an arc in proportion to the weight of its type. A walk with no such arc to take restarts.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine
from gpu_graphmine.primitives.arrays import offsets_from_counts, run_starts
from gpu_graphmine.rank.checks import Seeds
from gpu_graphmine.rank.iterate import build_system
from gpu_graphmine.rank.solver import solve
from gpu_graphmine.rank.sweeps import Nodes
from gpu_graphmine.rank.tile_layout import Layout, build_layout


@dataclass(frozen=True)
class TypedArcs:
    """Host rows of in-arcs. Two nodes may be joined once by each type."""

    indptr: Array
    sources: Array
    types: Array
    weights: Array

    @classmethod
    def merge(cls, nodes: int, src: Array, dst: Array, types: Array, weight: Array | None) -> "TypedArcs":
        """Repeated rows are one arc, whose weights add up if they have any."""
        engine = cpu_engine()
        order = engine.order(src.astype(np.int64) * (int(types.max()) + 1) + types)
        order = order[engine.order(dst[order])]
        src, dst, types = src[order], dst[order], types[order]
        firsts = np.flatnonzero(run_starts(engine, src) | run_starts(engine, dst) | run_starts(engine, types))
        weights = np.ones(len(firsts)) if weight is None else np.add.reduceat(weight[order], firsts)
        firsts, weights = firsts[weights > 0], weights[weights > 0]
        indptr = offsets_from_counts(engine, np.bincount(dst[firsts], minlength=nodes))
        return cls(indptr, src[firsts], types[firsts], weights)


@dataclass
class TypedWalk:
    arcs: TypedArcs
    num_types: int
    is_linear: bool
    alpha: float
    seeds: Seeds | None
    _layouts: dict[Engine, tuple[Layout, Array]] = field(default_factory=dict)

    @property
    def num_nodes(self) -> int:
        return len(self.arcs.indptr) - 1

    @cached_property
    def teleport(self) -> Array:
        return (
            np.full(self.num_nodes, 1 / self.num_nodes)
            if self.seeds is None
            else self.seeds.dense(self.num_nodes)
        )

    @cached_property
    def shares(self) -> Array:
        """What the weight of an arc's type is multiplied by."""
        arcs = self.arcs
        if not self.is_linear:
            return arcs.weights
        groups = arcs.sources.astype(np.int64) * self.num_types + arcs.types
        if self.num_nodes * self.num_types > 4 * len(groups):
            groups = np.unique(groups, return_inverse=True)[1]
        return arcs.weights / np.bincount(groups, arcs.weights)[groups]

    @cached_property
    def outflows(self) -> Any:
        """A sparse table of the shares that leave each node by each type."""
        from scipy.sparse import csr_array

        return csr_array(
            (self.shares, (self.arcs.sources, self.arcs.types)), (self.num_nodes, self.num_types)
        )

    def matrix(self, probabilities: Array) -> Any:
        """The sparse matrix that has a number for each arc, in the row of its target."""
        from scipy.sparse import csr_array

        return csr_array(
            (probabilities, self.arcs.sources, self.arcs.indptr), (self.num_nodes, self.num_nodes)
        )

    def _spread_and_leak(self, weights: Array) -> tuple[Array, Array]:
        """What each node's arcs are divided by, and the share of its score that a step loses."""
        outflow = self.outflows @ weights
        if self.is_linear:
            return np.ones(self.num_nodes), 1 - self.alpha * np.minimum(outflow, 1)
        return np.where(outflow > 0, outflow, 1.0), np.where(outflow > 0, 1 - self.alpha, 1.0)

    def error_bound(self, weights: Array, scores: Array) -> float:
        """For scores that sum to 1: how far one step moves them, over the least that it would gain."""
        spread, leak = self._spread_and_leak(weights)
        stepped = self.alpha * (self.matrix(weights[self.arcs.types] * self.shares) @ (scores / spread))
        return float(np.abs(stepped + (leak @ scores) * self.teleport - scores).sum()) / (1 - self.alpha)

    def solve(self, engine: Engine, weights: Array, tol: float) -> tuple[Array, float]:
        """The host scores for weights that sum to 1, and their error bound."""
        layout, codes = self._layout_on(engine)
        spread, leak = map(engine.asarray, self._spread_and_leak(weights))
        probabilities = engine.asarray(np.concatenate([[0.0], weights])).take(codes)
        probabilities *= layout.arcs.weights
        nodes = Nodes(1 / spread, spread, leak, engine.xp.ones(self.num_nodes, np.float32))
        system = build_system(
            layout._replace(arcs=layout.arcs._replace(weights=probabilities)), self.alpha, nodes, False
        )
        scores, bounds = solve(system, [self.seeds], tol)
        return engine.to_host(scores[0]), float(bounds[0])

    def _layout_on(self, engine: Engine) -> tuple[Layout, Array]:
        """With a code for each entry: 0 for padding, and otherwise 1 + its type."""
        if engine not in self._layouts:
            rows = engine.asarray(self.arcs.indptr), engine.asarray(self.arcs.sources)
            codes = build_layout(engine, *rows, engine.asarray(self.arcs.types + 1.0)).arcs.weights.astype(
                np.int64
            )
            self._layouts[engine] = build_layout(engine, *rows, engine.asarray(self.shares)), codes
        return self._layouts[engine]
