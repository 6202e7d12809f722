"""Graphs from and to other libraries' objects, and the container of saved objects."""

import collections

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import gpu_graphmine as gm
from gpu_graphmine.io.saved import read_saved, write_saved


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("spread", [1, 3, 10**15])
def test_rows_merge_as_documented(device, directed, spread):
    rng = np.random.default_rng(spread)
    src, dst = (rng.integers(-4, 12, 150) * spread for _ in range(2))
    weights, listed = rng.integers(1, 3, 150), collections.defaultdict(list)
    for u, v, weight in zip(src.tolist(), dst.tolist(), weights.tolist(), strict=True):
        listed[u, v].append(weight)
    expected = nx.DiGraph() if directed else nx.Graph()
    for (u, v), forth in listed.items():
        back = [] if directed or u == v else listed.get((v, u), [])
        expected.add_edge(u, v, weight=sum(forth + back))
    graph = gm.Graph.from_edges(src, dst, weights, directed, device=device)
    assert nx.utils.graphs_equal(graph.to_networkx(), expected)
    assert graph.num_edges + graph.num_loops == expected.number_of_edges()
    assert (graph.to_scipy() != nx.to_scipy_sparse_array(expected, sorted(expected))).nnz == 0


def polars_frame(columns):
    return pytest.importorskip("polars").DataFrame(columns)


@pytest.mark.parametrize("frame", [pd.DataFrame, polars_frame, pa.table, pa.record_batch, dict])
@pytest.mark.parametrize("labels", [[1, 2**62 + 1, -3], ["007", "NA", "7"]])
def test_frames_keep_labels_and_weights(frame, labels):
    a, b, c = labels
    graph = gm.as_graph(frame({"weight": [1.0, 2.5], "dst": [b, c], "src": [a, b]}), directed=True)
    assert sorted(graph.to_networkx().edges(data="weight"), key=lambda edge: edge[2]) == [
        (a, b, 1),
        (b, c, 2.5),
    ]


def test_arrays_matrices_and_lists_are_graphs(engine):
    source = nx.gnm_random_graph(20, 70, seed=1)
    rows, matrix = np.array(source.edges), nx.to_scipy_sparse_array(source)
    forms = [
        rows,
        list(source.edges),
        tuple(rows.T),
        engine.asarray(rows),
        matrix,
        scipy.sparse.lil_matrix(matrix),
    ]
    for form in forms:
        assert gm.triangles(form).to_dict() == nx.triangles(source)
    assert (gm.as_graph(matrix).directed, gm.as_graph(scipy.sparse.triu(matrix)).directed) == (False, True)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (pd.DataFrame({"src": [1, None], "dst": [1, 2]}), "no label in row 2"),
        ((np.array([2.0**60]), [1]), "float"),
        (([1], [2], [np.inf]), "finite"),
        (([1, 2], [2]), "2 labels"),
        (scipy.sparse.eye(2, 3), "bipartite=True"),
        (np.ones((4, 4)), "cannot make a graph"),
        ({1: [2], 2: [1]}, "cannot make a graph"),
    ],
)
def test_what_is_not_a_graph_is_refused(graph, message):
    with pytest.raises((gm.InputError, TypeError), match=message):
        gm.as_graph(graph, directed=True)


def test_a_missing_label_in_a_polars_frame_is_refused():
    with pytest.raises(gm.InputError, match="no label in row 2"):
        gm.as_graph(polars_frame({"src": ["a", None], "dst": ["a", "b"]}), directed=True)


def test_node_values_are_a_read_only_mapping_and_a_table():
    counts = gm.triangles([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    assert dict(counts) == {"a": 1, "b": 1, "c": 1, "d": 0}
    assert ("d" in counts, 0 in counts, counts.top(2)) == (True, False, [("a", 1), ("b", 1)])
    table = {"node": list("abcd"), "value": [1, 1, 1, 0]}
    assert counts.to_pandas().to_dict("list") == counts.to_arrow().to_pydict() == table
    with pytest.raises(ValueError, match="read-only"):
        counts.array[0] = 5


def test_the_sides_of_a_bipartite_graph_have_their_own_labels():
    counts = gm.triangles(gm.as_graph(pd.DataFrame({"user": [1, 2, 3], "movie": [2, 3, 1]}), bipartite=True))
    assert (len(counts), counts["movie", 1]) == (6, 0)
    assert counts.to_arrow()["node"][0].as_py() == "user:1"


def test_a_saved_file_is_whole_or_refused(tmp_path):
    path = tmp_path / "saved"
    write_saved(path, "triangle-counter", 99, {"a": 1}, {"x": np.arange(6).reshape(2, 3)})
    assert read_saved(path).arrays["x"].tolist() == [[0, 1, 2], [3, 4, 5]]
    with pytest.raises(gm.InputError, match="upgrade"):
        gm.load(path)
    data = path.read_bytes()
    for damaged in (data[:-1], data[:20], data[:-40] + b"\x07" + data[-39:], b"1 2\n"):
        path.write_bytes(damaged)
        with pytest.raises(gm.InputError, match=r"damaged|not a file"):
            gm.load(path)
