"""What a job sends between host and device depends on its rounds, and never on its nodes, edges or groups."""

import numpy as np
import pytest

import gpu_graphmine as gm


def copies(count):
    """Copies of one small graph take the same rounds, however many they are."""
    one = np.array([(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (0, 3), (3, 4), (4, 5), (5, 6), (4, 7)])
    return tuple((one + 8 * np.arange(count)[:, None, None]).reshape(-1, 2).T)


def stream(edges):
    counter = gm.TriangleCounter(device="gpu")
    counter.update(*edges)
    return counter.count


def events(edges):
    return {"a": edges[0], "b": edges[1], "time": edges[1] % 8}


JOBS = {
    **{
        name: lambda edges, name=name: getattr(gm, name)(gm.Graph.from_edges(*edges), device="gpu")
        for name in """triangles clustering core_number truss_number connected_components pagerank anomalies
        spreaders""".split()
    },
    "stream": stream,
    "summarize": lambda edges: gm.summarize(edges, directed=False, iterations=2, device="gpu"),
    "simulate": lambda edges: gm.simulate(edges, edges[0], runs=3, directed=False, device="gpu"),
    "connect": lambda edges: gm.connect(edges, edges[0], device="gpu"),
    "sparsify": lambda edges: gm.sparsify(
        edges, (edges[0] // 8, edges[1], edges[1]), rounds=3, directed=True, device="gpu"
    ),
    "timecrunch": lambda edges: gm.timecrunch(events(edges), 8, "vanilla", device="gpu"),
    "dense": lambda edges: gm.dense_blocks(events(edges), 1, method="dcube", device="gpu"),
    "sharing": lambda edges: gm.sharing(edges, fee=0.4, runs=2, time_limit=0, device="gpu"),
    "stages": lambda edges: gm.stages((edges[0], edges[1] % 8, edges[1]), 2, restarts=1, device="gpu"),
    "tucker": lambda edges: gm.tucker(events((edges[0], edges[1] % 8)), 2, sweeps=2, device="gpu"),
}


@pytest.mark.parametrize("name", JOBS)
def test_eight_times_the_graph_takes_hardly_more_traffic(simulator, name):
    totals = []
    for count in (20, 160):
        simulator.counters.clear()
        JOBS[name](copies(count))
        totals.append(sum(count for kind, count in simulator.counters.items() if "bytes" not in kind))
    assert 0 < totals[1] <= 1.5 * totals[0]
