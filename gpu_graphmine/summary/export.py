"""The parts of a summary as tables and as other libraries' graphs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.graph import Graph, Labels
from gpu_graphmine.summary.encoding import Encoding


class SummaryGraphs(NamedTuple):
    summary: Any
    additions: Any
    removals: Any


def _graphs(labels: Labels, encoding: Encoding) -> dict[str, Graph]:
    numbers = Labels(encoding.engine.xp.arange(encoding.links.num_nodes, dtype=np.int64))
    return {
        "superedges": Graph(numbers, encoding.links),
        "additions": Graph(labels, encoding.additions),
        "removals": Graph(labels, encoding.removals),
    }


def tables(labels: Labels, encoding: Encoding) -> dict[str, dict[str, Array]]:
    result = {"supernodes": {"node": labels.array.copy(), "supernode": encoding.supernodes.astype(np.int64)}}
    for name, graph in _graphs(labels, encoding).items():
        result[name] = dict(zip(("source", "target"), graph.edges(), strict=True))
    return result


def converted(labels: Labels, encoding: Encoding, convert: Callable[[Graph], Any]) -> SummaryGraphs:
    return SummaryGraphs(*map(convert, _graphs(labels, encoding).values()))


def cugraph_graphs(labels: Labels, encoding: Encoding) -> SummaryGraphs:
    def convert(graph: Graph) -> Any:
        # cuGraph cannot hold a node with a text label and no edge, and most nodes have no correction.
        if not graph.labels.are_integers:
            graph = Graph.from_edges(*graph.edges(), directed=graph.directed, build_device="cpu")
        return graph.to_cugraph()

    return converted(labels, encoding, convert)


def networkx_graphs(labels: Labels, encoding: Encoding) -> SummaryGraphs:
    graphs = converted(labels, encoding, Graph.to_networkx)
    starts, members = encoding.blocks.members
    names, cuts = labels.take(members).tolist(), starts.tolist()
    for supernode, attributes in graphs.summary.nodes(data=True):
        attributes["members"] = names[cuts[supernode] : cuts[supernode + 1]]
        attributes["size"] = len(attributes["members"])
    return graphs
