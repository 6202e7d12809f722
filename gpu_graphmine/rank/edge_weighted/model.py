"""The fitted model, and what users ask of it."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from gpu_graphmine.engine import Array, Device, Engine, run_job, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Labels, NodeValues
from gpu_graphmine.graph.checks import check_count, check_tol, find_nodes, is_one_label
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.frames import FrameTable
from gpu_graphmine.io.saved import Saved
from gpu_graphmine.rank import checks
from gpu_graphmine.rank.edge_weighted.equations import Solution
from gpu_graphmine.rank.edge_weighted.fitting import fit_basis
from gpu_graphmine.rank.edge_weighted.inputs import read_pairs, read_typed_arcs
from gpu_graphmine.rank.edge_weighted.learning import LearnedWeights, PairLoss, minimize_in
from gpu_graphmine.rank.edge_weighted.storage import Parts, read_parts, write_parts
from gpu_graphmine.rank.edge_weighted.typed_walk import TypedWalk
from gpu_graphmine.rank.edge_weighted.weights import WeightRange, read_type_weights

_USUAL_TOL = {"linear": 1e-3, "scaled": 5e-3}
_TYPICAL_SOLVES = 100


class Answer(NodeValues):
    """Scores for some weights. `is_reduced` is False if they come from a full solve."""

    def __init__(self, labels: Labels, array: Array, device: str, bound: float | Callable[[], float]) -> None:
        super().__init__(labels, array, device)
        self.is_reduced, self._bound = callable(bound), bound

    @cached_property
    def error_bound(self) -> float:
        """At least the L1 error over all nodes. For a reduced answer, reading it takes one pass over the graph."""
        return self._bound() if callable(self._bound) else self._bound


class EdgeWeightedPPR:
    """Personalized PageRank for any weights of the edge types, from a small model fitted to one graph.

    >>> model = EdgeWeightedPPR.fit([1, 1, 2, 3], [2, 3, 1, 1], ["likes", "buys", "likes", "buys"])
    >>> list(model.query({"likes": 1, "buys": 4}, top=3))
    [1, 3, 2]

    Attributes
    ----------
    edge_types : list
    accuracy : Accuracy
        How the model did on weights that it had not seen.
    rank : int
        The number of basis vectors.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self.labels, self.type_labels = parts.labels, parts.type_labels
        self.edge_types = parts.type_labels.host.tolist()
        self._places = {edge_type: place for place, edge_type in enumerate(self.edge_types)}
        self._walk, (self._basis, self._equations, self.accuracy) = parts.walk, parts.fit
        self.form, self.method = "linear" if parts.walk.is_linear else "scaled", parts.method
        self.alpha, self.rank, self.device = parts.walk.alpha, len(self._basis.sums), parts.device
        self.num_nodes, self.num_arcs = parts.walk.num_nodes, len(parts.walk.arcs.sources)

    @classmethod
    def fit(
        cls,
        src: Any,
        dst: Any,
        edge_type: Any,
        form: Literal["linear", "scaled"] = "linear",
        *,
        personalization: Any = None,
        alpha: float = 0.85,
        weight: Any = None,
        directed: bool = True,
        tol: float | None = None,
        ranges: Mapping[Hashable, tuple[float, float]] | None = None,
        method: Literal["auto", "galerkin", "deim"] = "auto",
        max_rank: int = 200,
        seed: int = 0,
        device: Device = "auto",
    ) -> "EdgeWeightedPPR":
        """Fit a model to three columns with a row for each arc.

        Parameters
        ----------
        form
            "linear": a step picks a type by its weight, then an arc of that type. "scaled": a step picks an arc
            in proportion to the weight of its type, as `pagerank` would.
        personalization
            As in `pagerank`. A model serves this one only.
        weight
            A column of weights that the arcs have apart from their type's.
        directed
            If False, each row is also an arc the other way.
        tol
            The L1 error that nine in ten unseen weights must stay within: by default 1e-3 for the linear form
            and 5e-3 for the scaled. If `max_rank` vectors are not enough, a warning says so.
        ranges
            The `(lowest, highest)` weight of each type; by default (0, 1), and (0.01, 1) for the scaled form.
            Only ratios matter. Narrower ranges give a smaller model.
        method
            "galerkin", for the linear form only and its default, or "deim".
        """
        if form not in _USUAL_TOL:
            raise InputError(f"form must be 'linear' or 'scaled', not {form!r}")
        methods = ("galerkin", "deim") if form == "linear" else ("deim",)
        if method not in ("auto", *methods):
            raise InputError(f"the {form} form's method is {' or '.join(map(repr, methods))}, not {method!r}")
        chosen = methods[0] if method == "auto" else method
        alpha, max_rank = checks.check_alpha(alpha), check_count(max_rank, "max_rank")
        goal = check_tol(_USUAL_TOL[form] if tol is None else tol)
        labels, type_labels, arcs = read_typed_arcs(src, dst, edge_type, weight, directed)
        seeds = None if personalization is None else checks.read_seeds(labels, personalization)
        walk = TypedWalk(arcs, len(type_labels), form == "linear", alpha, seeds)
        places = {label: place for place, label in enumerate(type_labels.host.tolist())}
        weight_range = WeightRange.of(places, ranges, walk.is_linear)

        def fit_on(engine: Engine) -> Parts:
            fit = fit_basis(engine, walk, weight_range, chosen, goal, max_rank, seed)
            return Parts(labels, type_labels, walk, weight_range, chosen, fit, engine.name)

        model = cls(run_job(fit_on, device, len(arcs.sources) * _TYPICAL_SOLVES))
        if not model.accuracy.met:
            warnings.warn(
                f"tol={goal:g} was not reached: with {model.rank} basis vectors, one unseen weight in ten has an "
                f"error of {model.accuracy.nine_in_ten:.2g} or more; raise max_rank or tol, or narrow the ranges",
                stacklevel=2,
            )
        return model

    @property
    def ranges(self) -> dict[Hashable, tuple[float, float]]:
        ends = zip(
            self._parts.weight_range.lowest.tolist(), self._parts.weight_range.highest.tolist(), strict=True
        )
        return dict(zip(self.edge_types, ends, strict=True))

    def query(
        self, weights: Any, top: int | None = None, *, nodes: Any = None, device: Device = "auto"
    ) -> Answer:
        """The scores of all nodes, of the `top` highest, of some `nodes`, or of the highest among those.

        `weights` maps edge types to numbers, and a missing type counts 0. Weights outside the fitted ranges are
        answered by a full solve on `device`: slowly, but rightly.
        """
        return self._answers([read_type_weights(self._places, weights)], top, nodes, device)[0]

    def query_many(
        self,
        many_weights: Iterable[Any],
        top: int | None = None,
        *,
        nodes: Any = None,
        device: Device = "auto",
    ) -> list[Answer]:
        """`query` for each of several mappings, or for each row of an array whose columns are `edge_types`.

        A data frame has a query in each row, and names the types in its header.
        """
        if hasattr(many_weights, "columns"):
            table = FrameTable(many_weights)
            names = {str(edge_type): edge_type for edge_type in self.edge_types}
            types = [names.get(name, name) for name in table.names or []]
            columns = map(to_host, table.read([(position, "number") for position in range(table.width)]))
            many_weights = [dict(zip(types, row, strict=True)) for row in zip(*columns, strict=True)]
        checked = [
            read_type_weights(self._places, given, f"weights[{at}]") for at, given in enumerate(many_weights)
        ]
        return self._answers(checked, top, nodes, device)

    def solve(self, weights: Any, tol: float = 1e-6, *, device: Device = "auto") -> Answer:
        """The scores of all nodes from the whole graph, to an L1 error of `tol`."""
        answer = self._solve(read_type_weights(self._places, weights), check_tol(tol), None, None, device)
        checks.warn_if_short(answer.error_bound, tol)
        return answer

    def learn(
        self, pairs: Any, start: Any = None, *, margin: float = 1e-3, regularization: float = 1e-6
    ) -> LearnedWeights:
        """The weights, within the fitted ranges, that best put each pair of `(higher, lower)` labels in order.

        A pair is in order enough once `(higher - lower) / (higher + lower)` reaches `margin`. `regularization`
        weighs the squared distance from `start`, by default equal weights, against the mean squared shortfall.
        """
        loss, first = self.pair_loss(pairs, start, margin, regularization)
        weights, steps = minimize_in(self._parts.weight_range, loss, first)
        learned = LearnedWeights(zip(self.edge_types, weights.tolist(), strict=True))
        learned.in_order_before, learned.in_order = (
            float(np.mean(loss.leads(w) > 0)) for w in (first, weights)
        )
        learned.steps = steps
        return learned

    def pair_loss(
        self, pairs: Any, start: Any = None, margin: float = 1e-3, regularization: float = 1e-6
    ) -> tuple[PairLoss, Array]:
        """What `learn` minimizes, as a function from an array of weights to a loss and gradient, and its start."""
        for name, value in {"margin": margin, "regularization": regularization}.items():
            if not 0 <= value < np.inf:
                raise InputError(f"{name} must be a number that is not negative, not {value!r}")
        weight_range = self._parts.weight_range
        first = read_type_weights(self._places, weight_range.highest if start is None else start, "start")
        if first not in weight_range:
            raise InputError(f"start={start!r} is outside the fitted ranges, {self.ranges}")
        return PairLoss(
            self._basis, self._equations, read_pairs(self.labels, pairs), first, margin, regularization
        ), first

    def save(self, path: PathLike) -> None:
        """Write the model and its graph, for `gpu_graphmine.load`."""
        write_parts(path, self._parts)

    @classmethod
    def from_saved(cls, saved: Saved) -> "EdgeWeightedPPR":
        return cls(read_parts(saved))

    def __repr__(self) -> str:
        sizes = f"{self.num_nodes:,} nodes, {len(self.edge_types):,} edge types, rank {self.rank}"
        return f"<{self.form} EdgeWeightedPPR: {sizes}, median error {self.accuracy.median:.1e}>"

    def _answers(self, all_weights: list[Array], top: int | None, nodes: Any, device: str) -> list[Answer]:
        top = None if top is None else check_count(top, "top")
        if nodes is not None:
            nodes = find_nodes(self.labels, [nodes] if is_one_label(self.labels, nodes) else nodes, "nodes")
            nodes = nodes[np.sort(np.unique(nodes, return_index=True)[1])]
        reduced = [self._coefficients(weights) for weights in all_weights]
        usable = [coefficients for coefficients in reduced if coefficients is not None]
        wants_rows = usable and (top is None or nodes is not None)
        rows = iter(self._basis.scores(np.array(usable), nodes) if wants_rows else ())
        answers = []
        for weights, coefficients in zip(all_weights, reduced, strict=True):
            if coefficients is None:
                answers.append(self._solve(weights, min(self.accuracy.tol, 1e-6), top, nodes, device))
                continue
            if top is not None and nodes is None:
                best, scores = self._basis.highest(coefficients, top)
                labels = Labels(self.labels.take(best))
            else:
                labels, scores = self._narrowed(next(rows), top, nodes)
            answers.append(Answer(labels, scores, "cpu", partial(self._error_bound, weights, coefficients)))
        return answers

    def _coefficients(self, weights: Array) -> Array | None:
        """Of scores that sum to 1, or None where the model cannot be trusted."""
        if weights not in self._parts.weight_range:
            return None
        coefficients = Solution(self._equations, weights).coefficients
        total = coefficients @ self._basis.sums
        return coefficients / total if 0 < total < np.inf else None

    def _narrowed(self, scores: Array, top: int | None, nodes: Array | None) -> tuple[Labels, Array]:
        """`scores` are those of `nodes`, if given."""
        if top is not None:
            numbers = np.arange(len(scores)) if nodes is None else nodes
            best = np.lexsort((numbers, -scores))[:top]
            nodes, scores = numbers[best], scores[best]
        return self.labels if nodes is None else Labels(self.labels.take(nodes)), scores

    def _solve(self, weights: Array, tol: float, top: int | None, nodes: Array | None, device: str) -> Answer:
        def solve_on(engine: Engine) -> Answer:
            scores, bound = self._walk.solve(engine, weights, tol)
            return Answer(
                *self._narrowed(scores if nodes is None else scores[nodes], top, nodes), engine.name, bound
            )

        return run_job(solve_on, device, self.num_arcs)

    def _error_bound(self, weights: Array, coefficients: Array) -> float:
        scores = self._basis.scores(coefficients)
        total = float(scores.sum())  # above 1 by the negative scores that were dropped
        return self._walk.error_bound(weights, scores / total) + abs(total - 1)
