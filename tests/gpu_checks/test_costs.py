"""Bounds on each hot job's cost counters, which stand in for a GPU's timings. `costs.py` defines them."""

import pytest

import gpu_graphmine as gm
from tests.gpu_checks.costs import GRAPHS, JOBS, Costs, get_edges, measure_costs

# Lane utilization has a lower bound, and the others upper bounds. Each edge is uploaded once, as 16 bytes.
# The graphs have 10,000 edges, whose adjacency takes 80,000 bytes. A stream reads its 41 kB of sums a few times.
BOUNDS = {
    "triangles": Costs(0.03, 0.5, 2.0, 26, 16.1, 1000),
    "exact-stream": Costs(0.03, 0.5, 5.5, 40, 16.1, 155_000),
    "sampled-stream": Costs(0.12, 0.4, 50, 210, 16.1, 155_000),
    "pagerank": Costs(0.04, 0.6, 0.8, 42, 16.1, 5000),
    "recommend": Costs(0.17, 0.25, 3.5, 55, 17.5, 16_000),
    "cores": Costs(0.12, 0.7, 2.6, 18, 16.1, 1000),
    "trusses": Costs(0.075, 0.45, 22, 34, 16.1, 0),
    "summary": Costs(0.045, 0.4, 17, 270, 17.0, 0),
}


def find_violations(costs, bounds):
    return {
        name: value
        for name, value, bound in zip(Costs._fields, costs, bounds, strict=True)
        if (value < bound if name == "lane_utilization" else value > bound)
    }


@pytest.mark.parametrize("graph_name", GRAPHS)
@pytest.mark.parametrize("job_name", JOBS)
def test_costs_are_within_their_bounds(simulator, job_name, graph_name):
    assert find_violations(measure_costs(simulator, job_name, graph_name), BOUNDS[job_name]) == {}


@pytest.mark.parametrize(
    ("job_name", "graph_name", "counter"),
    [("summary", "star", "longest_item_share"), ("triangles", "grid", "lane_utilization")],
)
def test_a_warp_for_every_row_violates_the_bounds(simulator, monkeypatch, job_name, graph_name, counter):
    monkeypatch.setattr("gpu_graphmine.engine.gpu._LANES_BY_LENGTH", ((1 << 62, 32),))
    assert counter in find_violations(measure_costs(simulator, job_name, graph_name), BOUNDS[job_name])


def test_downloading_the_graph_violates_the_bounds(simulator, monkeypatch):
    monkeypatch.setitem(
        JOBS, "triangles", lambda edges: gm.as_graph(edges, False, build_device="gpu").adjacency
    )
    assert "downloaded_bytes" in find_violations(
        measure_costs(simulator, "triangles", "rmat"), BOUNDS["triangles"]
    )


def test_peeling_reads_its_state_far_less_often_than_once_a_round(simulator):
    graph = gm.Graph.from_edges(*get_edges("grid"), device="gpu")
    simulator.counters.clear()
    layers = gm.onion_layers(graph).array
    assert 8 * simulator.counters["synchronizations"] < int(layers.max())


def test_a_pagerank_sweep_is_one_launch_and_few_are_read(simulator):
    graph = gm.Graph.from_edges(*get_edges("grid"), device="gpu")
    gm.pagerank(graph, tol=0.5)
    simulator.counters.clear()
    simulator.launch_costs.clear()
    gm.pagerank(graph, personalization=[0])
    sweep_count = sum("sweep_vector" in name for name, _ in simulator.launch_costs)
    assert simulator.counters["launches"] <= sweep_count + 2
    assert 4 * simulator.counters["synchronizations"] <= sweep_count
