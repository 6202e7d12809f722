"""Reads NetworkX's adjacency dicts into flat arrays, by C iterators and not by Python loops.

An *entry* is one neighbour in one adjacency dict. Entries are numbered in the order NetworkX walks them.
"""

import itertools
import operator
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.graph.labels import object_array

_chain = itertools.chain.from_iterable


class Entries:
    """One dict for each of `nodes`, with its length and the value of each entry: an edge's attributes."""

    def __init__(self, owned_rows: Iterable[tuple[Hashable, Any]], nodes: list[Hashable]) -> None:
        owners_and_rows: list[Any] = list(_chain(owned_rows))
        owners, self.rows = owners_and_rows[::2], owners_and_rows[1::2]
        if owners != nodes:
            self.rows = list(map(dict(zip(owners, self.rows, strict=True)).__getitem__, nodes))
        if not set(map(type, self.rows)) <= {dict}:
            # A view filters its entries anew whenever it is counted or walked, so walk it once.
            self.rows = list(map(dict, map(iter, map(operator.methodcaller("items"), self.rows))))
        self.lengths = np.fromiter(map(len, self.rows), np.int64, len(nodes))
        self.values = object_array(_chain(map(dict.values, self.rows)), int(self.lengths.sum()))

    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.rows), dtype=np.int32), self.lengths)

    def by_address(self) -> tuple[Array, Array]:
        """The entries in the order of their values' identities, and those."""
        addresses = np.frombuffer(self.values, np.intp)  # a buffer of objects is their pointers (PEP 3118)
        order = cpu_engine().order((addresses - addresses.min()) >> 3)
        return order, addresses[order]


def is_view(graph: Any) -> bool:
    return hasattr(graph, "_graph")


def number_neighbors(graph: Any, nodes: list[Hashable], entries: Entries) -> Array:
    """The int32 node of each entry.

    Looking a label up misses the cache several times. But NetworkX keeps one attribute dict under both ends
    of an edge, so an entry's neighbour is the owner of the other entry with the same dict.
    """
    if len(entries.values) and not is_view(graph):
        heads = (_match_predecessors if graph.is_directed() else _match_mirrors)(graph, nodes, entries)
        if heads is not None:
            return heads
    numbers = dict(zip(nodes, itertools.count()))
    return np.fromiter(map(numbers.__getitem__, _chain(entries.rows)), np.int32, len(entries.values))


def _match_predecessors(graph: Any, nodes: list[Hashable], entries: Entries) -> Array | None:
    """None unless each arc has a dict of its own."""
    inward = Entries(graph._pred.items(), nodes)
    if len(inward.values) != len(entries.values):
        return None
    (order, addresses), (inward_order, inward_addresses) = entries.by_address(), inward.by_address()
    if not (np.array_equal(addresses, inward_addresses) and np.diff(addresses).all()):
        return None
    heads = np.empty(len(order), np.int32)
    heads[order] = inward.owners()[inward_order]
    return heads


def _match_mirrors(graph: Any, nodes: list[Hashable], entries: Entries) -> Array | None:
    """None unless each edge has a dict of its own, which only a loop holds in just one entry."""
    order, addresses = entries.by_address()
    opens_pair = np.flatnonzero(addresses[1:] == addresses[:-1])
    ones, others, heads = order[opens_pair], order[opens_pair + 1], entries.owners()
    loops = sum(map(dict.__contains__, entries.rows, nodes))
    if 2 * len(ones) + loops != len(order) or (np.diff(opens_pair) == 1).any():
        return None
    heads[ones], heads[others] = heads[others], heads[ones]
    return heads
