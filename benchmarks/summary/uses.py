"""A summary at rest and in use: the saved file, queries and PageRank."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import gpu_graphmine as gm
from benchmarks.harness import Bench, case, check
from benchmarks.summary.common import check_lossless, graphs
from gpu_graphmine.engine import cpu_engine, to_host
from gpu_graphmine.summary.encoding import encode
from gpu_graphmine.summary.quotient import unmerged

_QUERIES = 10**6


def _unsummarized(graph: gm.Graph) -> gm.Summary:
    """Every edge as an addition, which measures the codec alone."""
    rows = graph.adjacency
    return gm.Summary(graph.labels, encode(rows, *unmerged(rows)), graph.num_edges, "none", 0.0, "cpu")


@case
def summary_file(bench: Bench) -> None:
    """Bits per edge of the saved file, beside the same codec on the graph itself."""
    for directed, usual in (
        (False, ("ego-facebook", "dblp-2010", "ego-twitter", "cnr-2000")),
        (True, ("cnr-2000",)),
    ):
        for name, graph in graphs(bench, *usual, directed=directed):
            summary = gm.summarize(graph, device=bench.device)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "summary"
                plain = _unsummarized(graph).save(path)
                saving, loading = bench.time(lambda: summary.save(path)), bench.time(lambda: gm.load(path))
            check_lossless(loading.result, graph)
            bench.report(
                graph=name,
                directed=directed,
                relative_size=summary.relative_size,
                **saving.result._asdict(),
                unsummarized_bits_per_edge=plain.bits_per_edge,
                save=saving.seconds,
                load=loading.seconds,
            )


@case
def summary_queries(bench: Bench) -> None:
    """A million neighbour and edge queries at random nodes, restoring, and PageRank on the summary."""
    for name, graph in graphs(bench, "cnr-2000", "communities:1000000"):
        summary, device = gm.summarize(graph, device=bench.device), bench.device
        rows, labels = graph.on(cpu_engine()), graph.labels.host

        matrix = csr_array((np.ones(rows.num_arcs, np.bool_), rows.indices, rows.indptr), (len(labels),) * 2)
        matrix = matrix + csr_array((np.ones(len(rows.loops), np.bool_), (rows.loops,) * 2), matrix.shape)
        nodes = np.random.default_rng(0).integers(len(labels), size=_QUERIES)
        others = (nodes + 1) % len(labels)
        asked = labels[nodes], labels[others]
        listing = bench.time(lambda: summary.neighbors_of(asked[0], device=device))
        check(
            np.array_equal(to_host(listing.result.labels), labels[matrix[nodes].indices]), "wrong neighbours"
        )
        probing = bench.time(lambda: summary.has_edges(*asked, device=device))
        check(np.array_equal(to_host(probing.result), matrix[nodes, others]), "wrong edges")
        single = bench.time(lambda: [summary.neighbors(label) for label in asked[0][:1000].tolist()])
        bench.report(
            graph=name,
            nodes_per_second=_QUERIES / listing.seconds,
            pairs_per_second=_QUERIES / probing.seconds,
            one_node=single.seconds / 1000,
            restore=bench.time(lambda: summary.restore(device=device)).seconds,
        )
        ours, plain = (
            bench.time(job)
            for job in (lambda: summary.pagerank(device=device), lambda: gm.pagerank(graph, device=device))
        )
        check(abs(ours.result.array - plain.result.array).sum() <= 2e-6, "the two PageRanks differ")
        bench.report(graph=name, pagerank_on_summary=ours.seconds, pagerank_on_graph=plain.seconds)
