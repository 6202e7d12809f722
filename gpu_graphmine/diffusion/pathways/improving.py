"""From a heuristic's edges to a forest, and from a forest to a shorter one. Each move depends on the last."""

from gpu_graphmine.diffusion.pathways.code import BIT
from gpu_graphmine.diffusion.pathways.forest import (
    CHANGES,
    PRICE,
    Forest,
    is_free,
    make_root,
    prune,
    root_of,
    set_parent,
    take_back,
)
from gpu_graphmine.engine.hashing import below, random_bits, unit_float
from gpu_graphmine.engine.intrinsics import I32, I64, Bits, host_loop, inline, log

_LONGEST_PATH, _NEIGHBOURS_SEEN = 5, 48


@host_loop
def plant(forest: Forest, parents: I64, children: I64) -> None:
    """Add edges in order, but none that closes a cycle. Then drop what leads to no marked node."""
    for edge in range(len(parents) + len(forest.parents)):
        forest.totals[CHANGES] = 0
        if edge >= len(parents):
            prune(forest, edge - len(parents))
        elif root_of(forest, parents[edge]) != root_of(forest, children[edge]):
            make_root(forest, children[edge])
            set_parent(forest, children[edge], parents[edge])
    forest.totals[CHANGES] = 0


@inline
def _climb(forest: Forest, node: int, steps: int) -> int:
    while steps > 0 and forest.parents[node] >= 0:
        node, steps = forest.parents[node], steps - 1
    return node


@inline
def _hang(forest: Forest, indptr: I64, indices: I32, node: int, key: Bits) -> None:
    """Walk at random from a root through free nodes, each becoming the root, until another tree is next to it."""
    for step in range(_LONGEST_PATH):
        first, degree = indptr[node], indptr[node + 1] - indptr[node]
        offset, wanders = (
            below(random_bits(key, 2 * step), degree),
            below(random_bits(key, 2 * step + 1), 4) == 0,
        )
        parent, is_end = -1, False
        for seen in range(min(degree, _NEIGHBOURS_SEEN)):
            other = indices[first + offset + seen - (degree if offset + seen >= degree else 0)]
            if is_free(forest, other):
                parent = other if parent < 0 else parent
                if wanders:
                    break
            elif not wanders and root_of(forest, other) != node:
                parent, is_end = other, True
                break
        if parent >= 0:
            set_parent(forest, node, parent)
        if parent < 0 or is_end:
            break
        node = parent


@host_loop
def anneal(
    forest: Forest, indptr: I64, indices: I32, marked: I64, moves: int, heat: float, seed: Bits
) -> None:
    """A move may cut an edge, moves the root of what was below it, and may hang that elsewhere.

    It stands if it costs less than a random allowance, whose mean falls from `heat` bits to none.
    """
    for move in range(moves):
        key, price = random_bits(seed, move), forest.totals[PRICE]
        choices = below(random_bits(key, -1), 1 << 12)
        node = _climb(forest, marked[below(key, len(marked))], (0, 0, 1, 2)[choices & 3])
        top = _climb(forest, node, (0, 0, 0, 1, 1, 2, 3, 1 << 30)[(choices >> 2) & 7])
        above = forest.parents[top]
        if above >= 0:
            set_parent(forest, top, -1)
        make_root(forest, node)
        if (choices >> 5) & 7 > 0:
            _hang(forest, indptr, indices, node, key)
        for end in (root_of(forest, node), top, node, above):
            if end >= 0:
                prune(forest, end)
        allowance = (
            -log(1 - unit_float(random_bits(key, -2))) * heat * BIT * max(1 - 1.25 * move / moves, 0.0)
        )
        if forest.totals[PRICE] - price > allowance:
            take_back(forest)
        forest.totals[CHANGES] = 0
