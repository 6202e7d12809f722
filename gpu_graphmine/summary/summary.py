"""A graph summary as users hold it: in labels, with queries, export and saving."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Device, cpu_engine, run_job
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Graph, Labels, NodeValues
from gpu_graphmine.graph.checks import check_tol, find_nodes
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.saved import Saved, write_saved
from gpu_graphmine.io.saved_labels import pack_labels, unpack_labels
from gpu_graphmine.rank.checks import check_alpha, read_seeds, warn_if_short
from gpu_graphmine.rank.scores import Scores
from gpu_graphmine.summary import codec, export, plot, queries, ranking
from gpu_graphmine.summary.encoding import Encoding, count_edges
from gpu_graphmine.summary.in_parts import block_file

Direction = Literal["out", "in"]
KIND, _WHOLE_VERSION = "summary", 1


class Neighborhoods(NamedTuple):
    """The neighbours of the i-th node asked for are `labels[offsets[i] : offsets[i + 1]]`."""

    offsets: Array
    labels: Array


class FileSize(NamedTuple):
    total_bytes: int
    label_bytes: int
    bits_per_edge: float
    """The whole file over the edges of the input, loops not counted."""


class Summary:
    """Supernodes, superedges and corrections that stand for a graph. Made by `summarize` or `load`.

    Queries answer for the graph that `restore` gives, which is the input unless `epsilon` is above 0.

    Attributes
    ----------
    num_edges : int
        The edges of the input, loops not counted.
    method, epsilon
        As given to `summarize`.
    device : str
        Where it was computed. Its arrays lie where the input did.
    """

    def __init__(
        self, labels: Labels, encoding: Encoding, num_edges: int, method: str, epsilon: float, device: str
    ) -> None:
        self.labels = labels
        self.encoding = encoding
        self.num_edges = num_edges
        self.method = method
        self.epsilon = epsilon
        self.device = device
        self._copies = {encoding.engine: encoding}

    @property
    def directed(self) -> bool:
        return self.encoding.directed

    @property
    def num_nodes(self) -> int:
        return len(self.labels)

    @property
    def num_loops(self) -> int:
        return len(self.encoding.additions.loops)

    @property
    def num_supernodes(self) -> int:
        return self.encoding.links.num_nodes

    @property
    def num_superedges(self) -> int:
        return count_edges(self.encoding.links) + len(self.encoding.links.loops)

    @property
    def num_additions(self) -> int:
        return count_edges(self.encoding.additions)

    @property
    def num_removals(self) -> int:
        return count_edges(self.encoding.removals)

    @property
    def size(self) -> int:
        """Superedges plus additions plus removals."""
        return self.encoding.size

    @property
    def relative_size(self) -> float:
        """`size` over `num_edges`, or 0 without edges."""
        return self.size / max(self.num_edges, 1)

    def restore(self, *, device: Device = "auto") -> Graph:
        """The graph, with all of its nodes and loops."""
        rows = self._run(queries.restore, device, self.num_edges)
        return Graph(self.labels, rows.moved_to(self.encoding.engine))

    def neighbors(self, label: Hashable, direction: Direction = "out") -> list[Hashable]:
        """A node's neighbours in node order, itself too if it has a loop. KeyError for an unknown node."""
        return list(self.neighbors_of([label], direction).labels.tolist())

    def neighbors_of(
        self, labels: Any, direction: Direction = "out", *, device: Device = "auto"
    ) -> Neighborhoods:
        """The neighbours of many nodes at once, as two arrays."""
        if isinstance(labels, str | bytes):
            raise InputError(f"labels must be a sequence of labels, not {labels!r}; `neighbors` takes one")
        nodes, home = find_nodes(self.labels, labels, "the query"), self.encoding.engine

        def expand(encoding: Encoding) -> Any:
            return queries.neighbor_rows(_facing(encoding, direction), encoding.engine.asarray(nodes), True)

        indptr, indices = self._run(expand, device, len(nodes))
        return Neighborhoods(home.asarray(indptr), self.labels.take(home.asarray(indices)))

    def degree(self, label: Hashable, direction: Direction | None = None) -> int:
        """The edge ends at a node, as NetworkX counts them; with a direction, the length of `neighbors`."""
        nodes = self.encoding.engine.asarray(find_nodes(self.labels, [label], "the query"))
        return int(self._degrees(nodes, direction)[0])

    def degrees(self, direction: Direction | None = None) -> NodeValues:
        """The `degree` of every node."""
        engine = self.encoding.engine
        return NodeValues(
            self.labels, self._degrees(engine.xp.arange(self.num_nodes), direction), engine.name
        )

    def has_edge(self, source: Hashable, target: Hashable) -> bool:
        """False too if either is not a node."""
        return bool(self.has_edges([source], [target])[0])

    def has_edges(self, sources: Any, targets: Any, *, device: Device = "auto") -> Array:
        """`has_edge` for each pair of two columns of labels."""
        ends = self.labels.find(sources), self.labels.find(targets)
        if len(ends[0]) != len(ends[1]):
            raise InputError(f"sources has {len(ends[0])} labels but targets has {len(ends[1])}")
        found = self._run(
            lambda on: queries.has_edges(on, *map(on.engine.asarray, ends)), device, len(ends[0])
        )
        return self.encoding.engine.asarray(found)

    def pagerank(
        self, alpha: float = 0.85, personalization: Any = None, tol: float = 1e-6, *, device: Device = "auto"
    ) -> Scores:
        """What `gpu_graphmine.pagerank` gives for the restored graph, without restoring it."""
        alpha, tol = check_alpha(alpha), check_tol(tol)
        seeds = None if personalization is None else read_seeds(self.labels, personalization)

        def rank(encoding: Encoding) -> Scores:
            scores, bound = ranking.pagerank(encoding, alpha, seeds, tol)
            return Scores(self.labels, self.encoding.engine.asarray(scores), encoding.engine.name, bound)

        result = self._run(rank, device, self.size)
        warn_if_short(result.error_bound, tol)
        return result

    def supernodes(self) -> NodeValues:
        """The supernode of each node. They are numbered from 0 in the order of their first members."""
        return NodeValues(self.labels, self.encoding.supernodes.astype(np.int64), self.device)

    def members(self, supernode: int) -> list[Hashable]:
        if not 0 <= supernode < self.num_supernodes:
            raise InputError(f"there is no supernode {supernode}; there are {self.num_supernodes}, from 0 on")
        starts, members = self.encoding.blocks.members
        return list(self.labels.take(members[int(starts[supernode]) : int(starts[supernode + 1])]).tolist())

    def to_tables(self) -> dict[str, dict[str, Array]]:
        """The columns of the tables "supernodes", "superedges", "additions" and "removals".

        The graph's loops are among the additions. Each table suits `pandas.DataFrame` or `pyarrow.table`.
        """
        return export.tables(self.labels, self.encoding)

    def to_networkx(self) -> export.SummaryGraphs:
        """The graph of supernodes, each with its `members` and `size`, and the two graphs of corrections."""
        return export.networkx_graphs(self.labels, self.encoding.moved_to(cpu_engine()))

    def to_scipy(self) -> export.SummaryGraphs:
        """The same three graphs as `csr_array`s. The corrections are in the node order of `supernodes()`."""
        return export.converted(self.labels, self.encoding, Graph.to_scipy)

    def to_cugraph(self) -> export.SummaryGraphs:
        """The same three graphs for cuGraph. With text labels, a graph of corrections has only their ends."""
        return export.cugraph_graphs(self.labels, self.encoding)

    def plot(self, path: PathLike | None = None, top: int = 20) -> Any:
        """A Matplotlib figure of the `top` largest supernodes and their links, saved to `path` if given."""
        return plot.draw(self.labels, self.encoding.moved_to(cpu_engine()), top, path)

    def save(self, path: PathLike) -> FileSize:
        """Write a compressed file for `gpu_graphmine.load`."""
        labels = pack_labels(self.labels)
        index, streams = codec.pack(self.encoding)
        facts = {
            "directed": self.directed,
            "edges": self.num_edges,
            "method": self.method,
            "epsilon": self.epsilon,
            "streams": index,
        }
        total = write_saved(path, KIND, _WHOLE_VERSION, facts, {"labels": labels, "streams": streams})
        return FileSize(total, len(labels), 8 * total / max(self.num_edges, 1))

    @classmethod
    def from_saved(cls, saved: Saved) -> "Summary":
        saved.require(KIND, block_file.VERSION)
        facts = saved.facts
        with as_invalid_summary(saved):
            labels = unpack_labels(saved.arrays["labels"])
            if saved.version == _WHOLE_VERSION:
                encoding = codec.unpack(facts["streams"], saved.arrays["streams"], facts["directed"])
            else:
                encoding = block_file.BlockFile(saved).encoding()
            if len(labels) != len(encoding.supernodes):
                raise ValueError("its labels do not fit its nodes")
            return cls(labels, encoding, facts["edges"], facts["method"], facts["epsilon"], "cpu")

    def __repr__(self) -> str:
        loss = f"epsilon {self.epsilon:g}" if self.epsilon else "lossless"
        return (
            f"<Summary of {self.num_nodes:,} nodes and {self.num_edges:,} edges: "
            f"{self.num_supernodes:,} supernodes, relative size {self.relative_size:.4f}, {loss}>"
        )

    def _degrees(self, nodes: Array, direction: Direction | None) -> Array:
        sides = ("out", "in") if direction is None else (direction,)
        degrees = sum(_facing(self.encoding, side).degrees[nodes] for side in sides[: 1 + self.directed])
        return degrees + len(sides) * queries.has_loop(self.encoding, nodes)

    def _run[Result](self, job: Callable[[Encoding], Result], device: str, size: int) -> Result:
        def on(engine: Any) -> Result:
            if engine not in self._copies:
                self._copies[engine] = self.encoding.moved_to(engine)
            return job(self._copies[engine])

        return run_job(on, device, size, input_engine=self.encoding.engine)


@contextlib.contextmanager
def as_invalid_summary(saved: Saved) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"{saved.path}: not a valid summary ({error})") from None


def _facing(encoding: Encoding, direction: str) -> Encoding:
    if direction not in ("out", "in"):
        raise InputError(f"direction must be 'out' or 'in', not {direction!r}")
    return encoding.transposed if direction == "in" else encoding
