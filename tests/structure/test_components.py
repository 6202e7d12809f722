import doctest

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csgraph

import gpu_graphmine as gm
from gpu_graphmine.structure import components
from tests.structure.shapes import SHAPES, tangled


def numbered(parts):
    return {node: number for number, part in enumerate(parts) for node in part}


@pytest.mark.parametrize("shape", SHAPES)
def test_components_are_numbered_by_their_first_nodes(device, shape):
    found = gm.connected_components(SHAPES[shape], device=device)
    assert found.to_dict() == numbered(nx.connected_components(SHAPES[shape]))


@pytest.mark.parametrize("edges", [60, 130, 400])
@pytest.mark.parametrize("directed", [False, True])
def test_sparse_graphs_around_the_rise_of_a_giant(device, directed, edges):
    graph = tangled(directed, nodes=150, edges=edges)
    expected = numbered(nx.connected_components(graph.to_undirected()))
    assert gm.connected_components(graph, device=device).to_dict() == expected


def test_an_arc_that_only_leaves_the_giant_still_joins(device):
    graph = nx.DiGraph([*((0, leaf) for leaf in (1, 2)), *((node, 0) for node in range(3, 30)), (0, 30)])
    assert set(gm.connected_components(graph, device=device).values()) == {0}


def test_a_large_graph_matches_scipy():
    graph = gm.Graph.from_edges(*np.random.default_rng(0).integers(100_000, size=(2, 70_000)))
    assert (gm.connected_components(graph).array == csgraph.connected_components(graph.to_scipy())[1]).all()


def test_listing_stops_early_and_then_gives_the_rest():
    blocks = components.list_components(gm.as_graph(nx.empty_graph(100)).adjacency)
    assert [len(ends) for _, ends in blocks] == [1, 2, 4, 8, 16, 32, 37]


def test_example():
    assert doctest.testmod(components) == (0, 1)
