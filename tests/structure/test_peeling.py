import doctest
import itertools

import networkx as nx
import pytest

import gpu_graphmine as gm
from gpu_graphmine.structure import cores, trusses
from tests.structure.shapes import SHAPES, rows_of, simplified, tangled

each_shape = pytest.mark.parametrize("shape", SHAPES)


def slow_truss_numbers(graph):
    numbers = {}
    for k in itertools.count(2):
        graph = nx.k_truss(graph, k)
        if not graph:
            return numbers
        numbers |= dict.fromkeys(map(frozenset, graph.edges), k)


def truss_numbers(graph, device="auto"):
    rows = rows_of(gm.truss_number(graph, device=device))
    numbers = {frozenset((u, v)): number for u, v, number in rows}
    assert len(numbers) == len(rows)
    return numbers


@each_shape
def test_cores_and_layers_match_networkx(device, shape):
    graph = SHAPES[shape]
    assert gm.core_number(graph, device=device).to_dict() == nx.core_number(graph)
    assert gm.onion_layers(graph, device=device).to_dict() == nx.onion_layers(graph)


@each_shape
def test_truss_numbers_match_repeated_pruning(device, shape):
    assert truss_numbers(SHAPES[shape], device) == slow_truss_numbers(SHAPES[shape])


def test_direction_weights_and_loops_do_not_count(device):
    graph = tangled(directed=True)
    assert gm.core_number(graph, device=device).to_dict() == nx.core_number(simplified(graph))
    assert truss_numbers(graph, device) == slow_truss_numbers(simplified(graph))


@pytest.mark.parametrize("k", [None, 0, 7, 99])
@pytest.mark.parametrize("directed", [False, True])
def test_a_core_keeps_weights_loops_and_direction(device, directed, k):
    graph = tangled(directed)
    core = gm.k_core(graph, k, device=device)
    assert core.directed == directed
    assert core.to_networkx().adj == graph.subgraph(nx.k_core(simplified(graph), k)).adj


@pytest.mark.parametrize("k", [-1, 2, 4, 5, 2**40])
def test_a_truss_keeps_its_weights(device, k):
    graph = tangled(directed=False, edges=300)
    truss = gm.k_truss(graph, k, device=device).to_networkx()
    assert simplified(truss).adj == nx.k_truss(simplified(graph), k).adj


def test_subgraphs_of_a_graph_on_the_device(device):
    graph = gm.Graph.from_edges([1, 2, 3, 3], [2, 3, 1, 4], [5.0, 6.0, 7.0, 8.0], device=device)
    for part in (gm.k_core(graph), gm.k_truss(graph, 3)):
        assert part.adjacency.engine.name == device
        assert rows_of([*part.edges(), part.edge_weights()]) == [(1, 2, 5), (1, 3, 7), (2, 3, 6)]


def test_a_core_of_a_bipartite_graph_keeps_its_sides():
    graph = gm.Graph.from_edges([0, 1, 1, 2, 2], [1, 1, 2, 1, 2], bipartite=("user", "item"))
    assert gm.k_core(graph, 2).nodes().tolist() == [("user", 1), ("user", 2), ("item", 1), ("item", 2)]


def test_layers_wide_enough_for_several_threads():
    graph = nx.powerlaw_cluster_graph(4000, 4, 0.6, seed=0)
    graph.add_edges_from(nx.gnm_random_graph(4000, 3000, seed=0).edges)
    assert gm.onion_layers(graph).to_dict() == nx.onion_layers(graph)
    assert truss_numbers(graph) == slow_truss_numbers(graph)


def test_narrow_layers_share_one_launch(simulator):
    graph = gm.as_graph(nx.path_graph(400))
    assert gm.onion_layers(graph, device="gpu").array.max() == 200
    assert sum(cost.warp_steps > 1000 for _, cost in simulator.launch_costs) <= 2  # a scan, then all layers


@pytest.mark.parametrize("module", [cores, trusses])
def test_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
