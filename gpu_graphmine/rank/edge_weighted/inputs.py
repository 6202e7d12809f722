"""From the user's columns to typed arcs, and from ranked pairs to node numbers."""

from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Labels, build_adjacency
from gpu_graphmine.graph.checks import find_nodes
from gpu_graphmine.graph.columns import as_objects, label_column, number_column
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.io.frames import FrameTable
from gpu_graphmine.rank.edge_weighted.typed_walk import TypedArcs


def read_typed_arcs(
    src: Any, dst: Any, edge_type: Any, weight: Any, directed: bool
) -> tuple[Labels, Labels, TypedArcs]:
    """The labels of the nodes and of the types, and the arcs."""
    engine = cpu_engine()
    src, dst, edge_type = (
        label_column(src, "src"),
        label_column(dst, "dst"),
        label_column(edge_type, "edge_type"),
    )
    if not len(src) == len(dst) == len(edge_type):
        raise InputError(f"src, dst and edge_type have {len(src)}, {len(dst)} and {len(edge_type)} rows")
    if not len(src):
        raise InputError("there are no arcs to fit a model to")
    if weight is not None:
        weight = to_host(number_column(weight, "weight", len(src)))
        if weight.min() < 0:
            raise InputError(
                f"weight has {weight.min()} in row {weight.argmin() + 1}; it must not be negative"
            )
        if not weight.any():
            raise InputError("weight is 0 everywhere; at least one weight must be positive")
        weight = weight / weight.max()  # so that sums cannot overflow
    labels, (src, dst) = number_labels(engine, [src, dst])
    type_labels, (types,) = number_labels(engine, [edge_type])
    if not directed:
        src, dst, types, weight = _both_ways(len(labels), src, dst, types, weight)
    return labels, type_labels, TypedArcs.merge(len(labels), src, dst, types, weight)


def _both_ways(nodes: int, src: Array, dst: Array, types: Array, weight: Array | None) -> list[Array]:
    """Each type's rows are merged as those of any undirected graph."""
    engine, parts = cpu_engine(), []
    for edge_type, rows in enumerate(np.split(engine.order(types), np.cumsum(np.bincount(types))[:-1])):
        edges = build_adjacency(
            engine, nodes, src[rows], dst[rows], None if weight is None else weight[rows], directed=False
        )
        ends = [np.concatenate([column, edges.loops]) for column in (edges.sources(), edges.indices)]
        weights = (
            np.ones(len(ends[0])) if weight is None else np.concatenate([edges.weights, edges.loop_weights])
        )
        parts.append((*ends, np.full(len(weights), edge_type, np.int32), weights))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def read_pairs(labels: Labels, pairs: Any) -> Array:
    """A row of two node numbers for each pair."""
    if hasattr(pairs, "columns"):
        table = FrameTable(pairs)
        higher, lower = table.find("higher"), table.find("lower")
        positions = range(table.width) if higher is None or lower is None else (higher, lower)
        columns = map(as_objects, table.read([(position, "label") for position in positions]))
        pairs = np.column_stack(list(columns))
    pairs = pairs.tolist() if hasattr(pairs, "tolist") else list(pairs)
    if not pairs:
        raise InputError("pairs is empty; give at least one pair of (higher, lower) labels")
    if not set(map(type, pairs)) <= {tuple, list} or set(map(len, pairs)) != {2}:
        wrong = next(pair for pair in pairs if type(pair) not in (tuple, list) or len(pair) != 2)
        raise InputError(f"pairs must hold pairs of (higher, lower) labels, not {wrong!r}")
    return np.column_stack([find_nodes(labels, column, "pairs") for column in zip(*pairs, strict=True)])
