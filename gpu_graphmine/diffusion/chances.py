"""The probability with which each arc passes something on."""

import dataclasses
import numbers
from typing import Any

import numpy as np

from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Adjacency, Graph
from gpu_graphmine.graph.checks import check_share
from gpu_graphmine.io import as_graph

BY_INDEGREE = "indegree"


def graph_for_spreading(graph: Any, probability: Any, weight: Any, directed: bool | None) -> Graph:
    """The graph, with weights only if they are the probabilities."""
    if not (probability is None or probability == BY_INDEGREE):
        if not isinstance(probability, numbers.Real):
            raise InputError(
                f"probability must be a number from 0 to 1, or {BY_INDEGREE!r}, not {probability!r}"
            )
        check_share(probability, "probability")
    g = as_graph(graph, directed, weight=weight if probability is None else None, build_device="cpu")
    if probability is None and weight is not None and g.has_unit_weights:
        adjacency, xp = g.adjacency, g.adjacency.engine.xp
        ones = {"weights": xp.ones(adjacency.num_arcs), "loop_weights": xp.ones(len(adjacency.loops))}
        g = g.with_adjacency(dataclasses.replace(adjacency, **ones))
    if probability is None and weight is not None and not g.weighted and (column := g.unused_attributes[:1]):
        raise InputError(
            f"the edges also have {column[0]}; name the probabilities with weight (--weight-column), "
            "or give probability (--probability)"
        )
    weights = g.adjacency.weights
    if weights is not None and len(weights) and not 0 <= float(weights.min()) <= float(weights.max()) <= 1:
        raise InputError(
            f"the edge weights run from {float(weights.min()):g} to {float(weights.max()):g}, so they are not "
            f"probabilities; give probability (--probability) as a number, or as {BY_INDEGREE!r}"
        )
    return g


def with_chances(rows: Adjacency, probability: Any, *, reverse: bool = False) -> Adjacency:
    """Rows whose weights are the probabilities: of the arcs that leave each node, or of those that enter it."""
    facing, xp = rows.transposed if reverse else rows, rows.engine.xp
    if isinstance(probability, numbers.Real):
        chances = xp.full(rows.num_arcs, float(probability))
    elif rows.weights is None:
        shares = 1 / xp.maximum(rows.transposed.degrees(), 1).astype(np.float64)
        chances = shares[facing.sources() if reverse else facing.indices]
    else:
        return facing
    return dataclasses.replace(facing, directed=True, weights=chances)
