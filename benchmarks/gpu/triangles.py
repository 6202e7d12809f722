"""Exact triangle counts on large graphs, beside the kernels of TRUST and WeTriC.

A peer is a program called `trust` or `wetric` under --peers. It takes a file with the node count, the arc count
and `indptr` as int64, then `indices` as int32. It prints the number of triangles and its kernel's best seconds.
"""

import tempfile
from pathlib import Path

import numpy as np

import gpu_graphmine as gm
from benchmarks.gpu.inputs import large_graphs
from benchmarks.harness import Bench, case, check
from gpu_graphmine.engine import to_host
from gpu_graphmine.graph import Adjacency
from gpu_graphmine.triangle.exact import count_prepared, prepare_count
from gpu_graphmine.triangle.orientation import orient_edges


def _time_peers(bench: Bench, adjacency: Adjacency, expected: int) -> dict[str, float]:
    programs = {name: path for name in ("trust", "wetric") if (path := bench.peer(name))}
    seconds = {}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "graph.csr")
        with path.open("wb") as file:
            header = np.array([adjacency.num_nodes, adjacency.num_arcs])
            for array in (header, adjacency.indptr, adjacency.indices) if programs else ():
                to_host(array).tofile(file)
        for name, program in programs.items():
            count, kernel_seconds = bench.run_program(program, path).result.split()[-2:]
            check(int(count) == expected, f"{name} counts {count} triangles, and graphmine {expected}")
            seconds[name] = float(kernel_seconds)
    return seconds


@case
def large_triangles(bench: Bench) -> None:
    """Exact per-node counts on up to 100 million edges, with and without the orientation."""
    for name, graph in large_graphs(bench, "rmat:22", "communities:100000000", "grid:3000"):
        adjacency = graph.adjacency
        seconds, counts = bench.time(lambda: gm.triangles(graph))
        bench.report(
            graph=name, edges=graph.num_edges, seconds=seconds, edges_per_second=graph.num_edges / seconds
        )
        prepared = prepare_count(adjacency, orient_edges(adjacency))
        kernel_seconds = bench.time(lambda: count_prepared(adjacency.engine, prepared)).seconds
        bench.compare(
            name, "counting", kernel_seconds, _time_peers(bench, adjacency, int(counts.array.sum()) // 3)
        )
