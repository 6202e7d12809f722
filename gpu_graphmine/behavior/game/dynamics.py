"""Best responses, in many runs at once. A node's lender is itself if it owns the good."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.hashing import below, random_bits
from gpu_graphmine.engine.intrinsics import I32, I64, Bits, Private, i64, inline, kernel
from gpu_graphmine.graph import Adjacency

NO_FEE = 2**62
_MOST_SWEEPS = 1000


class _Game(NamedTuple):
    indptr: I64
    indices: I32
    seed: Bits


def play(reach: Adjacency, limits: Array, runs: Array, seed: np.uint64) -> tuple[Array, Array]:
    """The host count of owners that each run ends with, and the lenders of a run that is played alone.

    A run's limit is the number of renters that makes a node buy.
    """
    engine, count = reach.engine, len(runs)
    lenders, renters, order = (engine.scratch(reach.num_nodes, np.int32, workers=count) for _ in range(3))
    owners, game = engine.xp.empty(count, np.int64), _Game(reach.indptr, reach.indices, seed)
    work = 4 * count * (reach.num_arcs + reach.num_nodes)
    engine.launch(
        _play, count, game, *map(engine.asarray, (limits, runs)), lenders, renters, order, owners, work=work
    )
    if (owners := engine.to_host(owners)).min() < 0:
        raise RuntimeError(f"a run has not settled in {_MOST_SWEEPS} sweeps")
    return owners, lenders[0]


def is_settled(reach: Adjacency, lenders: Array, limit: int) -> bool:
    """Whether all are served, and nobody would rather buy, or rent."""
    xp, nodes = reach.engine.xp, reach.num_nodes
    owns, tails = lenders == xp.arange(nodes), reach.sources()
    renters, (has_choice, is_served) = xp.zeros(nodes, np.int64), xp.zeros((2, nodes), np.bool_)
    xp.add.at(renters, lenders[~owns], 1)
    has_choice[tails[owns[reach.indices]]] = True
    is_served[tails[owns[reach.indices] & (lenders[tails] == reach.indices)]] = True
    return bool(xp.where(owns, ~has_choice | (renters >= limit), is_served).all())


@inline
def _respond(game: _Game, node: int, limit: int, lenders: I32, renters: I32, draw: Bits) -> int:
    """The lender that a node would take."""
    lender = i64(lenders[node])
    if i64(renters[node]) >= limit:
        return node
    if lender != node and lenders[lender] == lender:
        return lender
    owners = 0
    for arc in range(game.indptr[node], game.indptr[node + 1]):
        owners += i64(lenders[game.indices[arc]] == game.indices[arc])
    if owners == 0:
        return node
    arc, left = game.indptr[node] - 1, below(draw, owners) + 1
    while left > 0:
        arc += 1
        left -= i64(lenders[game.indices[arc]] == game.indices[arc])
    return i64(game.indices[arc])


@kernel
def _play(
    item: int,
    game: _Game,
    limits: I64,
    runs: I64,
    lenders: Private[I32],
    renters: Private[I32],
    order: Private[I32],
    owners: I64,
) -> None:
    """At first nobody owns, and each node means to rent from a random one in reach. -1 owners is no equilibrium."""
    key, nodes, changes, sweep, count = random_bits(game.seed, runs[item]), len(order), 1, 0, 0
    for node in range(nodes):
        renters[node] = 0
    for node in range(nodes):
        degree, place = game.indptr[node + 1] - game.indptr[node], below(random_bits(~key, node), node + 1)
        order[node] = order[place]
        order[place] = node
        lenders[node] = node
        if degree > 0:
            lenders[node] = game.indices[game.indptr[node] + below(random_bits(key, node), degree)]
            renters[lenders[node]] = i64(renters[lenders[node]]) + 1
    while changes > 0 and sweep < _MOST_SWEEPS:
        sweep, changes, count = sweep + 1, 0, 0
        for place in range(nodes):
            node = i64(order[place])
            old, chosen = (
                i64(lenders[node]),
                _respond(game, node, limits[item], lenders, renters, random_bits(key, sweep * nodes + node)),
            )
            count += i64(chosen == node)
            if chosen != old:
                renters[old] = i64(renters[old]) - i64(old != node)
                renters[chosen] = i64(renters[chosen]) + i64(chosen != node)
                lenders[node], changes = chosen, changes + 1
    owners[item] = count if changes == 0 else -1
