"""Graphs of cuGraph and nx-cugraph, converted on the device."""

import dataclasses
from typing import Any

import numpy as np

from gpu_graphmine.engine import engine_of
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, Graph, Labels, build_adjacency
from gpu_graphmine.graph.columns import is_integer, label_column, number_column
from gpu_graphmine.graph.device_text import library_of
from gpu_graphmine.graph.labels import object_array


def is_device_graph(graph: Any) -> bool:
    """nx-cugraph's subclasses of NetworkX's graphs may hold their edges on the host, on the GPU, or on both."""
    library = library_of(graph)
    return library == "cugraph" or (library == "nx_cugraph" and not getattr(graph, "_is_on_cpu", False))


def from_device_graph(graph: Any, weight: Any) -> Graph:
    if library_of(graph) == "cugraph":
        return _from_cugraph(graph, weight)
    return _from_nx_cugraph(getattr(graph, "_cudagraph", graph), weight)


def _from_cugraph(graph: Any, weight: Any) -> Graph:
    # The other views of a cugraph.Graph show its raw input, neither symmetrized nor free of repeats.
    edges = graph.decompress_to_edgelist(return_unrenumbered_edgelist=True)
    if library_of(edges) != "cudf" or "src" not in edges.columns:
        raise InputError("a cugraph.Graph must lie on one GPU, and name each vertex by one column")
    weights = edges["weight"] if weight is not None and "weight" in edges.columns else None
    arcs = Graph.from_edges(edges["src"], edges["dst"], weights, True, graph.nodes())
    return Graph(arcs.labels, _as_declared(arcs.adjacency, graph.is_directed()))


def _from_nx_cugraph(graph: Any, weight: Any) -> Graph:
    engine, size, keys = engine_of(graph.src_indices), graph.number_of_nodes(), graph.id_to_key
    src, dst = (engine.asarray(ends, np.int32) for ends in (graph.src_indices, graph.dst_indices))
    weights = graph.edge_values.get(weight)
    if weight in graph.edge_masks:
        weights = engine.xp.where(graph.edge_masks[weight], weights, 1)
    if weights is not None:
        weights = number_column(weights, f"the edge attribute {weight!r}", len(src))
    elif weight is not None and graph.is_multigraph():  # parallel edges add up, as they do from NetworkX
        weights = engine.xp.ones(len(src))
    labels = engine.xp.arange(size, dtype=np.int64) if keys is None else label_column(keys, "the nodes")
    arcs = build_adjacency(engine, size, src, dst, weights, directed=True)
    return Graph(
        Labels(engine.asarray(labels) if is_integer(labels) else object_array(keys, size)),
        _as_declared(arcs, graph.is_directed()),
    )


def _as_declared(arcs: Adjacency, directed: bool) -> Adjacency:
    """Both libraries list an undirected edge both ways, unless their user has promised so and erred."""
    if directed:
        return arcs
    return dataclasses.replace(arcs, directed=False) if arcs.unweighted.is_symmetric() else arcs.undirected
