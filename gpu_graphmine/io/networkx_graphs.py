"""NetworkX graphs as ours.

A graph's structure is converted once and kept in its `__networkx_cache__`, which NetworkX empties when nodes
or edges change. That misses two kinds of edit, so a view is never kept, and weights are read at every call.
"""

import array
import contextlib
import copy
import dataclasses
import itertools
import operator
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, Graph, Labels
from gpu_graphmine.graph.labels import object_array
from gpu_graphmine.io.networkx_entries import Entries, is_view, number_neighbors
from gpu_graphmine.primitives.arrays import offsets_from_counts

_chain = itertools.chain.from_iterable
_values = operator.methodcaller("values")


def from_networkx(graph: Any, weight: Hashable | None) -> Graph:
    """Nodes keep NetworkX's order. Parallel edges add their weights, and a missing weight is 1."""
    conversion = conversion_of(graph)
    converted = copy.copy(conversion.with_weights(weight))
    if weight is not None and (converted.weighted or conversion.has_attribute(weight)):
        converted.weight_name, converted.has_unit_weights = weight, not converted.weighted
    return converted


def conversion_of(graph: Any) -> "Conversion":
    import networkx as nx

    cache = getattr(graph, "__networkx_cache__", None)
    if cache is None or is_view(graph) or not nx.config.cache_converted_graphs:
        return Conversion(graph)
    conversion = cache.get(Graph.__networkx_backend__)
    if conversion is None:
        conversion = cache[Graph.__networkx_backend__] = Conversion(graph)
    return conversion


class Conversion:
    """The structure of a NetworkX graph, and the way back from it to the edges' attribute dicts.

    Attributes
    ----------
    nodes : list
        NetworkX's own label objects.
    graph : Graph
        The graph without weights.
    """

    def __init__(self, source: Any) -> None:
        self.nodes = list(source)
        self._is_multigraph = source.is_multigraph()
        self._entries = Entries(source.adjacency(), self.nodes)
        self._heads = number_neighbors(source, self.nodes, self._entries)
        self._last_weighted: tuple[Array, Graph] | None = None

        engine, tails = cpu_engine(), self._entries.owners()
        is_loop = tails == self._heads
        loops, keys, lengths = tails[is_loop], _keys(tails, self._heads), self._entries.lengths.copy()
        if len(loops):
            keys = keys[~is_loop]
            lengths[loops] -= 1
        indptr, indices = offsets_from_counts(engine, lengths), engine.sort(keys).astype(np.int32)
        self.graph = Graph(
            _labels_of(self.nodes), Adjacency(engine, source.is_directed(), indptr, indices, loops)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled NetworkX graph holds None instead, so it is no larger and loads without this package."""
        return type(None), ()

    def with_weights(self, weight: Hashable | None) -> Graph:
        """The graph with the weights that the edges have now."""
        weights = None if weight is None else self._read_weights(weight)
        if weights is None:
            return self.graph
        last = self._last_weighted
        if last is None or not np.array_equal(last[0], weights):  # else keep what solvers derived from it
            of_arcs, of_loops = self._edge_numbers
            rows = dataclasses.replace(
                self.graph.adjacency, weights=weights[of_arcs], loop_weights=weights[of_loops]
            )
            last = self._last_weighted = weights, Graph(self.graph.labels, rows)
        return last[1]

    def has_attribute(self, name: Hashable) -> bool:
        return any(map(operator.contains, filter(None, self._attributes[0]), itertools.repeat(name)))

    def neighbors_as_listed(self, nodes: Array) -> Array:
        """The neighbours of each of the nodes in turn, in NetworkX's order."""
        neighbors = _chain(map(self._entries.rows.__getitem__, nodes.tolist()))
        return self.graph.labels.find(neighbors)

    def edges_among(self, kept_arcs: Array) -> Iterable[tuple[Hashable, Hashable, Any]]:
        """`(u, v, attributes)`, in NetworkX's order, for each edge whose arcs a mask keeps. No loops."""
        kept = np.zeros(len(self._heads), np.bool_)
        kept[self._entries_of_arcs[kept_arcs]] = True
        kept &= self._is_first_entry()
        tails, label_of = self._entries.owners()[kept].tolist(), self.nodes.__getitem__
        heads = list(map(label_of, self._heads[kept].tolist()))
        attributes = map(operator.getitem, map(self._entries.rows.__getitem__, tails), heads)
        return zip(map(label_of, tails), heads, attributes, strict=True)

    def _is_first_entry(self) -> Array:
        """A mask with one entry of each edge. Edges are numbered in the order of these."""
        return (
            np.ones(len(self._heads), np.bool_)
            if self.graph.directed
            else self._entries.owners() <= self._heads
        )

    @cached_property
    def _entries_of_arcs(self) -> Array:
        tails = self._entries.owners()
        entries = cpu_engine().order(tails.astype(np.int64) * len(self.nodes) + self._heads)
        return entries[(tails != self._heads)[entries]] if self.graph.num_loops else entries

    @cached_property
    def _edge_numbers(self) -> tuple[Array, Array]:
        """The edge of each arc, and that of each loop."""
        rows, numbers = self.graph.adjacency, np.cumsum(self._is_first_entry()) - 1
        entries = self._entries_of_arcs
        if not rows.directed:
            entries = np.minimum(entries, entries[rows.engine.order(rows.indices)])
        return numbers[entries], numbers[self._entries.owners() == self._heads]

    @cached_property
    def _attributes(self) -> tuple[list[Any], Array | None]:
        """Each edge's live attribute dict; in a multigraph each parallel edge's, and the edge it is part of."""
        found = self._entries.values[self._is_first_entry()].tolist()
        if not self._is_multigraph:
            return found, None
        sizes = np.fromiter(map(len, found), np.int64, len(found))
        return list(_chain(map(_values, found))), np.repeat(np.arange(len(found)), sizes)

    def _read_weights(self, weight: Hashable) -> Array | None:
        """The weight of each edge, or None if all are 1."""
        attributes, bundles = self._attributes
        if bundles is None and not any(attributes):
            return None
        try:
            given = list(map(dict.get, attributes, itertools.repeat(weight), itertools.repeat(1.0)))
        except TypeError:  # a subclass may keep attributes in another kind of mapping
            given = list(map(operator.methodcaller("get", weight, 1.0), attributes))
        try:
            weights: Array = np.frombuffer(array.array("d", given))  # NumPy itself would accept text and None
        except (TypeError, OverflowError) as error:
            raise InputError(f"the edge attribute {weight!r} must be a number: {error}") from None
        if not np.isfinite(weights).all():
            bad = given[int(np.isfinite(weights).argmin())]
            raise InputError(f"the edge attribute {weight!r} must be a finite number, not {bad!r}")
        if bundles is not None:
            weights = np.bincount(bundles, weights)
        return None if (weights == 1).all() else weights


def _keys(tails: Array, heads: Array) -> Array:
    keys = tails.astype(np.int64)
    keys <<= 32
    keys |= heads
    return keys


def _labels_of(nodes: list[Hashable]) -> Labels:
    if set(map(type, nodes)) <= {int, np.int64, np.int32}:
        with contextlib.suppress(OverflowError):
            return Labels(np.fromiter(nodes, np.int64, len(nodes)))
    return Labels(object_array(nodes, len(nodes)))
