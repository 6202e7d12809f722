"""Decides, without guessing, whether the rows to recommend from join users to items or nodes of one kind."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import BipartiteLabels, Graph
from gpu_graphmine.io import as_graph
from gpu_graphmine.io.files import open_table
from gpu_graphmine.io.frames import FrameTable
from gpu_graphmine.io.graph_formats import NotATable
from gpu_graphmine.io.storage import is_file
from gpu_graphmine.io.table import Table, plain_name

_ITEM_NAMES = "item movie film product sku book isbn song track artist album video game business".split()
_QUESTION = (
    "has ids that occur in both columns. If those name different things, such as user 1 and movie 1, add "
    "--bipartite (bipartite=True); if not, add {}"
)


def graph_with_sides(
    source: Any,
    read: Callable[[bool | None, bool], Graph],
    directed: bool | None,
    bipartite: bool | None,
    header: bool | None = None,
) -> tuple[Graph, Array | None]:
    """The graph to walk on and, for users and items, a host int8 array with each node's side.

    `read(directed, bipartite)` makes a graph of `source`, and is called once.
    """
    is_graph = isinstance(source, Graph) or hasattr(source, "is_multigraph")
    try:
        table = None if is_graph or bipartite is not None else _peek(source, header)
    except NotATable:
        is_graph, table = True, None
    declares_itself = hasattr(source, "tocoo") or (table and "".join(table.comments[:1]).startswith("%"))
    names_items = table is not None and any(plain_name(name) in _ITEM_NAMES for name in table.names or [])
    if is_graph or declares_itself or bipartite is not None or (directed is not None and not names_items):
        graph = read(directed, bool(bipartite))
        if isinstance(graph.labels, BipartiteLabels):
            sides = np.arange(graph.num_nodes) >= len(graph.labels.first)
            return as_graph(graph, directed=False), sides.astype(np.int8)
        if bipartite:
            raise InputError(
                "this graph has one set of labels; build it with bipartite=True, or name its items with among="
            )
        return graph, None

    graph = read(True, False)
    rows = graph.built
    is_second = rows.transposed.degrees() > 0
    if not len(rows.loops) and not (is_second & (rows.degrees() > 0)).any():
        return as_graph(graph, directed=False), to_host(is_second).astype(np.int8)
    if rows.is_symmetric():
        return as_graph(graph, directed=False), None
    answer = "--directed or --undirected (directed=)"
    if names_items:
        answer = f"--no-bipartite (bipartite=False) and {answer}"
    raise InputError(f"{table.name if table else 'the edge list'} {_QUESTION.format(answer)}")


def _peek(source: Any, header: bool | None) -> Table | None:
    """The source as a table whose names can be seen without using it up."""
    if isinstance(source, str | os.PathLike):
        return open_table(source, header) if is_file(source) else None
    return FrameTable(source) if hasattr(source, "columns") or isinstance(source, dict) else None
