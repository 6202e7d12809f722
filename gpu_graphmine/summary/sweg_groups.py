"""SWeG's dividing step: supernodes with the same min-hash shingle form a group."""

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import random_bits, seed_bits
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    I32,
    I64,
    LANES,
    Bits,
    Bools,
    atomic_min,
    i64,
    inline,
    kernel,
    lane,
    lane_min,
    u64,
)
from gpu_graphmine.primitives.arrays import run_starts
from gpu_graphmine.summary.quotient import LOW_HALF, Quotient

LARGEST_GROUP = 500
_MOST_SPLITS = 10


def divide(engine: Engine, nodes: Quotient, leaders: Array, seed: int, round_: int) -> tuple[Array, Array]:
    """The supernodes that have an edge, by group and at random within one, and where each group starts.

    A supernode goes by the number of its leader. The starts end with the number of supernodes.
    """
    xp, count = engine.xp, len(leaders)
    pool = xp.flatnonzero((leaders == xp.arange(count)) & (nodes.ends > nodes.starts))
    draws = xp.empty(len(pool), np.int64)
    engine.launch(_draw, len(pool), seed_bits(seed, "pool", round_), draws)
    pool = pool[engine.order(draws)]

    opens_group = xp.zeros(len(pool), np.bool_)
    crowded, groups = xp.arange(len(pool)), xp.zeros(len(pool), np.int64)
    for split in range(_MOST_SPLITS):
        supernodes = pool[crowded]
        shingles = _shingles(engine, nodes, leaders, supernodes, seed_bits(seed, "shingle", round_, split))
        keys = groups * (count << nodes.shift) + shingles
        order = engine.order(keys)
        pool[crowded] = supernodes[order]
        opens = run_starts(engine, keys[order])
        opens_group[crowded] = opens
        groups = xp.cumsum(opens, dtype=np.int64) - 1
        too_large = (xp.bincount(groups) > LARGEST_GROUP)[groups]
        crowded, groups = crowded[too_large], groups[too_large]
        if not len(crowded):
            break
    places = xp.arange(len(crowded)) - xp.searchsorted(groups, groups)
    opens_group[crowded[places % LARGEST_GROUP == 0]] = True
    return pool, xp.concatenate([xp.flatnonzero(opens_group), xp.full(1, len(pool), np.int64)])


def _shingles(engine: Engine, nodes: Quotient, leaders: Array, supernodes: Array, seed: np.uint64) -> Array:
    """For each supernode, the column of least hash among its members and their neighbours."""
    wanted = engine.xp.zeros(len(leaders), np.bool_)
    wanted[supernodes] = True
    least = engine.xp.full(len(leaders), np.iinfo(np.int64).max, np.int64)
    engine.launch(
        _lower_shingles, nodes.schedule(engine), nodes, leaders, wanted, seed, least, work=len(nodes.columns)
    )
    return least[supernodes] & LOW_HALF


@inline
def _rank(seed: Bits, column: int) -> int:
    return (i64(random_bits(seed, column) >> u64(33)) << 32) | column


@kernel
def _draw(item: int, seed: Bits, draws: I64) -> None:
    draws[item] = _rank(seed, item) >> 32


@kernel(lanes=BY_LENGTH)
def _lower_shingles(node: int, nodes: Quotient, leaders: I32, wanted: Bools, seed: Bits, least: I64) -> None:
    if not wanted[leaders[node]]:
        return
    own = node << nodes.shift
    lowest = min(_rank(seed, own), _rank(seed, own | nodes.shift))
    for entry in range(nodes.starts[node] + lane(), nodes.ends[node], LANES):
        lowest = min(lowest, _rank(seed, i64(nodes.columns[entry])))
    lowest = lane_min(lowest)
    if lane() == 0:
        atomic_min(least, leaders[node], lowest)
