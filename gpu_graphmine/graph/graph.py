"""The graph that every algorithm takes."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device, Engine, choose_engine, engine_of, run_job
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import exports
from gpu_graphmine.graph.adjacency import Adjacency, build_adjacency
from gpu_graphmine.graph.columns import is_device_text, label_column, number_column
from gpu_graphmine.graph.labels import BipartiteLabels, Labels
from gpu_graphmine.graph.numbering import number_labels

BUILD_PASSES = 4
"""The size of building a graph and running a job on it, in passes over its rows."""


class Graph:
    """An immutable graph without parallel edges. Build one with `from_edges`, `read_graph` or `as_graph`.

    Attributes
    ----------
    labels : Labels
        The label of each node.
    result_engine : Engine
        The device of `labels`, `adjacency` and all results: the input's, unless another was requested.
    built : Adjacency
        The structure on the device that built it. Large host input is built on the GPU, and stays there until
        something needs it on the host.
    unused_attributes : tuple of str
        Columns or attributes of the input that the graph does not hold.
    """

    __networkx_backend__ = "graphmine"
    weight_name: Any = None
    """The column or attribute that the weights came from, if they had a name."""
    has_unit_weights = False
    """Whether the input gave weights, which are not stored since all are 1."""
    outside_node: str | None = None
    """The label that stands for influence from outside, in a graph from SPINE's files."""

    def __init__(
        self,
        labels: Labels,
        adjacency: Adjacency,
        unused_attributes: tuple[str, ...] = (),
        result_engine: Engine | None = None,
    ) -> None:
        self.labels = labels
        self.built = adjacency
        self.result_engine = result_engine or adjacency.engine
        self.unused_attributes = unused_attributes
        self._copies = {adjacency.engine: adjacency}

    @classmethod
    def from_edges(
        cls,
        src: Any,
        dst: Any,
        weight: Any = None,
        directed: bool = False,
        nodes: Any = None,
        *,
        bipartite: bool | tuple[str, str] = False,
        device: Device = "auto",
        build_device: Device = "auto",
    ) -> "Graph":
        """Build a graph from two columns of labels.

        Repeated rows are one edge whose weights add up, except that undirected rows that list every edge both
        ways with equal weights count each once. `nodes` names further nodes, which may have no edge.

        With `bipartite`, each column has labels of its own and a node is `(side, label)`; the sides are "source"
        and "target" unless two names are given.

        The graph and its results reside where the columns do, or on `device`. For
        host columns with `device="auto"`, `build_device` says where they are labelled and sorted.

        >>> g = Graph.from_edges(["a", "b", "b"], ["b", "a", "c"], nodes=["d"])
        >>> g.num_nodes, g.num_edges
        (4, 2)
        """
        as_labels = functools.partial(label_column, keep_device_text=True)
        src, dst = as_labels(src, "src"), as_labels(dst, "dst")
        if len(src) != len(dst):
            raise InputError(f"src has {len(src)} labels but dst has {len(dst)}")
        input_engine = choose_engine("gpu") if is_device_text(src) else engine_of(src)
        result_engine = choose_engine(device, input_engine=input_engine)
        if weight is not None:
            weight = number_column(weight, "weight", len(src))
        sides = ("source", "target") if bipartite is True else bipartite
        if sides and (nodes is not None or sides[0] == sides[1]):
            raise ValueError("a bipartite graph needs two different side names, and takes no `nodes`")
        listed = as_labels([] if nodes is None else nodes, "nodes")

        def build(engine: Engine) -> Graph:
            labels: Labels
            if sides:
                (first, [tails]), (second, [heads]) = (
                    number_labels(engine, [src]),
                    number_labels(engine, [dst]),
                )
                labels, heads = (
                    BipartiteLabels(sides, first.moved_to(result_engine), second.moved_to(result_engine)),
                    heads + len(first),
                )
            else:
                labels, (_, tails, heads) = number_labels(engine, [listed, src, dst])
                labels = labels.moved_to(result_engine)
            weights = None if weight is None else engine.asarray(weight)
            adjacency = build_adjacency(engine, len(labels), tails, heads, weights, directed=bool(directed))
            return cls(labels, adjacency, result_engine=result_engine)

        if device != "auto" or result_engine.name == "gpu":
            return build(result_engine)
        return run_job(build, build_device, BUILD_PASSES * len(src))

    @property
    def adjacency(self) -> Adjacency:
        """The structure on the device `result_engine`."""
        return self.on(self.result_engine)

    def with_adjacency(self, adjacency: Adjacency) -> "Graph":
        """The same nodes with other edges, which may be on any device."""
        graph = copy.copy(self)
        graph.built, graph._copies = adjacency, {adjacency.engine: adjacency}
        return graph

    @property
    def num_nodes(self) -> int:
        return self.built.num_nodes

    @property
    def num_edges(self) -> int:
        """Edges between different nodes; `num_loops` counts the others."""
        return self.built.num_arcs // (1 if self.directed else 2)

    @property
    def num_loops(self) -> int:
        return len(self.built.loops)

    @property
    def directed(self) -> bool:
        return self.built.directed

    @property
    def weighted(self) -> bool:
        return self.built.weights is not None

    def is_directed(self) -> bool:
        return self.directed

    def is_multigraph(self) -> bool:
        return False

    def nodes(self) -> Array:
        """The labels, in the order that results use."""
        return self.labels.array.copy()

    def edges(self) -> tuple[Array, Array]:
        """Two arrays of labels with each edge once, loops last."""
        src, dst = self.edge_nodes()
        return self.labels.take(src), self.labels.take(dst)

    def edge_nodes(self) -> tuple[Array, Array]:
        """As `edges`, but positions in `nodes()`."""
        rows, sources = self.adjacency, self.adjacency.sources()
        once = self._listed_arcs(sources)
        src, dst = (rows.engine.xp.concatenate([ends[once], rows.loops]) for ends in (sources, rows.indices))
        return src, dst

    def edge_weights(self) -> Array:
        """The weight of each edge, in the order of `edges`; 1 in an unweighted graph."""
        rows = self.adjacency
        if rows.weights is None:
            return rows.engine.xp.ones(self.num_edges + self.num_loops, np.float64)
        return rows.engine.xp.concatenate(
            [rows.weights[self._listed_arcs(rows.sources())], rows.loop_weights]
        )

    def _listed_arcs(self, sources: Array) -> Any:
        return slice(None) if self.directed else sources < self.adjacency.indices

    def to_networkx(self) -> Any:
        return exports.to_networkx(self)

    def to_scipy(self) -> Any:
        """The adjacency matrix as a `csr_array` on the host, in the order of `nodes()`."""
        return exports.to_scipy(self)

    def to_cugraph(self) -> Any:
        return exports.to_cugraph(self)

    def on(self, engine: Engine) -> Adjacency:
        """The structure on one device. A copy is made once and kept."""
        if engine not in self._copies:
            self._copies[engine] = self.built.moved_to(engine)
        return self._copies[engine]

    def run[Result](self, job: Callable[[Adjacency], Result], device: str, *, passes: int = 1) -> Result:
        """Run a job on the device that suits it. `passes` is its size in units of one solve on this graph."""
        size = self.num_edges * passes
        return run_job(lambda engine: job(self.on(engine)), device, size, input_engine=self.built.engine)

    def deliver(self, array: Array) -> Array:
        """Put a result where the user's input lay."""
        return self.result_engine.asarray(array)

    def __repr__(self) -> str:
        kind = ("weighted " if self.weighted else "") + ("directed" if self.directed else "undirected")
        return f"<{kind} Graph: {self.num_nodes:,} nodes, {self.num_edges:,} edges, {self.num_loops:,} loops>"
