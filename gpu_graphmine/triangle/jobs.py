"""The steps around a measure of a whole graph: taking the input, choosing the device, labelling the result."""

from collections.abc import Callable
from typing import Any

from gpu_graphmine.engine import Array, Device
from gpu_graphmine.graph import Adjacency, Graph, NodeValues
from gpu_graphmine.io import as_graph


def simple_graph(graph: Any, device: Device) -> Graph:
    """The input without direction and weights."""
    return as_graph(graph, False, weight=None, build_device=device)


def measure_nodes(graph: Graph, measure: Callable[[Adjacency], Array], device: Device) -> NodeValues:
    return graph.run(
        lambda rows: NodeValues(graph.labels, graph.deliver(measure(rows)), rows.engine.name), device
    )
