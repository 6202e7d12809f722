import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.errors import InputError
from tests.rank import oracles
from tests.rank.oracles import distance, graph_of, random_weights

RATINGS = {"userId": [1, 1, 2, 2, 3, 3], "movieId": [1, 2, 2, 3, 3, 4]}


def candidates(table, user):
    """The exact scores, with 0 for what may not be recommended."""
    exact = oracles.pagerank(table, 0.85, {user: 1})
    exact[user] = exact[table[user] > 0] = 0
    return np.where(exact > 1e-14, exact, 0)


def precision(results, table, users, k):
    found = wanted = 0
    for scores, user in zip(results, users, strict=True):
        exact = candidates(table, user)
        best = np.sort(exact[exact > 0])[-k:]
        assert len(scores) == len(best) and exact[list(scores)].all()
        assert distance(scores, exact) <= scores.error_bound + 1e-13
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        found += sum(exact[node] >= best[0] * (1 - 1e-6) for node in scores)
        wanted += len(best)
    return found / wanted


@pytest.mark.parametrize("directed", [False, True])
def test_sweeps_find_the_exact_top(device, directed):
    table, users = random_weights(0, directed=directed, weighted=True), [0, 1, 2, 3, 3, 20, 50, 55, 59]
    results = gm.recommend(graph_of(table, directed=directed), users, 6, device=device)
    assert precision(results, table, users, 6) == 1


@pytest.mark.parametrize(("directed", "weighted"), [(False, False), (True, False), (True, True)])
def test_pushes_find_nearly_the_exact_top(pushing, device, directed, weighted):
    table, users = random_weights(1, 300, 1500, directed=directed, weighted=weighted), range(0, 300, 5)
    results = gm.recommend(graph_of(table, directed=directed), users, 10, device=device)
    assert precision(results, table, users, 10) >= 0.99


def test_precision_on_a_real_social_graph(data):
    graph = gm.read_graph(data / "email-enron.txt.gz")
    users = np.random.default_rng(0).choice(graph.labels.array, 128, replace=False)
    pairs = list(zip(gm.recommend(graph, users, 20), gm.recommend(graph, users, 60, tol=1e-9), strict=True))
    hits = [
        exact.get(node, 0) >= exact.array[:20][-1] * (1 - 1e-6) for quick, exact in pairs for node in quick
    ]
    assert sum(hits) >= 0.99 * sum(min(len(exact), 20) for _, exact in pairs)


def test_tol_bounds_the_scores():
    table = random_weights(2)
    [scores] = gm.recommend(graph_of(table), [5], 8, tol=1e-11)
    oracles.assert_within_bound(scores, candidates(table, 5), 1e-11)


@pytest.mark.parametrize("method", ["pushing", "engine"])
def test_users_get_items_and_user_1_is_not_movie_1(request, device, method):
    request.getfixturevalue(method)
    first, third = gm.recommend(RATINGS, [1, 3], bipartite=True, device=device)
    assert list(first) == [("movieId", 3), ("movieId", 4)]
    assert list(third) == [("movieId", 2), ("movieId", 1)]
    assert list(gm.recommend(RATINGS, [1], among=[1, 4], bipartite=True, device=device)[0]) == [
        ("movieId", 4)
    ]


def test_columns_without_shared_labels_are_users_and_items():
    rows = (["ann", "ann", "bob", "bob"], ["Up", "Jaws", "Jaws", "Heat"])
    assert [list(scores) for scores in gm.recommend(rows, ["ann", "Heat"])] == [["Heat"], ["ann"]]


@pytest.mark.parametrize("options", [{}, {"directed": False}])
def test_shared_ids_are_asked_about(options):
    with pytest.raises(InputError, match="user 1 and movie 1, add --bipartite"):
        gm.recommend(RATINGS, [1], **options)
    assert list(gm.recommend(RATINGS, [1], bipartite=False, directed=False)[0]) == [3, 4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"users": [1, 77]}, "users names 77"),
        ({"users": 1}, r"users must be a list of labels, such as \[1\]"),
        ({"users": [1], "k": 2.5}, "k must be a positive whole number, not 2.5"),
        ({"users": [1], "among": ["x"]}, "among names 'x'"),
        ({"users": [1], "bipartite": True}, "bipartite=True"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        gm.recommend(graph_of(random_weights(0)), **options)
