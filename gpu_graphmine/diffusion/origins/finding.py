"""From a snapshot of an infection to its sources, as users ask for them."""

import dataclasses
import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.diffusion.chances import with_chances
from gpu_graphmine.diffusion.origins.boundary import fit_boundary
from gpu_graphmine.diffusion.origins.netsleuth import exonerate_in_turn
from gpu_graphmine.diffusion.origins.ripples import description_bits
from gpu_graphmine.diffusion.origins.snapshot import Snapshot
from gpu_graphmine.diffusion.spreading import Runs, contagion, run_all, same_start
from gpu_graphmine.engine import Array, Device, check_host_bound, cpu_engine
from gpu_graphmine.engine.hashing import seed_bits
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, Graph, Labels
from gpu_graphmine.graph.checks import check_choice, check_count, check_share, node_set
from gpu_graphmine.io import as_graph
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.plots import plotted

_BETAS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.0)
_USUAL_BETA, _LEAST_BETA = 0.1, 1e-6
_RUNS_PER_BETA, _RUNS_FOR_JACCARD = 8, 100
_MOST_DRAWN = 20_000


class Comparison(NamedTuple):
    """The found sources over the true ones; 1 is ideal."""

    mdl: float
    jaccard: float
    """By the mean Jaccard distance between the snapshot and simulations of its size."""


@dataclasses.dataclass(frozen=True, eq=False)
class Sources:
    sources: list[Hashable]
    bits: float
    """NetSleuth's description length of the snapshot, given these sources."""
    beta: float
    unidentifiable: list[Hashable]
    """Those of `sources` that are mere guesses, since all that they can reach is infected."""
    scores: dict[int, float] = dataclasses.field(repr=False)
    """For each count that was tried, the score of which the lowest won."""
    device: str
    _labels: Labels = dataclasses.field(repr=False)
    _snapshot: Snapshot = dataclasses.field(repr=False)
    _seed: int = dataclasses.field(repr=False)

    def compare(self, true_sources: Any) -> Comparison:
        """The paper's two scores, for a snapshot whose sources are known."""
        snapshot, true = self._snapshot, node_set(self._labels, true_sources, "true_sources")
        places = np.searchsorted(snapshot.nodes[:-1], true)
        if (snapshot.nodes[places] != true).any() or len(
            set(snapshot.components[places])
        ) <= snapshot.components.max():
            raise InputError("true_sources must be infected, and have a node in each infected component")

        def distance(nodes: Array) -> float:
            runs = _simulated(
                snapshot, nodes, self.beta, _RUNS_FOR_JACCARD, self._seed, watched=snapshot.nodes
            )
            shared = (runs.times >= 0).sum(axis=1)
            return float((1 - shared / (runs.sizes + len(snapshot.nodes) - shared)).mean())

        ours, theirs = distance(self._labels.nodes(self.sources)), distance(true)
        true_bits = description_bits(snapshot, true, self.beta, seed_bits(self._seed, "bits"))
        return Comparison(self.bits / true_bits, ours / theirs if theirs else np.inf if ours else 1.0)

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the largest infected component and each count's score, saved to `path` if given."""
        snapshot = self._snapshot
        shown = np.flatnonzero(snapshot.components == np.bincount(snapshot.components).argmax())
        points, nodes = _layout(snapshot.inside, shown), snapshot.nodes[shown]
        is_source, step = np.isin(nodes, self._labels.nodes(self.sources)), 1 + len(shown) // _MOST_DRAWN
        with plotted(path, 2) as (figure, (infection, counts)):
            colours = np.where(snapshot.healthy[shown] > 0, "tab:orange", "tab:gray")
            infection.scatter(*points[::step].T, s=8, c=colours[::step])
            infection.scatter(*points[is_source].T, s=160, c="tab:red", marker="*")
            for label, point in zip(
                self._labels.take(nodes[is_source]).tolist(), points[is_source], strict=True
            ):
                infection.annotate(f" {label}", point, parse_math=False)
            infection.set(title="infected nodes, their boundary and sources", xticks=[], yticks=[])
            counts.plot(list(self.scores), list(self.scores.values()), marker="o")
            counts.set(xlabel="sources", ylabel="score; the lowest wins", xticks=list(self.scores))
        return figure


def sources(
    graph: Any,
    infected: Any,
    beta: float | None = None,
    *,
    method: str = "auto",
    max_sources: int = 6,
    seed: int = 0,
    device: Device = "auto",
) -> Sources:
    """How many sources an SI infection had, and which. Direction and weights are ignored.

    Parameters
    ----------
    beta
        The probability that an edge passes the infection on in one step. By default it is estimated.
    method
        "auto" fits the infection's boundary. "netsleuth" is the published method, whose count is often wrong.
    max_sources
        For each connected group of infected nodes. A warning says if that many were found.

    >>> path = (range(20), range(1, 21))
    >>> sources(path, range(6, 15), beta=1).sources
    [10]
    """
    check_choice(method, "method", ("auto", "netsleuth"))
    most = check_count(max_sources, "max_sources")
    if beta is not None and check_share(beta, "beta") < _LEAST_BETA:
        raise InputError(f"beta must be at least {_LEAST_BETA:g}, not {beta!r}")
    if method != "auto":
        check_host_bound(device, f"method={method!r}")
    g = as_graph(graph, False, weight=None, build_device=device)
    nodes = node_set(g.labels, infected, "infected")

    def find(rows: Adjacency) -> Sources:
        snapshot = Snapshot.of(rows, nodes)

        def bits_of(places: Array, beta: float) -> float:
            return description_bits(snapshot, nodes[places], beta, seed_bits(seed, "bits"))

        def search(beta: float) -> tuple[Array, dict[int, float]]:
            if method == "auto":
                return fit_boundary(snapshot, beta, most, seed)
            return exonerate_in_turn(snapshot, lambda places: bits_of(places, beta), most)

        places, scores = search(beta or _USUAL_BETA)
        used = beta or _estimate_beta(snapshot, nodes[places], seed)
        if beta is None and used != _USUAL_BETA:
            places, scores = search(used)
        places = np.sort(places)
        homes = snapshot.components[places]
        if 1 < most <= np.bincount(homes).max():
            warnings.warn(
                f"there may be more than {most} sources; raise max_sources (--max-sources)", stacklevel=5
            )
        guesses = places[np.bincount(snapshot.components, snapshot.healthy)[homes] == 0]
        if len(guesses := guesses[np.bincount(snapshot.components)[snapshot.components[guesses]] > 1]):
            warnings.warn("a whole component is infected, so its source cannot be identified", stacklevel=5)
        found, guessed = (g.labels.take(nodes[at]).tolist() for at in (places, guesses))
        used_device = rows.engine.name if method == "auto" else "cpu"
        return Sources(
            found, bits_of(places, used), used, guessed, scores, used_device, g.labels, snapshot, seed
        )

    return g.run(find, device, passes=len(nodes) * 64 // g.num_nodes)


def _simulated(snapshot: Snapshot, sources: Array, beta: float, runs: int, seed: int, **options: Any) -> Runs:
    """Infections of the whole graph that stop at the snapshot's size."""
    rows = snapshot.whole
    model = contagion(
        with_chances(rows, beta), 0, None, len(snapshot.nodes), seed_bits(seed, "like the snapshot")
    )
    options = {
        name: rows.engine.asarray(value) if name == "watched" else value for name, value in options.items()
    }
    return run_all(rows.engine, model, same_start(rows.engine, sources), range(runs), **options)[0]


def _estimate_beta(snapshot: Snapshot, sources: Array, seed: int) -> float:
    """A snapshot has no clock, but a faster infection leaves a smoother boundary. Match the boundary's length."""
    observed = np.array([np.log1p(snapshot.healthy.sum()), np.log(len(snapshot.nodes))])
    if not snapshot.healthy.any():
        return _USUAL_BETA

    def mismatch(beta: float) -> tuple[float, float]:
        runs = _simulated(snapshot, sources, beta, _RUNS_PER_BETA, seed, cuts=True)
        simulated = np.log([1 + float(runs.cuts.mean()), float(runs.sizes.mean())])
        return float(abs(simulated - observed).sum()), abs(beta - _USUAL_BETA)

    return min(_BETAS, key=mismatch)


def _layout(rows: Adjacency, nodes: Array) -> Array:
    """Points in the plane, from the principal components of the distances to a few far-flung nodes."""
    from scipy.sparse.csgraph import shortest_path

    matrix = Graph(Labels(np.arange(rows.num_nodes)), rows.moved_to(cpu_engine())).to_scipy()
    distances, pivot = [], nodes[0]
    for _ in range(12):
        distances.append(shortest_path(matrix, unweighted=True, indices=pivot)[nodes])
        pivot = nodes[np.min(distances, axis=0).argmax()]
    centred = np.transpose(distances) - np.mean(distances, axis=1)
    points = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    return points + np.random.default_rng(0).normal(0, 0.15, points.shape)
