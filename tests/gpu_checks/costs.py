"""What each hot job costs on the simulated device. `python -m tests.gpu_checks.costs` prints the table."""

import functools
from typing import NamedTuple
from unittest import mock

import numpy as np

import gpu_graphmine as gm
from benchmarks import graphs
from gpu_graphmine.engine import devices
from gpu_graphmine.rank import push_scheduler

WARP = 32
GRAPHS = {
    "rmat": lambda: graphs.rmat(10),
    "star": lambda: (np.zeros(10_000, np.int64), np.arange(1, 10_001)),
    "grid": lambda: graphs.grid(58),
}


class Costs(NamedTuple):
    longest_item_share: float
    """The fraction of a launch's steps for which its longest item occupies a warp, over all launches of at least
    a step per edge. Its inverse is the number of warps that the launches can keep busy."""
    lane_utilization: float
    atomics_per_edge: float
    synchronizations: int
    uploaded_bytes_per_edge: float
    downloaded_bytes: int
    """Beyond 16 bytes a node, for the labels and one result."""


def count_stream(edges, **options):
    counter = gm.TriangleCounter(device="gpu", **options)
    counter.update(*edges)
    return counter.count


def recommend_by_push(edges):
    with mock.patch.object(push_scheduler, "MIN_GRAPH_SIZE", 0):
        return gm.recommend(
            edges, edges[1][:: len(edges[1]) // 12], 5, alpha=0.3, directed=False, device="gpu"
        )


JOBS = {
    "triangles": lambda edges: gm.triangles(edges, device="gpu"),
    "exact-stream": lambda edges: count_stream(edges, method="exact"),
    "sampled-stream": lambda edges: count_stream(edges, budget=len(edges[0]) // 4),
    "pagerank": lambda edges: gm.pagerank(edges, directed=False, device="gpu"),
    "recommend": recommend_by_push,
    "cores": lambda edges: gm.core_number(edges, device="gpu"),
    "trusses": lambda edges: gm.k_truss(gm.Graph.from_edges(*edges, device="gpu"), 4),
    "summary": lambda edges: gm.summarize(gm.Graph.from_edges(*edges, device="gpu"), iterations=2),
}


@functools.cache
def get_edges(graph_name):
    return graphs.simple(GRAPHS[graph_name]())


def measure_costs(simulator, job_name, graph_name):
    edges = get_edges(graph_name)
    edge_count, node_count = len(edges[0]), int(np.max(edges)) + 1
    simulator.counters.clear()
    simulator.launch_costs.clear()
    JOBS[job_name](edges)

    def sum_field(name, min_steps=0):
        return sum(getattr(cost, name) for _, cost in simulator.launch_costs if cost.lane_steps >= min_steps)

    return Costs(
        WARP * sum_field("longest_item", edge_count) / sum_field("lane_steps", edge_count),
        sum_field("lane_steps") / (WARP * sum_field("warp_steps")),
        sum_field("global_atomics") / edge_count,
        simulator.counters["synchronizations"],
        simulator.counters["uploaded_bytes"] / edge_count,
        max(simulator.counters["downloaded_bytes"] - 16 * node_count, 0),
    )


if __name__ == "__main__":
    from tests.conftest import _simulated_engine

    devices.find_gpu = _simulated_engine
    print(f"{'':20}", *Costs._fields)
    for job_name in JOBS:
        for graph_name in GRAPHS:
            costs = measure_costs(_simulated_engine().xp, job_name, graph_name)
            columns = (f"{value:{len(name)}.5g}" for name, value in costs._asdict().items())
            print(f"{job_name:15}{graph_name:5}", *columns, flush=True)
