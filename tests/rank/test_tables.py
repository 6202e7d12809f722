import numpy as np
import pytest

import gpu_graphmine as gm
from tests.io.test_rapids import rapids  # noqa: F401
from tests.rank.oracles import graph_of, random_weights
from tests.rank.test_recommend import RATINGS

SETS = [[3], {4: 1, 5: 2}, 59]


def rows_of(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def test_full_results_have_a_row_for_each_set_and_node():
    results = gm.personalized_pagerank(graph_of(random_weights(0)), SETS)
    assert list(results.to_pandas()) == ["set", "node", "score"]
    assert rows_of(results.to_arrow()) == [
        (position, *pair) for position, scores in enumerate(results) for pair in scores.items()
    ]


def test_top_results_have_ranks():
    results = gm.personalized_pagerank((["a", "b"], ["b", "c"]), ["c", "a"], 2, directed=False)
    assert results.to_pandas().drop(columns="score").to_dict("list") == {
        "set": [0, 0, 1, 1],
        "rank": [1, 2, 1, 2],
        "node": ["b", "c", "b", "a"],
    }
    assert results.to_pandas()["score"].tolist() == [*results[0].values(), *results[-1].values()]


def test_users_and_items_go_under_their_own_labels():
    frame = gm.recommend(RATINGS, [3, 1], bipartite=True).to_pandas()
    assert list(frame) == ["user", "rank", "item", "score"]
    assert frame.iloc[:, :3].to_numpy().tolist() == [[3, 1, 2], [3, 2, 1], [1, 1, 3], [1, 2, 4]]


def test_users_of_both_sides_keep_their_side():
    table = gm.recommend(RATINGS, [1, ("movieId", 1)], 1, bipartite=True).to_arrow()
    assert table["user"].to_pylist() == ["userId:1", "movieId:1"]
    assert table["node"].to_pylist() == ["movieId:3", "userId:2"]


@pytest.mark.parametrize("users", [[], [3]])
def test_no_recommendations_make_an_empty_table(users):
    table = gm.recommend(gm.Graph.from_edges([1, 2], [2, 3], directed=True), users).to_arrow()
    assert (table.column_names, table.num_rows) == (["user", "rank", "node", "score"], 0)


def test_results_index_like_a_list():
    results = gm.personalized_pagerank(graph_of(random_weights(0)), SETS, 2)
    assert results[1:] == [results[1], results[-1]]
    assert results.error_bound == max(scores.error_bound for scores in results)
    with pytest.raises(IndexError):
        results[3]


@pytest.mark.parametrize(
    "rank",
    [
        lambda graph: gm.personalized_pagerank(graph, SETS, tol=1e-2),
        lambda graph: gm.personalized_pagerank(graph, SETS, 4, tol=1e-2),
        lambda graph: gm.recommend(graph, [3, 59, 4], 4, tol=1e-2),
    ],
)
def test_results_of_device_input_become_cudf_frames(rapids, rank):  # noqa: F811
    results = rank(graph_of(random_weights(0), device="gpu"))
    table = results.to_cudf().to_arrow()
    assert table.to_pydict() == results.to_arrow().to_pydict()
    np.testing.assert_array_equal(table["score"], np.concatenate([scores.array.get() for scores in results]))
