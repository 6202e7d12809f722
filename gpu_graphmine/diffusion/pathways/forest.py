"""A forest that keeps its exact code length as it is cut, linked and rerooted, and can take changes back."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.diffusion.pathways.code import Prices, node_price, tree_price
from gpu_graphmine.engine import Array
from gpu_graphmine.engine.intrinsics import I64, Bools, I64Table, inline

PRICE, CHANGES = 0, 1
_CHANGES_PER_NODE = 8


class Forest(NamedTuple):
    """Over all candidate nodes. One that is alone and not marked is free, and costs nothing."""

    prices: Prices
    degrees: I64
    is_marked: Bools
    parents: I64
    children: I64
    child_sums: I64
    """The sum of a node's children, which is the child if there is one."""
    sizes: I64
    marks: I64
    """Like `sizes`, of the subtree."""
    totals: I64
    """The price, less that of the marked nodes alone, and the length of the journal."""
    journal: I64Table

    @classmethod
    def without_edges(cls, prices: Prices, degrees: Array, is_marked: Array) -> "Forest":
        count = len(degrees)
        parents, children, child_sums, sizes = (np.full(count, value) for value in (-1, 0, 0, 1))
        totals, journal = np.zeros(2, np.int64), np.empty((_CHANGES_PER_NODE * (count + 8), 2), np.int64)
        return cls(
            prices,
            degrees,
            is_marked,
            parents,
            children,
            child_sums,
            sizes,
            is_marked.astype(np.int64),
            totals,
            journal,
        )


@inline
def root_of(forest: Forest, node: int) -> int:
    while forest.parents[node] >= 0:
        node = forest.parents[node]
    return node


@inline
def is_free(forest: Forest, node: int) -> bool:
    return forest.parents[node] < 0 and forest.children[node] == 0 and not forest.is_marked[node]


@inline
def _price_as_root(forest: Forest, node: int) -> int:
    if forest.sizes[node] == 1 and forest.marks[node] == 0:
        return -node_price(forest.prices, forest.degrees[node], 0)
    return tree_price(forest.prices, forest.sizes[node], forest.marks[node])


@inline
def _change(forest: Forest, node: int, parent: int, sign: int) -> None:
    """Hang the root `node` below `parent`, or with the sign -1 take it off."""
    degree, children = forest.degrees[parent], forest.children[parent]
    change = node_price(forest.prices, degree, children + sign) - node_price(forest.prices, degree, children)
    forest.parents[node], forest.children[parent] = parent if sign > 0 else -1, children + sign
    forest.child_sums[parent] += sign * node
    root = root_of(forest, parent)
    change -= _price_as_root(forest, root) + sign * _price_as_root(forest, node)
    while parent >= 0:
        forest.sizes[parent] += sign * forest.sizes[node]
        forest.marks[parent] += sign * forest.marks[node]
        parent = forest.parents[parent]
    forest.totals[PRICE] += change + _price_as_root(forest, root)


@inline
def set_parent(forest: Forest, node: int, parent: int) -> None:
    """Link a root, or with the parent -1 cut a node off."""
    before, at = forest.parents[node], forest.totals[CHANGES]
    forest.journal[at, 0], forest.journal[at, 1], forest.totals[CHANGES] = node, before, at + 1
    _change(forest, node, max(parent, before), 1 if parent >= 0 else -1)


@inline
def take_back(forest: Forest) -> None:
    """Undo all changes since the journal was last emptied."""
    for at in range(forest.totals[CHANGES] - 1, -1, -1):
        node, before = forest.journal[at, 0], forest.journal[at, 1]
        _change(forest, node, max(before, forest.parents[node]), 1 if before >= 0 else -1)
    forest.totals[CHANGES] = 0


@inline
def make_root(forest: Forest, node: int) -> None:
    below = -1
    while node >= 0:
        above = forest.parents[node]
        for parent in (-1, below):
            if parent != forest.parents[node]:
                set_parent(forest, node, parent)
        below, node = node, above


@inline
def prune(forest: Forest, node: int) -> None:
    """Free an unmarked node with only one edge, and so on along that edge."""
    while not forest.is_marked[node] and forest.children[node] + (forest.parents[node] >= 0) == 1:
        other = max(forest.parents[node], forest.child_sums[node])
        set_parent(forest, node if forest.parents[node] >= 0 else other, -1)
        node = other
