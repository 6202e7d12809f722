"""NetworkX's triangle and clustering functions."""

import collections
import functools
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph.labels import object_array
from gpu_graphmine.nx_backend.subject import UNDEFINED, Subject, plain, with_whole_zeros
from gpu_graphmine.triangle.coefficients import closed_share, local_clustering
from gpu_graphmine.triangle.edge_support import support_by_node
from gpu_graphmine.triangle.exact import count_triangles
from gpu_graphmine.triangle.listing import list_triangles
from gpu_graphmine.triangle.squares import local_square_clustering


def triangles(G: Any, nodes: Any = None) -> Any:
    subject = Subject(G) if nodes is None else _without_parallel_edges(G)
    return subject.per_node(count_triangles, nodes, plain)


def clustering(G: Any, nodes: Any = None, weight: Hashable | None = None) -> Any:
    subject = _without_parallel_edges(G)
    nodes = list(nodes) if isinstance(nodes, Iterator) else nodes  # NetworkX may have to read them too
    try:
        return subject.per_node(local_clustering, nodes, with_whole_zeros, subject.weighted(weight))
    except InputError:
        return subject.ask_networkx("clustering", nodes, weight)


def average_clustering(
    G: Any, nodes: Any = None, weight: Hashable | None = None, count_zeros: bool = True
) -> float:
    shares = clustering(G, nodes, weight).values()
    counted = shares if count_zeros else list(filter(None, shares))
    return sum(counted) / len(counted)


def transitivity(G: Any) -> float:
    return _without_parallel_edges(G).run(closed_share) or 0


def square_clustering(G: Any, nodes: Any = None) -> Any:
    measure = functools.partial(local_square_clustering, undefined=UNDEFINED)
    return Subject(G).per_node(measure, nodes, functools.partial(with_whole_zeros, zero=UNDEFINED))


def generalized_degree(G: Any, nodes: Any = None) -> Any:
    return _without_parallel_edges(G).per_node(support_by_node, nodes, _counters)


def all_triangles(G: Any, nbunch: Any = None) -> Iterator[tuple[Hashable, Hashable, Hashable]]:
    return itertools.chain.from_iterable(_triangle_blocks(Subject(G), nbunch))


def _triangle_blocks(subject: Subject, nbunch: Any) -> Iterator[Iterator[Any]]:
    """On the host: making the tuples takes longer than finding the triangles."""
    roots = subject.select(nbunch)
    ranks = None if roots is None else _ranks_around(subject, roots)
    labels = object_array(subject.labels, len(subject.labels))
    for block in list_triangles(subject.host_rows, roots, ranks):
        yield zip(*(labels[corner].tolist() for corner in block), strict=True)


def _ranks_around(subject: Subject, roots: Array) -> Array:
    """NetworkX orders corners so: the roots, then their neighbours by when each was last met."""
    ranks, neighbors = np.zeros(subject.graph.num_nodes, np.int64), subject.neighbors_as_listed(roots)
    np.maximum.at(ranks, neighbors, len(roots) + np.arange(len(neighbors)))
    ranks[roots] = np.arange(len(roots))
    return ranks


def _counters(runs: tuple[Array, Array]) -> list[Any]:
    offsets, values = map(plain, runs)
    return list(map(collections.Counter, map(values.__getitem__, map(slice, offsets, offsets[1:]))))


def _without_parallel_edges(G: Any) -> Subject:
    subject = Subject(G)
    if subject.is_multigraph:
        raise nx.NetworkXNotImplemented("not implemented for multigraph type")
    return subject
