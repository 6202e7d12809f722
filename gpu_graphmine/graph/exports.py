"""Results and graphs as other libraries' objects."""

import abc
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph.device_text import DeviceTextLabels, library_of
from gpu_graphmine.graph.labels import Labels

if TYPE_CHECKING:
    from gpu_graphmine.graph.graph import Graph


def label_text(label: Any) -> str | None:
    """A label as it is written to text. A node of a bipartite graph is `side:label`."""
    if isinstance(label, tuple) and len(label) == 2 and isinstance(label[0], str):
        return f"{label[0]}:{label[1]}"
    return None if label is None else str(label)


def arrow_array(column: Array) -> Any:
    """Labels that are neither all integers nor all strings become text, since a column has one type."""
    import pyarrow as pa

    column = to_host(column)
    if column.dtype.kind in "iuf":  # `pa.array` would import pandas, which takes longer than many commands
        values = pa.py_buffer(np.ascontiguousarray(column))
        return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), len(column), [None, values])
    if column.dtype.kind != "O":
        return pa.array(column)
    values = column.tolist()
    return pa.array(
        values if set(map(type, values)) <= {str, type(None)} else map(label_text, values), pa.string()
    )


class Columns(abc.ABC):
    """For results that are a table."""

    @abc.abstractmethod
    def _columns(self) -> Mapping[str, Array | tuple[Labels, Array | None]]:
        """Arrays, or labels with the nodes to take from them; None takes all."""

    def _host_columns(self) -> dict[str, Array]:
        def on_host(column: Any) -> Array:
            if isinstance(column, tuple):
                column = column[0].array if column[1] is None else column[0].take(column[1])
            return to_host(column)

        return {name: on_host(column) for name, column in self._columns().items()}

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self._host_columns())

    def to_arrow(self) -> Any:
        import pyarrow as pa

        return pa.table({name: arrow_array(column) for name, column in self._host_columns().items()})

    def to_cudf(self) -> Any:
        """Columns that are on the GPU stay there."""
        return cudf_frame(self._columns())


def cudf_frame(columns: Mapping[str, Any]) -> Any:
    import cudf

    def on_device(column: Any) -> Any:
        if isinstance(column, tuple):
            labels, nodes = column
            if isinstance(labels, DeviceTextLabels):
                return labels.series if nodes is None else labels.series.take(nodes).reset_index(drop=True)
            column = labels.array if nodes is None else labels.take(nodes)
        return cudf.Series(arrow_array(column) if library_of(column) == "numpy" else column, copy=True)

    return cudf.DataFrame({name: on_device(column) for name, column in columns.items()})


def to_scipy(graph: "Graph") -> Any:
    import scipy.sparse

    rows, shape = graph.on(cpu_engine()), (graph.num_nodes,) * 2
    weights = np.ones(rows.num_arcs) if rows.weights is None else rows.weights
    matrix = scipy.sparse.csr_array((weights, rows.indices, rows.indptr), shape, copy=True)
    if not graph.num_loops:
        return matrix
    loop_weights = np.ones(graph.num_loops) if rows.loop_weights is None else rows.loop_weights
    return matrix + scipy.sparse.csr_array((loop_weights, (rows.loops, rows.loops)), shape)


def to_cugraph(graph: "Graph") -> Any:
    import cugraph

    src, dst = graph.edge_nodes()
    columns: dict[str, Any] = {"src": (graph.labels, src), "dst": (graph.labels, dst)}
    options: dict[str, Any] = {}
    if graph.weighted:
        columns["weight"], options["weight"] = graph.edge_weights(), "weight"
    has_edge = graph.result_engine.xp.zeros(graph.num_nodes, np.bool_)
    has_edge[src] = has_edge[dst] = True
    if graph.labels.are_integers:
        options["vertices"] = cudf_frame({"node": (graph.labels, None)})["node"]
    elif not has_edge.all():
        raise InputError(
            "cuGraph keeps nodes without edges only if labels are integers; this graph would lose some"
        )
    result = cugraph.Graph(directed=graph.directed)
    result.from_cudf_edgelist(cudf_frame(columns), source="src", destination="dst", **options)
    return result


def to_networkx(graph: "Graph") -> Any:
    import networkx as nx

    result = nx.DiGraph() if graph.directed else nx.Graph()
    result.add_nodes_from(graph.labels.host.tolist())
    ends = [column.tolist() for column in graph.edges()]
    if graph.weighted:
        result.add_weighted_edges_from(zip(*ends, graph.edge_weights().tolist(), strict=True))
    else:
        result.add_edges_from(zip(*ends, strict=True))
    return result
