"""Graphs as flat arrays, their labels, and per-node results."""

from gpu_graphmine.graph.adjacency import Adjacency, build_adjacency
from gpu_graphmine.graph.graph import Graph
from gpu_graphmine.graph.labels import BipartiteLabels, Labels
from gpu_graphmine.graph.values import NodeValues

__all__ = ["Adjacency", "BipartiteLabels", "Graph", "Labels", "NodeValues", "build_adjacency"]
