"""From a graph and its cascades to the few arcs that explain them, as users ask for it."""

import dataclasses
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_graphmine.diffusion.cascades import Cascades, as_cascades
from gpu_graphmine.diffusion.chances import graph_for_spreading
from gpu_graphmine.diffusion.exposures import activations_on, find_exposures
from gpu_graphmine.diffusion.spine import files
from gpu_graphmine.diffusion.spine.evidence import Evidence, gather_evidence, learn
from gpu_graphmine.diffusion.spine.greedy import greedy_order
from gpu_graphmine.diffusion.spine.optimal import optimal_curve
from gpu_graphmine.engine import Array, Device, Engine, cpu_engine, to_host
from gpu_graphmine.engine.hashing import seed_bits
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, Graph, Labels, build_adjacency
from gpu_graphmine.graph.checks import check_choice, check_count, check_tol
from gpu_graphmine.io.files import PathLike, format_of
from gpu_graphmine.io.plots import plotted
from gpu_graphmine.io.writing import write_table
from gpu_graphmine.structure.subgraphs import arcs_among, subgraph

_METHODS = ("greedy", "optimal", "probability", "random")
_LEAST_CHANCE = 1e-300


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sparsified:
    """An influence network. Its graphs have the probabilities as weights, and suit `simulate` and `influence`."""

    k: int
    curve: Array
    """The log-likelihood of the cascades with 0, 1, ... arcs; minus infinity while an activation has no cause."""
    bic: Array
    unexplained: int
    """The activations that no arc of the whole graph could have caused. They are left out."""
    rounds: int
    device: str
    _labels: Labels
    _outside_node: str | None
    _arcs: tuple[Array, Array, Array]
    _arcs_for: Callable[[int], Array]

    @property
    def log_likelihood(self) -> float:
        return float(self.curve[self.k])

    @property
    def num_candidates(self) -> int:
        """The arcs that could have caused an activation. All others have the probability 0."""
        return len(self.curve) - 1

    @property
    def least_k(self) -> int:
        """The fewest arcs with which this method explains every activation."""
        return int(np.isfinite(self.curve).argmax())

    def arcs(self, k: int | None = None) -> dict[str, Array]:
        """The columns source, target and probability of the arcs kept, or of those for another k."""
        tails, heads, chances = self._columns(k)
        return {
            "source": self._labels.take(tails),
            "target": self._labels.take(heads),
            "probability": chances,
        }

    @property
    def graph(self) -> Graph:
        """The arcs kept, without the outside node."""
        return self._graph(self.k)

    @property
    def full(self) -> Graph:
        """All candidates, without the outside node."""
        return self._graph(self.num_candidates)

    def save(self, path: PathLike) -> None:
        """Write the arcs kept: as a table, or as SPINE's .probs or .sn."""
        if format_of(path) not in files.GRAPH_FORMATS:
            return write_table(path, self.arcs())
        files.write_columns(path, list(self.arcs().values())[: 2 + (format_of(path) == ".probs")])

    def save_curve(self, path: PathLike) -> None:
        """Write k, the log-likelihood and BIC from `least_k` on: as a table, or the first two as SPINE's .logL."""
        ks = np.arange(self.least_k, len(self.curve))
        if format_of(path) == ".logl":
            return files.write_columns(path, [ks, self.curve[ks]])
        write_table(path, {"k": ks, "log_likelihood": self.curve[ks], "bic": self.bic[ks]})

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the log-likelihood and BIC against k, saved to `path` if given."""
        with plotted(path, 2) as (figure, panels):
            for axes, values, name in zip(
                panels, (self.curve, self.bic), ("log-likelihood", "BIC"), strict=True
            ):
                axes.plot(np.arange(self.least_k, len(values)), values[self.least_k :])
                axes.axvline(self.k, color="tab:red", linestyle=":")
                axes.set(xlabel="arcs kept", ylabel=name)
        return figure

    def _columns(self, k: int | None) -> list[Array]:
        kept = self._arcs_for(self.k if k is None else min(check_count(k, "k"), self.num_candidates))
        return [column[kept] for column in self._arcs]

    def _graph(self, k: int) -> Graph:
        columns = self._columns(k) if k else [column[:0] for column in self._arcs]
        graph = Graph(self._labels, build_adjacency(cpu_engine(), len(self._labels), *columns, directed=True))
        graph.outside_node = self._outside_node
        return without_outside(graph)

    def __repr__(self) -> str:
        return f"<Sparsified: {self.k:,} of {self.num_candidates:,} arcs, log-likelihood {self.log_likelihood:,.2f}>"


def without_outside(graph: Graph) -> Graph:
    if graph.outside_node is None:
        return graph
    kept = graph.result_engine.xp.arange(graph.num_nodes) != int(graph.labels.find([graph.outside_node])[0])
    return subgraph(graph, kept, arcs_among(graph.adjacency, kept))


def sparsify(
    graph: Any,
    cascades: Any,
    k: int | None = None,
    method: str = "greedy",
    *,
    outside: bool = False,
    ties: bool = True,
    max_delay: float | None = None,
    rounds: int = 50,
    tol: float = 1e-9,
    weight: Any = None,
    observations: int | None = None,
    seed: int = 0,
    directed: bool | None = None,
    device: Device = "auto",
) -> Sparsified:
    """Learn each arc's probability from cascades, and keep the `k` arcs under which those are likeliest.

    Parameters
    ----------
    graph
        An arc from u to v says that u can influence v.
    cascades
        `Cascades`, a path, a data frame, or the columns or rows of cascade, node and time.
    k
        By default, the k of least BIC.
    method
        "greedy"; "optimal", for up to 20 possible causes a node; or the baselines "probability" and "random".
    outside
        Add the node "omega", which can cause any activation. SPINE's own files have it already.
    ties, max_delay
        Whether a node can cause an activation at its own time, and how much later at most.
    rounds, tol
        EM ends after so many rounds, or once the squared change of the probabilities is below `tol`.
    weight
        Take the probabilities from these edge weights instead of learning them.
    observations
        The N of BIC = k ln N - 2 ln L. By default, the activations.

    >>> seen = [(1, "a", 0), (1, "b", 1), (2, "a", 0), (3, "c", 0)]
    >>> sparsify([("a", "b"), ("c", "b")], seen, directed=True).arcs()["probability"].tolist()
    [0.5]
    """
    check_choice(method, "method", _METHODS)
    rounds, tol = check_count(rounds, "rounds"), check_tol(tol)
    delay = math.inf if max_delay is None else check_tol(max_delay, "max_delay")
    k, observations = (
        None if n is None else check_count(n, name) for name, n in (("k", k), ("observations", observations))
    )
    if isinstance(graph, str) or hasattr(graph, "__fspath__"):
        graph = files.read_spine(graph) if format_of(graph) in files.GRAPH_FORMATS else graph
    g, seen = graph_for_spreading(graph, None, weight, directed), as_cascades(cascades)
    if weight is not None and not g.weighted:
        raise InputError("the graph has no weights to take as probabilities")
    if outside and g.labels.find([files.OUTSIDE])[0] >= 0:
        raise InputError(f"the graph has a node {files.OUTSIDE!r} already; leave out outside (--outside)")
    numbers = seen.numbers_in(g.labels)
    if outside:
        g, seen, numbers = _with_outside(g, seen, numbers)
    outside_node = files.OUTSIDE if outside else g.outside_node or seen.outside_node
    (acts, _), timeless = activations_on(seen, numbers), int(g.labels.find([outside_node])[0])
    own_acts = int((seen.nodes != seen.labels.find([outside_node])[0]).sum())

    def fit(rows: Adjacency) -> Sparsified:
        engine, inward = rows.engine, rows.transposed
        allowed = None if inward.weights is None else inward.weights > 0
        evidence, arcs = gather_evidence(
            inward, acts, find_exposures(inward, acts, ties, delay, timeless), allowed
        )
        chances, done = (
            learn(engine, evidence, rounds, tol) if inward.weights is None else (inward.weights[arcs], 0)
        )
        curve, arcs_for = _curve(engine, evidence, engine.xp.maximum(chances, _LEAST_CHANCE), method, seed)
        bic = np.arange(len(curve)) * math.log(observations or max(own_acts, 1)) - 2 * curve
        columns = engine.to_host(evidence.tails), engine.to_host(evidence.heads), engine.to_host(chances)
        kept = int(bic.argmin()) if k is None else min(k, len(chances))
        return Sparsified(
            kept,
            curve,
            bic,
            own_acts - evidence.num_acts,
            done,
            engine.name,
            g.labels,
            outside_node,
            columns,
            arcs_for,
        )

    result = g.run(fit, device, passes=1 + 64 * len(acts.nodes) // max(g.num_edges, 1))
    if result.k < result.least_k:
        warnings.warn(
            f"{result.k:,} arcs are too few to explain the cascades, which takes {result.least_k:,}",
            stacklevel=2,
        )
    return result


def _curve(
    engine: Engine, evidence: Evidence, chances: Array, method: str, seed: int
) -> tuple[Array, Callable[[int], Array]]:
    if method == "optimal":
        return optimal_curve(engine, evidence, chances)
    priorities = chances if method == "probability" else None
    if method == "random":
        priorities = engine.asarray(np.random.default_rng(seed_bits(seed, "arcs")).random(len(chances)))
    order, totals, least = greedy_order(engine, evidence, chances, priorities)
    curve = np.append(0.0, totals)
    curve[:least] = -np.inf
    return curve, lambda k: order[:k]


def _with_outside(g: Graph, seen: Cascades, numbers: Array) -> tuple[Graph, Cascades, Array]:
    """One more node, which acts first in every cascade and has an arc to each node that ever acts."""
    if g.weighted:
        raise InputError("the outside node has no given probabilities; leave out weight or outside")
    outside, count = g.num_nodes, len(seen)
    tails, heads, targets = (
        to_host(g.adjacency.sources()),
        to_host(g.adjacency.indices),
        numbers[numbers >= 0],
    )
    ends = (
        np.concatenate(parts).astype(np.int32)
        for parts in ([tails, np.full(len(targets), outside)], [heads, targets])
    )
    labels, own_labels = (
        Labels(np.append(known.host.astype(object), files.OUTSIDE)) for known in (g.labels, seen.labels)
    )
    added: dict[str, Any] = {
        "cascades": np.arange(count, dtype=np.int32),
        "nodes": np.full(count, len(seen.labels)),
        "times": np.zeros(count),
    }
    added = {name: np.append(getattr(seen, name), more) for name, more in added.items()}
    seen = dataclasses.replace(seen, labels=own_labels, **added)
    return (
        Graph(labels, build_adjacency(cpu_engine(), outside + 1, *ends, directed=True)),
        seen,
        np.append(numbers, outside),
    )
