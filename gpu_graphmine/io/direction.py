"""Builds a graph from rows that do not say whether they are directed, without guessing."""

import dataclasses
from typing import Any

from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Graph


def graph_of_rows(name: str, src: Any, dst: Any, weight: Any, directed: bool | None, **options: Any) -> Graph:
    """With `directed=None`, the rows must list every edge both ways, or join two sides."""
    if directed is not None or options.get("bipartite"):
        return Graph.from_edges(src, dst, weight, bool(directed), **options)
    arcs = Graph.from_edges(src, dst, weight, True, **options)
    if not arcs.built.is_symmetric():
        raise unknown_direction(name)
    return arcs.with_adjacency(dataclasses.replace(arcs.built, directed=False))


def unknown_direction(name: str) -> InputError:
    return InputError(
        f"{name} does not say whether its edges have a direction; "
        "add --directed or --undirected (directed=True or directed=False)"
    )
