"""NetworkX's connected and weakly connected components. NetworkX checks which of the two suits the graph."""

import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx

from gpu_graphmine.nx_backend.subject import Subject
from gpu_graphmine.structure.components import count_components, list_components


def connected_components(G: Any) -> Iterator[set[Hashable]]:
    return _components(Subject(G), 0)


def number_connected_components(G: Any) -> int:
    return Subject(G).run(count_components)


def is_connected(G: Any) -> bool:
    rows = Subject(G).host_rows
    if not rows.num_nodes:
        raise nx.NetworkXPointlessConcept("Connectivity is undefined for the null graph.")
    members, _ = next(list_components(rows))
    return len(members) == rows.num_nodes


def node_connected_component(G: Any, n: Hashable) -> set[Hashable]:
    subject = Subject(G)
    return next(_components(subject, subject.graph.labels.node(n)))


weakly_connected_components = connected_components
number_weakly_connected_components = number_connected_components
is_weakly_connected = is_connected


def _components(subject: Subject, start: int) -> Iterator[set[Hashable]]:
    for members, ends in list_components(subject.host_rows, start):
        if ends[0] == subject.graph.num_nodes:
            yield set(subject.labels)
        else:
            labels, stops = subject.labels_of(members), ends.tolist()
            yield from map(set, map(labels.__getitem__, map(slice, itertools.chain([0], stops), stops)))
