"""RAPIDS objects in and out: on stand-ins checked against the released sources, and with -m gpu for real."""

import ast
import functools
import inspect
import sys
import types
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_graphmine as gm

SOURCES = Path(sys.prefix) / "rapids-sources"
EDGES = {"source": [5, 7, 9, 9, 2], "target": [7, 9, 5, 2, 2], "weight": [1.0, 2.0, 3.0, 4.0, 5.0]}


@pytest.fixture(params=["simulated", pytest.param("hardware", marks=pytest.mark.gpu)])
def rapids(request, monkeypatch):
    if request.param == "hardware":
        return types.SimpleNamespace(
            **{name: pytest.importorskip(name) for name in ("cudf", "cugraph", "nx_cugraph")}
        )
    request.getfixturevalue("simulator")
    from tests.io.rapids_stand_ins import MODULES

    for name, module in MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)
    return types.SimpleNamespace(**MODULES)


def edges(labels):
    frame = pd.DataFrame(EDGES)
    if labels != "integers":
        for end in ("source", "target"):
            frame[end] = ("n" + frame[end].astype(str)).astype(labels)
    return frame


def assert_same(graph, expected):
    assert nx.utils.graphs_equal(graph.to_networkx(), expected.to_networkx())


@pytest.mark.parametrize("labels", ["integers", "str", "category"])
def test_a_cudf_frame_gives_the_graph_of_the_same_pandas_frame(rapids, labels):
    graph = gm.as_graph(rapids.cudf.DataFrame(dict(edges(labels))), directed=False)
    expected = gm.as_graph(edges(labels), directed=False)
    assert_same(graph, expected)
    counts = gm.triangles(graph)
    assert counts.device == "gpu"
    assert counts.to_cudf().to_arrow().to_pydict() == gm.triangles(expected).to_arrow().to_pydict()


@pytest.mark.parametrize("rapids", ["simulated"], indirect=True)
@pytest.mark.parametrize("prefix", [0, "n"])
def test_device_input_never_passes_through_the_host(rapids, simulator, monkeypatch, prefix):
    src, dst = (
        pd.Series(ends).astype(type(prefix)) for ends in np.random.default_rng(0).integers(99, size=(2, 900))
    )
    frame, moved = rapids.cudf.DataFrame({"src": prefix + src, "dst": prefix + dst}), []
    get = simulator.ndarray.get
    monkeypatch.setattr(simulator.ndarray, "get", lambda array: moved.append(array.size) or get(array))
    counts = gm.triangles(frame)
    assert len(counts.to_cudf()["node"]) == 99
    assert len(counts.top(3)) == 3
    assert max(moved) <= 3
    assert simulator.counters["downloaded_rows"] <= 3


def test_a_null_in_cudf_is_an_error_and_not_a_node(rapids):
    frame = rapids.cudf.DataFrame({"src": pd.array([1, None], "Int64"), "dst": [2, 3]})
    with pytest.raises(gm.InputError, match="no value in row 2"):
        gm.triangles(frame)


def test_a_counter_takes_cudf_columns(rapids):
    for labels in ("integers", "str"):
        frame, counter = rapids.cudf.DataFrame(dict(edges(labels))), gm.TriangleCounter()
        counter.update(frame["source"], frame["target"])
        assert counter.count == 1


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("labels", ["integers", "str"])
def test_a_graph_comes_back_from_cugraph_whole(rapids, labels, directed):
    nodes = [100] if labels == "integers" else None
    graph = gm.Graph.from_edges(*map(edges(labels).get, EDGES), directed, nodes)
    assert_same(gm.as_graph(graph.to_cugraph()), graph)


def test_isolated_text_nodes_are_not_lost_to_cugraph(rapids):
    with pytest.raises(gm.InputError, match="would lose"):
        gm.Graph.from_edges(["a"], ["b"], nodes=["c"]).to_cugraph()


def test_an_nx_cugraph_graph_equals_its_networkx_source(rapids):
    source = nx.Graph([(9, (1, 2), {"weight": 2.5}), (9, "x"), ("x", "x", {"weight": 4.0})])
    source.add_node(3)
    graph = gm.as_graph(rapids.nx_cugraph.from_networkx(source, preserve_edge_attrs=True))
    assert_same(graph, gm.as_graph(source))
    assert graph.adjacency.engine.name == "gpu"


@pytest.mark.gpu
def test_a_cupy_sparse_matrix_is_a_graph():
    import cupyx.scipy.sparse

    matrix = nx.to_scipy_sparse_array(nx.karate_club_graph(), dtype=float)
    assert_same(gm.as_graph(cupyx.scipy.sparse.csr_matrix(matrix)), gm.as_graph(matrix))


@functools.cache
def released(*files):
    """The functions, class members and attributes that some released files define, the first of each name."""
    found = {}
    for file in files:
        file, _, owner = file.partition(":")
        if not (SOURCES / file).exists():
            pytest.skip(f"no RAPIDS sources in {SOURCES}; .ci/run shows how to put them there")
        tree = ast.parse((SOURCES / file).read_text())
        scope = next(node for node in tree.body if getattr(node, "name", None) == owner) if owner else tree
        for node in scope.body:
            if isinstance(node, ast.Assign):  # such as a class method that is borrowed from another class
                found.setdefault(ast.unparse(node.targets[0]), node)
            elif isinstance(node, ast.FunctionDef | ast.AnnAssign):
                found.setdefault(getattr(node, "name", None) or node.target.id, node)
    return found


_FRAME = ("cudf/core/indexed_frame.py:IndexedFrame", "cudf/core/frame.py:Frame")
_HOMES = {
    "Series": ("cudf/core/series.py:Series", "cudf/core/single_column_frame.py:SingleColumnFrame", *_FRAME),
    "DataFrame": ("cudf/core/dataframe.py:DataFrame", *_FRAME),
    "Graph": (
        "cugraph/structure/graph_classes.py:Graph",
        "cugraph/structure/graph_implementation/simpleGraph.py:simpleGraphImpl",
    ),
    "CudaGraph": ("nx_cugraph/classes/graph.py:CudaGraph",),
    "concat": ("cudf/core/reshape.py",),
    "from_networkx": ("nx_cugraph/convert.py",),
}


@pytest.mark.parametrize("name", _HOMES)
def test_the_stand_ins_offer_only_what_the_released_wheels_do(simulator, name):
    from tests.io import rapids_stand_ins

    stand_in, real = getattr(rapids_stand_ins, name), released(*_HOMES[name])
    members = vars(stand_in) if inspect.isclass(stand_in) else {name: stand_in}
    for member, value in members.items():
        if inspect.isfunction(value) and isinstance(real.get(member), ast.FunctionDef):
            given = inspect.getfullargspec(value)
            positional, keywords = (
                [a.arg for a in args] for args in (real[member].args.args, real[member].args.kwonlyargs)
            )
            assert positional[: len(given.args)] == given.args
            assert set(given.kwonlyargs) <= {*positional, *keywords}
        elif not member.startswith("_"):
            assert member in real


def test_the_other_members_that_we_use_are_released():
    assert {"_cudagraph", "_is_on_cpu"} <= set(released("nx_cugraph/classes/graph.py:Graph"))
    assert "is_string_dtype" in released("cudf/api/types.py")
    assert "categories" in released("cudf/core/dtypes.py:CategoricalDtype")
