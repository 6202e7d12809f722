"""Equilibria of the game, their inefficiency and the best fee, as users ask for them."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from gpu_graphmine.behavior.game.dynamics import NO_FEE, is_settled, play
from gpu_graphmine.behavior.game.optimum import fewest_owners
from gpu_graphmine.behavior.game.reach import within
from gpu_graphmine.engine import Array, Device, cpu_engine
from gpu_graphmine.engine.hashing import seed_bits
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.graph.checks import check_count, check_share, find_nodes
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.plots import plotted
from gpu_graphmine.triangle.jobs import simple_graph

_USUAL_XI = (1, 2, 3, 4, 5, 7, 10, 15, 20)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sharing:
    """xi is the number of renters that makes owning worth its price. None stands for borrowing without a fee."""

    runs: dict[int | None, Array]
    """For each xi, the owners in the equilibrium of each run."""
    optimal_owners: list[Hashable]
    """The fewest found that serve everyone."""
    lower_bound: int
    device: str
    _replay: Callable[[int | None, int], dict[Hashable, Hashable]]

    @property
    def owners(self) -> dict[int | None, float]:
        """For each xi, the mean over the runs."""
        return {xi: float(counts.mean()) for xi, counts in self.runs.items()}

    @property
    def optimum(self) -> int:
        return len(self.optimal_owners)

    @property
    def is_optimal(self) -> bool:
        """Whether `optimum` is proven. Otherwise the true one lies between `lower_bound` and it."""
        return self.optimum == self.lower_bound

    @property
    def inefficiency(self) -> dict[int | None, float]:
        return {xi: mean / self.optimum for xi, mean in self.owners.items()}

    @property
    def best_xi(self) -> int | None:
        return min(self.owners, key=self.owners.__getitem__)

    @property
    def best_owners(self) -> float:
        return self.owners[self.best_xi]

    @property
    def best_fee(self) -> tuple[float, float]:
        """As shares of the price: any fee strictly between these gives `best_xi`."""
        return fees_of(self.best_xi)

    def equilibrium(self, xi: int | None, run: int = 0) -> dict[Hashable, Hashable]:
        """Whom each node rents from in one run. An owner names itself."""
        if xi not in self.runs or not 0 <= run < len(self.runs[xi]):
            raise InputError(f"there is no run {run} for xi={xi}")
        return self._replay(xi, run)

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the owners for each xi beside the optimum, saved to `path` if given."""
        with plotted(path) as (figure, [axes]):
            axes.bar(
                [str(xi or "no fee") for xi in self.runs],
                list(self.owners.values()),
                yerr=[c.std() for c in self.runs.values()],
            )
            axes.axhline(
                self.optimum, color="tab:red", label="optimum" if self.is_optimal else "fewest found"
            )
            axes.set(xlabel="renters that make a node buy", ylabel="owners in equilibrium")
            axes.legend()
        return figure

    def __repr__(self) -> str:
        fewest = (
            f"optimum {self.optimum:,}"
            if self.is_optimal
            else f"optimum from {self.lower_bound:,} to {self.optimum:,}"
        )
        return f"<Sharing: {self.owners[None]:,.1f} owners with no fee, {self.best_owners:,.1f} at best; {fewest}>"


def fees_of(xi: int | None) -> tuple[float, float]:
    return (0.0, 0.0) if xi is None else (1 / (xi + 1), 1 / xi)


def _xi_of(fee: float) -> int | None:
    if check_share(fee, "fee") == 1:
        raise InputError("fee is a share of the price, and must be below 1")
    return min(math.ceil(1 / fee) - 1, NO_FEE) if fee else None


def sharing(
    graph: Any,
    hops: int = 1,
    fee: float | None = None,
    *,
    xi: Sequence[int] = _USUAL_XI,
    runs: int = 30,
    time_limit: float = 10.0,
    seed: int = 0,
    device: Device = "auto",
) -> Sharing:
    """Let each node buy a good or get it from an owner within `hops`, until none would change. Direction is ignored.

    Parameters
    ----------
    fee, xi
        The fees to try besides none: one, as a share of the price; or those at which so many renters make a node buy.
    time_limit
        The seconds for proving the optimum. With 0, a greedy solution and a simple bound stand in.

    >>> star = sharing(([0] * 99, range(1, 100)), runs=200)
    >>> star.optimum, star.best_xi, star.owners[None] > 90
    (1, 1, True)
    """
    hops, runs = check_count(hops, "hops"), check_count(runs, "runs")
    tried = [check_count(count, "xi") for count in xi] if fee is None else [_xi_of(fee)]
    choices, g, key = (
        list(dict.fromkeys([None, *tried])),
        simple_graph(graph, device),
        seed_bits(seed, "game"),
    )
    if not (time_limit >= 0 and g.num_nodes):
        raise InputError("the game needs a graph with nodes, and a time_limit that is not negative")

    def settle(rows: Adjacency) -> Sharing:
        reach, limits = within(rows, hops), np.repeat([choice or NO_FEE for choice in choices], runs)
        counts = play(reach, limits, np.tile(np.arange(runs), len(choices)), key)[0].reshape(-1, runs)

        def lenders(xi: int | None, run: int) -> Array:
            return rows.engine.to_host(play(reach, np.array([xi or NO_FEE]), np.array([run]), key)[1])

        def replay(xi: int | None, run: int) -> dict[Hashable, Hashable]:
            return dict(zip(g.labels.host.tolist(), g.labels.take(lenders(xi, run)).tolist(), strict=True))

        owns, bound = fewest_owners(reach, time_limit)
        if counts.min() < owns.sum():
            choice, run = divmod(int(counts.argmin()), runs)
            owns = lenders(choices[choice], run) == np.arange(g.num_nodes)
        best = g.labels.take(np.flatnonzero(owns)).tolist()
        return Sharing(dict(zip(choices, counts, strict=True)), best, bound, rows.engine.name, replay)

    # A run is one thread's work, so it takes thousands to fill a GPU.
    return g.run(settle, device, passes=runs * len(choices) // 1000)


def is_equilibrium(
    graph: Any, state: Any, hops: int = 1, fee: float | None = None, *, xi: int | None = None
) -> bool:
    """Whether everyone is served, and nobody gains by a change.

    `state` maps each node to its lender, and each owner to itself. Without a fee, the owners alone will do.

    >>> path = ([1, 2], [2, 3])
    >>> is_equilibrium(path, [1, 3]), is_equilibrium(path, [1, 2]), is_equilibrium(path, [1])
    (True, False, False)
    """
    g = simple_graph(graph, "cpu")
    reach = within(g.on(cpu_engine()), check_count(hops, "hops"))
    limit = check_count(xi, "xi") if xi is not None else _xi_of(fee or 0)
    lenders = np.full(g.num_nodes, -1)
    if hasattr(state, "keys"):
        lenders[find_nodes(g.labels, list(state), "state")] = find_nodes(
            g.labels, list(state.values()), "state"
        )
    elif limit is not None:
        raise InputError(
            "with a fee, it matters who rents from whom; give state as a mapping from node to lender"
        )
    else:
        owners = find_nodes(g.labels, state, "state")
        lends = np.isin(reach.indices, owners)
        lenders[reach.sources()[lends]], lenders[owners] = reach.indices[lends], owners
    return bool((lenders >= 0).all()) and is_settled(reach, lenders, limit or NO_FEE)
