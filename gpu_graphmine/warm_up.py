"""Runs the main jobs on a small graph, so that CuPy compiles the array operations that they use."""

import numpy as np

import gpu_graphmine as gm
from gpu_graphmine.generators import community_edges, with_deletions

_EDGE_COUNT = 200_000


def warm_up_gpu() -> None:
    src, dst = community_edges(_EDGE_COUNT)
    for directed in (False, True):
        graph = gm.as_graph((src, dst), directed, build_device="gpu")
        users = graph.nodes()[:8]
        gm.summarize(graph, iterations=1, device="gpu")
        gm.pagerank(graph, tol=0.1, device="gpu")
        gm.recommend(graph, users, device="gpu")
        gm.personalized_pagerank(graph, users[:, np.newaxis], top=1, tol=0.1, device="gpu")
    for measure in (gm.triangles, gm.core_number, gm.connected_components):
        measure((src, dst), device="gpu")
    for budget in (None, _EDGE_COUNT // 2):
        counter = gm.TriangleCounter(budget=budget, device="gpu")
        counter.update(*with_deletions(src, dst, 0.1, 0))
        counter.top()
