"""A model of how quickly each user's followers react, as users fit it and forecast with it."""

from typing import Any

import numpy as np

from gpu_graphmine.diffusion.cascades import as_cascades
from gpu_graphmine.diffusion.newer.attribution import parent_rows
from gpu_graphmine.diffusion.newer.features import Features, Scaling, as_features, network_features
from gpu_graphmine.diffusion.newer.forecast import Forecast
from gpu_graphmine.diffusion.newer.growth import Subcascades
from gpu_graphmine.diffusion.newer.weibull import Regression, fit_weibull
from gpu_graphmine.engine import Array, Device, Engine, choose_engine, cpu_engine, run_job, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Graph, Labels, NodeValues
from gpu_graphmine.graph.columns import label_column, number_column
from gpu_graphmine.graph.labels import matching_numbers
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.io import as_graph
from gpu_graphmine.io.times import as_times
from gpu_graphmine.primitives.arrays import offsets_from_counts

_PASSES = 8
_MOST_OFFSPRING = 10


class Forecaster:
    """A Weibull distribution for each user, of the delay from their post to a repost. Made by `fit` or `fit_delays`.

    Attributes
    ----------
    scale, shape : NodeValues
        Of each user that has delays or features.
    coefficients : dict
        For each feature, its weights in the log scale and in the log shape.
    """

    def __init__(
        self, users: Labels, numbers: Array, delays: Array, features: Features | None, l1: float, device: str
    ) -> None:
        """`numbers` gives each delay's position in `users`."""
        if not (delays > 0).any() or delays.min() < 0:
            raise InputError(
                "a forecast needs some reposts that come later than their posts, and none before"
            )
        if not l1 >= 0:
            raise InputError(f"l1 must not be negative, not {l1!r}")
        fitted, counts = np.unique(numbers, return_counts=True)
        # A clock's coarseness makes some delays zero, whose logarithm there is not.
        logs = np.log(np.maximum(delays, delays[delays > 0].min() / 2))[cpu_engine().order(numbers)]
        known = features or Features(Labels(users.take(fitted)), [], np.empty((len(fitted), 0)))
        rows = matching_numbers(Labels(users.take(fitted)), known.users)
        if rows.max() < 0:
            raise InputError(
                f"no user with delays, such as {users.take(fitted[:1]).tolist()[0]!r}, has features"
            )
        self._scaling, self._names = Scaling.of(known.values, rows[rows >= 0]), known.names
        typical = np.eye(1, 1 + len(known.names))
        design = np.concatenate([self._scaling.design(known.values), typical])

        def regress(engine: Engine) -> tuple[Regression, str]:
            return fit_weibull(
                engine, offsets_from_counts(cpu_engine(), counts), logs, design[rows], l1
            ), engine.name

        self._regression, self.device = run_job(regress, device, _PASSES * len(delays))
        parameters = design @ self._regression.coefficients
        parameters[rows[rows >= 0]] = self._regression.users[rows >= 0]
        self._parameters = np.concatenate(
            [parameters[:-1], self._regression.users[rows < 0], parameters[-1:]]
        )
        others = users.take(fitted[rows < 0])
        self._users = Labels(np.concatenate([known.users.host, others])) if len(others) else known.users
        self.scale, self.shape = (
            NodeValues(self._users, np.exp(logs), self.device) for logs in self._parameters[:-1].T
        )
        weights = self._regression.coefficients[1:] / self._scaling.spreads[:, None]
        self.coefficients = dict(zip(known.names, map(tuple, weights.tolist()), strict=True))
        self._graph: Graph | None = None
        self._population, self._offspring, self._wanted_device = (
            max(len(users), len(self._users)),
            1.0,
            device,
        )

    @classmethod
    def fit(
        cls,
        cascades: Any,
        graph: Any = None,
        features: Any = None,
        *,
        l1: float = 1.0,
        directed: bool | None = None,
        device: Device = "auto",
    ) -> "Forecaster":
        """Learn from finished cascades.

        Parameters
        ----------
        cascades
            As in `sparsify`, and perhaps with a column `parent`.
        graph
            With an arc from each user to each follower. It gives the features, and the parents that are not named.
        features
            A file or a data frame with the users first and then numbers, instead of those from the graph.
        l1
            The lasso's penalty on each standardized coefficient, in units of log-likelihood.
        """
        seen, g = (
            as_cascades(cascades),
            None if graph is None else as_graph(graph, directed, weight=None, build_device="cpu"),
        )
        parents = parent_rows(seen, g)
        known = as_features(features) if features is not None else g and network_features(g, seen, parents)
        reposts = np.flatnonzero(parents >= 0)
        delays = seen.times[reposts] - seen.times[parents[reposts]]
        model = cls(seen.labels, seen.nodes[parents[reposts]], delays, known or None, l1, device)
        model._graph, model._offspring = (
            g,
            min(len(reposts) / max(int((parents[parents[reposts]] < 0).sum()), 1), _MOST_OFFSPRING),
        )
        return model

    @classmethod
    def fit_delays(
        cls, users: Any, delays: Any, features: Any = None, *, l1: float = 1.0, device: Device = "auto"
    ) -> "Forecaster":
        """Learn from two columns: a user, and how long after that user's post someone reposted it."""
        labels, [numbers] = number_labels(cpu_engine(), [label_column(users, "users")])
        known = None if features is None else as_features(features)
        return cls(labels, numbers, to_host(number_column(delays, "delays", len(numbers))), known, l1, device)

    def predict(self, features: Any) -> tuple[NodeValues, NodeValues]:
        """The scale and the shape of users, seen or not, from their features alone."""
        new = as_features(features)
        if sorted(new.names) != sorted(self._names):
            raise InputError(f"the model's features are {self._names}, not {new.names}")
        design = self._scaling.design(new.values[:, list(map(new.names.index, self._names))])
        scale, shape = (
            NodeValues(new.users, np.exp(logs), "cpu") for logs in (design @ self._regression.coefficients).T
        )
        return scale, shape

    def forecast(
        self,
        cascade: Any,
        now: Any = None,
        threshold: float | None = None,
        *,
        epsilon: float | None = None,
        branching: bool = False,
    ) -> Forecast:
        """The future of one cascade, as watched until `now`, which is by default its last activation.

        With `epsilon`, the sampling model is used, whose sizes are too high by at most that share. With `branching`,
        those who are yet to repost bring followers of their own, as many as in the training cascades.
        """
        seen = as_cascades(cascade)
        if len(seen) != 1:
            raise InputError(f"a forecast is for one cascade, and these are {len(seen):,}")
        until = float(seen.times.max() if now is None else as_times(now, 1)[0])
        if until < seen.times.min():
            raise InputError(f"now is {until:g}, but the cascade begins at {seen.times.min():g}")
        seen = seen if until >= seen.times.max() else seen.only(seen.times <= until)
        log_scales, log_shapes = self._parameters[seen.numbers_in(self._users)[seen.nodes]].T
        parts = Subcascades(
            seen.times, log_scales, np.exp(log_shapes), 1 / max(self._population, len(seen.times), 2)
        )
        engine, offspring = (
            choose_engine(self._wanted_device, len(seen.times)),
            self._offspring if branching else 1.0,
        )
        return Forecast(engine, parts, parent_rows(seen, self._graph), until, threshold, epsilon, offspring)

    def __repr__(self) -> str:
        return f"<Forecaster of {len(self._users):,} users, with {len(self._names)} features>"


def forecast(
    history: Any,
    cascade: Any,
    now: Any = None,
    threshold: float | None = None,
    *,
    epsilon: float | None = None,
    branching: bool = False,
    **fitting: Any,
) -> Forecast:
    """`Forecaster.fit(history, **fitting)`, and then its `forecast`.

    >>> history = [(post, user, post + user * 10) for post in range(5) for user in range(5)]
    >>> round(forecast(history, [(9, 0, 0), (9, 1, 10), (9, 2, 20)], now=25).final_size)
    5
    """
    return Forecaster.fit(history, **fitting).forecast(
        cascade, now, threshold, epsilon=epsilon, branching=branching
    )
