"""The one door through which every function takes its graph."""

import dataclasses
import os
from collections.abc import Hashable
from typing import Any

from gpu_graphmine.engine import Device, engine_of
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import BipartiteLabels, Graph
from gpu_graphmine.io.direction import graph_of_rows
from gpu_graphmine.io.frames import FrameTable
from gpu_graphmine.io.networkx_graphs import from_networkx
from gpu_graphmine.io.rapids import from_device_graph, is_device_graph
from gpu_graphmine.io.reading import graph_of_table, read_graph
from gpu_graphmine.io.table import ColumnChoice, named_ends


def as_graph(
    graph: Any,
    directed: bool | None = None,
    *,
    weight: Any = "weight",
    source: ColumnChoice | None = None,
    target: ColumnChoice | None = None,
    bipartite: bool = False,
    any_direction: bool = False,
    build_device: Device = "auto",
) -> Graph:
    """Convert whatever holds a graph.

    That is a `Graph`, a NetworkX, cuGraph or nx-cugraph graph, a sparse matrix, a path, a data frame or dict
    of columns, a tuple of columns `(src, dst)` or `(src, dst, weight)`, or a list or array of rows.

    Parameters
    ----------
    directed
        Needed for rows, unless they list every edge both ways. Given for a graph, it converts the graph.
    weight
        The edge attribute or column with the weights; None ignores weights.
    source, target, bipartite
        As in `read_graph`.
    any_direction
        For callers that ignore direction: rows that do not declare one are taken as undirected.
    build_device
        As in `Graph.from_edges`.
    """
    is_table = (
        isinstance(graph, str | os.PathLike | dict)
        or hasattr(type(graph), "collect")
        or hasattr(graph, "columns")
    )
    if not is_table and (source is not None or target is not None):
        raise InputError(f"source and target name columns of a table, and this is a {type(graph).__name__}")
    if isinstance(graph, Graph) or hasattr(graph, "is_multigraph"):
        if bipartite and not isinstance(getattr(graph, "labels", None), BipartiteLabels):
            raise InputError(
                "this graph has one set of labels; build it from its rows with bipartite=True, or leave that out"
            )
    if isinstance(graph, Graph):
        _check_weight_name(graph, weight)
        return _adjusted(graph, directed, weight)
    if is_device_graph(graph):
        return _adjusted(from_device_graph(graph, weight), directed, weight)
    if hasattr(graph, "adjacency") and hasattr(graph, "is_multigraph"):
        return _adjusted(from_networkx(graph, weight), directed, weight)
    if hasattr(graph, "tocoo"):
        return _from_matrix(graph, directed, weight, bipartite, build_device)
    if any_direction and directed is None:
        directed = False
    if isinstance(graph, str | os.PathLike):
        return read_graph(
            graph,
            directed,
            weight=weight,
            source=source,
            target=target,
            bipartite=bipartite,
            build_device=build_device,
        )
    if hasattr(type(graph), "collect"):
        raise InputError(f"a {type(graph).__name__} has no rows yet; call collect() on it first")
    if hasattr(graph, "columns") or (isinstance(graph, dict) and _is_dict_of_columns(graph, source)):
        return graph_of_table(
            FrameTable(graph), directed, weight, source, target, bipartite, build_device=build_device
        )
    src, dst, *weights = _columns_of(graph)
    if not weights and weight not in (None, "weight"):
        raise InputError(f"weight={weight!r}: the rows have no weights; give them as a third column")
    row_weights = weights[0] if weights and weight is not None else None
    return graph_of_rows(
        "the edge list", src, dst, row_weights, directed, bipartite=bipartite, build_device=build_device
    )


def _check_weight_name(graph: Graph, weight: Any) -> None:
    if weight in (None, "weight", graph.weight_name) or (graph.weighted and graph.weight_name is None):
        return
    stored = f"the weights {graph.weight_name!r}" if graph.weight_name else "no weights"
    raise InputError(f"weight={weight!r}: this Graph was built with {stored}; pass weight= where it is built")


def _is_dict_of_columns(candidate: dict[Hashable, Any], source: ColumnChoice | None) -> bool:
    """An adjacency dict must not be mistaken for columns."""
    return source is not None or named_ends(list(map(str, candidate))) is not None


def _columns_of(rows: Any) -> Any:
    if isinstance(rows, tuple) and len(rows) in (2, 3) and not all(isinstance(part, tuple) for part in rows):
        return rows
    if getattr(rows, "ndim", None) == 2 and rows.shape[1] == 2:
        return rows[:, 0], rows[:, 1]
    if (
        isinstance(rows, list | set)
        and set(map(type, rows)) <= {tuple, list}
        and set(map(len, rows)) in ({2}, {3}, set())
    ):
        return list(zip(*rows, strict=True)) or ([], [])
    raise TypeError(
        f"cannot make a graph from this {type(rows).__name__}; give a NetworkX graph, a sparse matrix, a data "
        "frame, a path, a tuple of columns (src, dst), or a list or array of (u, v) rows"
    )


def _from_matrix(
    matrix: Any, directed: bool | None, weight: Any, bipartite: bool, build_device: Device
) -> Graph:
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    if entries.shape[0] != entries.shape[1] and not bipartite:
        raise InputError(f"a matrix of shape {entries.shape} is not square; pass bipartite=True")
    weights = None if weight is None or bool((entries.data == 1).all()) else entries.data
    if bipartite:
        return Graph.from_edges(
            entries.row,
            entries.col,
            weights,
            bool(directed),
            bipartite=("row", "column"),
            build_device=build_device,
        )
    nodes = engine_of(entries.row).xp.arange(entries.shape[0])
    arcs = Graph.from_edges(entries.row, entries.col, weights, True, nodes, build_device=build_device)
    # Ones that are integers or booleans only mark the edges.
    arcs.has_unit_weights = weight is not None and weights is None and entries.dtype.kind == "f"
    return _adjusted(arcs, not arcs.built.is_symmetric() if directed is None else directed, weight)


def _adjusted(graph: Graph, directed: bool | None, weight: Any) -> Graph:
    rows = graph.built
    if weight is None and graph.weighted:
        rows = rows.unweighted
    if directed and not rows.directed:
        rows = dataclasses.replace(rows, directed=True)
    elif directed is False and rows.directed:
        rows = rows.undirected
    return graph if rows is graph.built else graph.with_adjacency(rows)
