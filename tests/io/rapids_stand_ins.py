"""Stand-ins for cuDF, cuGraph and nx-cugraph on the simulated device, which count what crosses the bus.

They offer only what gpu_graphmine uses. `test_rapids.py` checks each member against the released sources.
"""

import types

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.gpu_checks import simulated_cupy as cupy


def _on_device(values):
    return cupy.ndarray(np.array(values))


class Series:
    __module__ = "cudf.core.series"

    def __init__(self, data=None, *, copy=False):
        if isinstance(data, Series | cupy.ndarray):
            self._held = pd.Series(data._held)
        else:
            cupy.counters["uploads"] += 1
            self._held = data.to_pandas() if isinstance(data, pa.Array) else pd.Series(data)

    def _like(self, held):
        series = Series.__new__(Series)
        series._held = pd.Series(held)
        return series

    def __len__(self):
        return len(self._held)

    @property
    def dtype(self):
        return self._held.dtype

    @property
    def null_count(self):
        return int(self._held.isna().sum())

    def isna(self):
        return self._like(self._held.isna())

    def astype(self, dtype):
        return self._like(self._held.astype(dtype))

    def take(self, indices):
        return self._like(self._held.take(getattr(indices, "_held", indices)))

    def reset_index(self, *, drop=False):
        return self._like(self._held.reset_index(drop=drop))

    def factorize(self):
        codes, labels = self._held.factorize()
        return _on_device(codes), self._like(labels)

    def to_cupy(self):
        assert self.dtype.kind in "biuf"
        return _on_device(self._held.to_numpy())

    def to_arrow(self):
        cupy.counters["downloads"] += 1
        cupy.counters["downloaded_rows"] += len(self)
        return pa.array(self._held.tolist())


class DataFrame:
    __module__ = "cudf.core.dataframe"

    def __init__(self, data=None):
        self._series = {name: Series(column) for name, column in data.items()}

    @property
    def columns(self):
        return pd.Index(self._series)

    def __getitem__(self, arg):
        return self._series[arg]

    def to_arrow(self):
        return pa.table({name: series.to_arrow() for name, series in self._series.items()})


def concat(objs, *, ignore_index=False):
    return objs[0]._like(pd.concat([series._held for series in objs], ignore_index=ignore_index))


class Graph:
    __module__ = "cugraph.structure.graph_classes"

    def __init__(self, *, directed=False):
        self._directed = directed

    def from_cudf_edgelist(
        self, input_df, source="source", destination="destination", *, weight=None, vertices=None
    ):
        names = {"src": source, "dst": destination} | ({"weight": weight} if weight else {})
        edges = pd.DataFrame({own: input_df[name]._held for own, name in names.items()})
        if not self._directed:
            edges = pd.concat([edges, edges.rename(columns={"src": "dst", "dst": "src"})])
        self._edges = edges.drop_duplicates(["src", "dst"]).reset_index(drop=True)
        listed = [] if vertices is None else [vertices._held]
        self._nodes = pd.concat([edges["src"], edges["dst"], *listed]).drop_duplicates().sort_values()

    def is_directed(self):
        return self._directed

    def nodes(self):
        return Series._like(None, self._nodes)

    def decompress_to_edgelist(self, return_unrenumbered_edgelist=True):
        return DataFrame({name: Series._like(None, column) for name, column in self._edges.items()})


class CudaGraph:
    __module__ = "nx_cugraph.classes.graph"
    src_indices = dst_indices = edge_values = edge_masks = id_to_key = None

    def number_of_nodes(self):
        return len(self.id_to_key)

    def is_directed(self):
        return False

    def is_multigraph(self):
        return False


def from_networkx(graph, *, preserve_edge_attrs=False):
    result, numbers = CudaGraph(), {node: number for number, node in enumerate(graph)}
    arcs = [(numbers[u], numbers[v], data.get("weight")) for u in graph for v, data in graph[u].items()]
    src, dst, weights = zip(*arcs, strict=True)
    result.src_indices, result.dst_indices = (_on_device(np.array(ends, np.int32)) for ends in (src, dst))
    result.edge_values = {"weight": _on_device([-99.0 if weight is None else weight for weight in weights])}
    result.edge_masks = {"weight": _on_device([weight is not None for weight in weights])}
    result.id_to_key = list(graph)
    return result


MODULES = {
    "cudf": types.SimpleNamespace(
        Series=Series, DataFrame=DataFrame, concat=concat, api=types.SimpleNamespace(types=pd.api.types)
    ),
    "cugraph": types.SimpleNamespace(Graph=Graph),
    "nx_cugraph": types.SimpleNamespace(from_networkx=from_networkx),
}
