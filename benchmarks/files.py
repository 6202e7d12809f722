"""From a file to a built graph."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

import gpu_graphmine as gm
from benchmarks.harness import Bench, case, check


def _pandas_and_scipy(path: Path, engine: str) -> scipy.sparse.csr_array:
    frame = pd.read_csv(path, engine=engine)
    ids, labels = pd.factorize(pd.concat([frame["source"], frame["target"]], ignore_index=True))
    ends = tuple(ids.astype(np.int32).reshape(2, -1))
    arcs = scipy.sparse.csr_array((np.ones(len(frame), np.bool_), ends), (len(labels), len(labels)))
    return arcs + arcs.T


@case
def read_files(bench: Bench) -> None:
    """A CSV file to an undirected graph, beside pandas (with each of its fast parsers) and SciPy."""
    for name, (src, dst) in bench.inputs("communities:5000000"):
        numbered = pd.DataFrame({"source": src, "target": dst})
        frames = {"integers": numbered, "sparse integers": numbered * 1_000_003}
        for kind, frame in (frames | {"strings": "user_" + numbered.astype(str)}).items():
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "edges.csv")
                frame.to_csv(path, index=False)
                ours = bench.time(lambda: gm.read_graph(path, directed=False, device=bench.device))
                peers = {}
                for engine in ("c", "pyarrow"):
                    peers[f"pandas-{engine}"], matrix = bench.time(lambda: _pandas_and_scipy(path, engine))
                    entries = 2 * ours.result.num_edges + ours.result.num_loops
                    check(matrix.nnz == entries, f"pandas and graphmine read different edges from {name}")
                bench.compare(name, kind, ours.seconds, peers)
