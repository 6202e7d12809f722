"""The code length of a forest that holds the marked nodes.

A tree names its root; each of its nodes says how many of its neighbours are its children, and which; and the
tree says how many of its nodes are marked, and which. Searches count in whole units, so that sums are exact.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.bits import choice_bits, factorial_bits, integer_bits
from gpu_graphmine.engine.intrinsics import I64, inline

BIT = 1 << 16


class Prices(NamedTuple):
    root: int
    integers: I64
    factorials: I64

    @classmethod
    def up_to(cls, count: int, graph_nodes: int) -> "Prices":
        counts = np.arange(count + 2)
        return cls(root_price(graph_nodes), _units(integer_bits(counts)), _units(factorial_bits(counts)))


def root_price(graph_nodes: int) -> int:
    return int(_units(np.log2(graph_nodes)))


def hop_prices(degrees: Array) -> Array:
    """What a node with one child costs."""
    return _units(integer_bits(2) + np.log2(np.maximum(degrees, 1)))


def _units(bits: Array) -> Array:
    return np.rint(np.multiply(bits, BIT)).astype(np.int64)


@inline
def _choice_price(prices: Prices, among: int, chosen: int) -> int:
    return prices.factorials[among] - prices.factorials[chosen] - prices.factorials[among - chosen]


@inline
def node_price(prices: Prices, degree: int, children: int) -> int:
    return prices.integers[children + 1] + _choice_price(prices, degree, children)


@inline
def tree_price(prices: Prices, size: int, marked: int) -> int:
    return prices.root + _choice_price(prices, size, 1) + _choice_price(prices, size, marked)


def roots_of(parents: Array) -> Array:
    roots = np.where(parents < 0, np.arange(len(parents)), parents)
    while not np.array_equal(higher := roots[roots], roots):
        roots = higher
    return roots


def bits_by_node(parents: Array, degrees: Array, is_marked: Array, graph_nodes: int) -> Array:
    """A root also pays for its tree, and a lone unmarked node is not in the forest. The count of trees is extra."""
    count, roots = len(parents), roots_of(parents)
    children, sizes = np.bincount(parents[parents >= 0], minlength=count), np.bincount(roots, minlength=count)
    members, marked = np.flatnonzero(is_marked | (sizes != 1)), np.bincount(roots[is_marked], minlength=count)
    bits, tops = np.zeros(count), members[parents[members] < 0]
    bits[members] = integer_bits(children[members] + 1) + choice_bits(degrees[members], children[members])
    bits[tops] += np.log2(graph_nodes) + np.log2(sizes[tops]) + choice_bits(sizes[tops], marked[tops])
    return bits
