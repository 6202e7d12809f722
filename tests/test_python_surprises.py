"""Common idioms do what their user means, or raise."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import gpu_graphmine as gm
from gpu_graphmine.generators import community_edges
from gpu_graphmine.triangle.stream.state import Run

EDGES = pd.DataFrame({"src": [10, 20, 30, 30], "dst": [20, 30, 10, 40], "rating": [1.0, 2, 3, 4]})


def test_results_are_their_values_to_numpy_and_pandas():
    counts = gm.triangles(EDGES)
    assert pd.DataFrame({"count": counts})["count"].tolist() == [1, 1, 1, 0]
    assert np.mean(counts) == 0.75
    assert pd.Series(counts).to_dict() == counts.to_dict()
    assert gm.Graph.from_edges([], [], nodes=counts).nodes().tolist() == [10, 20, 30, 40]
    assert len(gm.recommend(gm.as_graph(EDGES, False), counts)) == 4


def test_a_series_gives_seeds_or_weights_or_an_error():
    graph = gm.as_graph(EDGES, False)

    def rank(seeds):
        return pytest.approx(gm.pagerank(graph, personalization=seeds).to_dict(), abs=1e-5)

    assert rank([10, 40]).expected == rank(pd.Series([10, 40], index=[0, 2]))
    assert rank({10: 3, 40: 1}).expected == rank(pd.Series({10: 3, 40: 1}))
    with pytest.raises(gm.InputError, match="tolist"):
        rank(pd.Series({10: 20, 30: 40}))


def test_an_argument_for_building_is_not_ignored_on_a_built_graph():
    unweighted, weighted = gm.as_graph(EDGES, False), gm.as_graph(EDGES, False, weight="rating")
    assert gm.as_graph(weighted, weight="rating").weighted
    for graph, options in [
        (unweighted, {"weight": "rating"}),
        (weighted, {"weight": "time"}),
        (unweighted, {"source": "src"}),
        (nx.path_graph(3), {"bipartite": True}),
        (([1], [2]), {"weight": "rating"}),
    ]:
        with pytest.raises(gm.InputError, match=next(iter(options))):
            gm.as_graph(graph, False, **options)


def test_reciprocal_weights_are_halved_for_all_edges_or_none(device):
    def get_weights(weights):
        return gm.Graph.from_edges([1, 2, 2, 3], [2, 1, 3, 2], weights, device=device).edge_weights().tolist()

    assert get_weights([3, 3, 4, 4]) == [3, 4]
    assert get_weights([3, 3, 3, 4]) == [6, 7]


def test_probabilities_of_one_are_kept():
    graph = nx.DiGraph([(index, 0, {"weight": 1.0}) for index in range(1, 5)])
    for source in (graph, nx.to_scipy_sparse_array(graph, range(5), dtype=float)):
        assert gm.simulate(source, [1], runs=50).sizes.min() == 2
    assert gm.simulate(nx.DiGraph(graph.edges), [1], runs=50).sizes.min() == 1


def test_an_unnamed_column_of_probabilities_is_asked_about(tmp_path):
    (tmp_path / "edges.txt").write_text("1 2 0.9\n3 2 0.9\n")
    with pytest.raises(gm.InputError, match="column 3"):
        gm.simulate(tmp_path / "edges.txt", [1], directed=True)


def test_a_node_called_omega_is_an_ordinary_node():
    seen = [(1, "omega", 0), (1, "b", 1), (1, "c", 2)]
    assert gm.sparsify([("omega", "b"), ("b", "c")], seen, 2, directed=True).graph.num_edges == 2


def test_frames_with_categories_or_mixed_columns_give_the_same_graph():
    frame = pl.from_pandas(EDGES[["src", "dst"]].astype(str))
    for variant in (frame.cast(pl.Categorical), EDGES.astype({"src": str})):
        assert gm.triangles(variant).to_dict() == gm.triangles(frame).to_dict()
    with pytest.raises(gm.InputError, match="collect"):
        gm.triangles(frame.lazy())


def test_among_may_name_nodes_on_the_users_own_side():
    ratings = {"user": [1, 1, 2, 2], "movie": [1, 2, 2, 3]}
    [top] = gm.recommend(ratings, [("movie", 1)], among=[2, 3], bipartite=True)
    assert list(top) == [("movie", 2), ("movie", 3)]


def test_edge_weighted_methods_read_frames_by_their_headers():
    model = gm.EdgeWeightedPPR.fit([1, 2, 3, 1], [2, 3, 1, 3], ["a", "b", "a", "b"])
    queries = {"b": [0.2, 0.7], "a": [0.8, 0.3]}
    expected = model.query({"a": 0.3, "b": 0.7}).to_dict()
    for frame in (pd.DataFrame(queries), pl.DataFrame(queries)):
        assert model.query_many(frame)[1].to_dict() == pytest.approx(expected)
    assert model.learn(pd.DataFrame({"lower": [3], "higher": [2]})) == model.learn([(2, 3)])


def test_threads_may_share_a_counter_and_a_dense_stream():
    src, dst = community_edges(4000)
    counter, stream = gm.TriangleCounter(), gm.DenseStream(2)

    def feed(offset):
        for first in range(50 * offset, len(src), 200):
            columns = src[first : first + 50], dst[first : first + 50]
            counter.update(*columns)
            stream.update(columns)
            assert counter.count >= 0 and stream.block().mass > 0

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(feed, range(4)))
    assert counter.count == gm.triangles((src, dst)).array.sum() // 3
    assert pickle.loads(pickle.dumps(stream)).block() == stream.block()


def test_ctrl_c_leaves_a_counter_usable(monkeypatch):
    src, dst = community_edges(30_000)
    counter, register = gm.TriangleCounter(memory="8MB"), Run._register

    def register_and_interrupt(*args):
        signal.raise_signal(signal.SIGINT)
        return register(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "_register", register_and_interrupt)
        counter.update(src.astype(np.int32).repeat(4), dst.repeat(4))
    done = counter.changes
    assert 0 < done < 4 * len(src)
    counter.update(src.repeat(4)[done:], dst.repeat(4)[done:])
    assert counter.count == gm.triangles((src, dst)).array.sum() // 3
