import functools
import re
from pathlib import Path

import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.errors import InputError
from tests.rank.oracles import assert_within_bound, distance, typed_pagerank, typed_rows

ROWS = typed_rows()
KINDS = [("linear", "galerkin"), ("linear", "deim"), ("scaled", "deim")]
UNSEEN = np.random.default_rng(7).uniform(0.05, 1, (20, 3))
SAVED = Path(__file__).parent / "saved"

each_kind = pytest.mark.parametrize(("form", "method"), KINDS)


@functools.cache
def fitted(form, method="auto"):
    return gm.EdgeWeightedPPR.fit(*ROWS, form, method=method, tol=2e-4)


@pytest.mark.parametrize("form", ["linear", "scaled"])
@pytest.mark.parametrize("weights", [[1, 2, 3], [0, 1, 0]])
def test_full_solves_match_a_dense_solve(device, form, weights):
    answer = fitted(form).solve(weights, 1e-9, device=device)
    assert_within_bound(answer, typed_pagerank(ROWS, weights, form), 1e-9)
    assert answer.device == device and not answer.is_reduced


@each_kind
def test_reduced_answers_are_as_good_as_the_fit_says(form, method):
    model = fitted(form, method)
    answers = model.query_many(UNSEEN)
    errors = [
        distance(answer, typed_pagerank(ROWS, w, form)) for answer, w in zip(answers, UNSEEN, strict=True)
    ]
    assert model.accuracy.met and model.rank < model.num_nodes
    assert np.quantile(errors, 0.8) <= 2e-4
    for answer, error in zip(answers, errors, strict=True):
        assert answer.is_reduced and error <= answer.error_bound <= 20 * error + 1e-6


@each_kind
def test_seeds_alpha_and_arc_weights_are_honoured(form, method):
    weight, options = (
        np.random.default_rng(0).random(len(ROWS[0])),
        {"alpha": 0.7, "personalization": {3: 1, 9: 2}},
    )
    model = gm.EdgeWeightedPPR.fit(*ROWS, form, method=method, weight=weight, tol=1e-3, **options)
    exact = typed_pagerank(ROWS, UNSEEN[0], form, arc_weights=weight, **options)
    assert distance(model.query(UNSEEN[0]), exact) <= 1e-3


def test_fitting_on_either_device(device):
    rows = typed_rows(1, 20, 60, 2)
    model = gm.EdgeWeightedPPR.fit(*rows, alpha=0.5, tol=1e-2, device=device)
    assert model.device == device
    assert distance(model.query([1, 2]), typed_pagerank(rows, [1, 2], "linear", alpha=0.5)) <= 1e-2


def test_undirected_and_repeated_rows_merge_as_in_any_graph():
    src, dst = list("aabcc"), list("bbacc")
    model = gm.EdgeWeightedPPR.fit([*src, "a"], [*dst, "c"], ["x"] * 6, directed=False)
    expected = gm.pagerank(([*src, "a"], [*dst, "c"]), directed=False)
    assert model.query({"x": 1}).to_dict() == pytest.approx(expected.to_dict(), abs=1e-5)


def test_the_basis_grows_until_tol_is_met():
    rows = typed_rows(2, 400, 3000, 5)
    coarse, fine = (gm.EdgeWeightedPPR.fit(*rows, tol=tol) for tol in (1e-2, 2e-4))
    assert (
        fine.accuracy.met and fine.rank > coarse.rank and fine.accuracy.snapshots > coarse.accuracy.snapshots
    )
    assert distance(fine.query([1, 2, 3, 4, 5]), typed_pagerank(rows, [1, 2, 3, 4, 5], "linear")) <= 2e-4


def test_a_tol_out_of_reach_is_reported():
    with pytest.warns(UserWarning, match="tol=1e-06 was not reached: with 2 basis vectors"):
        assert not gm.EdgeWeightedPPR.fit(*ROWS, tol=1e-6, max_rank=2).accuracy.met


@pytest.mark.parametrize("top", [1, 7, 500])
def test_top_queries_equal_the_top_of_all_scores(top):
    model = gm.EdgeWeightedPPR.fit(*typed_rows(3, 400, 3000, 4))
    for weights in np.random.default_rng(top).dirichlet(np.full(4, 0.2), 40):
        best, everything = model.query(weights, top), model.query(weights)
        np.testing.assert_allclose(best.array, np.sort(everything.array)[::-1][:top], rtol=1e-5)
        np.testing.assert_allclose(best.array, everything.array[best.labels], rtol=1e-5)


@pytest.mark.parametrize("weights", [[1, 2, 3], [1, 0, 0]])
def test_subset_queries(weights):
    model = fitted("scaled")
    everything, some = model.query(weights), model.query(weights, nodes=[40, 2, 40, 7])
    assert list(some) == [40, 2, 7]
    np.testing.assert_allclose(some.array, everything.array[[40, 2, 7]], rtol=1e-5)
    assert list(model.query(weights, 2, nodes=[40, 2, 7])) == [label for label, _ in some.top(2)]


def test_weights_outside_the_fitted_ranges_get_a_full_solve():
    model = gm.EdgeWeightedPPR.fit(*ROWS, ranges=dict.fromkeys(range(3), (1, 2)))
    many = [{0: 10, 1: 15, 2: 20}, {0: 1, 1: 1, 2: 2.1}, {1: 1, 0: 1, 2: 1}, {2: 5}]
    answers = model.query_many(many)
    assert [answer.is_reduced for answer in answers] == [True, False, True, False]
    for answer, weights in zip(answers, many, strict=True):
        exact = typed_pagerank(ROWS, [weights.get(at, 0) for at in range(3)], "linear")
        assert_within_bound(answer, exact, 1e-3 if answer.is_reduced else 1e-6)


def pairs_planted_by(weights, form):
    ranked = np.argsort(-typed_pagerank(ROWS, weights, form))
    return np.column_stack([ranked[:-1], ranked[1:]])


@each_kind
def test_the_gradient_matches_finite_differences(form, method):
    loss, _ = fitted(form, method).pair_loss(
        pairs_planted_by([6, 1, 3], form), margin=0.05, regularization=1e-3
    )
    weights, step = np.array([0.2, 0.9, 0.5]), 1e-3
    slopes = [(loss(weights + move)[0] - loss(weights - move)[0]) / (2 * step) for move in step * np.eye(3)]
    np.testing.assert_allclose(loss(weights)[1], slopes, rtol=5e-3)


@each_kind
def test_planted_weights_are_recovered(form, method):
    learned = fitted(form, method).learn(pairs_planted_by([0.6, 0.1, 0.3], form))
    assert learned == pytest.approx({0: 0.6, 1: 0.1, 2: 0.3}, abs=0.02)
    assert learned.in_order_before < 0.8 and learned.in_order > 0.9


def test_learning_stays_in_the_fitted_ranges():
    model = gm.EdgeWeightedPPR.fit(*ROWS, ranges=dict.fromkeys(range(3), (1, 2)))
    assert model.query(model.learn(pairs_planted_by([20, 1, 1], "linear"))).is_reduced


@each_kind
def test_a_loaded_model_answers_like_the_saved_one(tmp_path, form, method):
    model = fitted(form, method)
    model.save(tmp_path / "model.gm")
    loaded = gm.load(tmp_path / "model.gm")
    assert (loaded.accuracy, loaded.ranges, repr(loaded)) == (model.accuracy, model.ranges, repr(model))
    assert loaded.query(UNSEEN[0], 5).to_dict() == pytest.approx(model.query(UNSEEN[0], 5).to_dict())
    assert loaded.query(UNSEEN[0]).error_bound == pytest.approx(model.query(UNSEEN[0]).error_bound, rel=1e-3)


@pytest.mark.parametrize("form", ["linear", "scaled"])
def test_version_1_files_still_open(form):
    """The files hold these arcs, with the nodes named a to d and the types x and y. Never rewrite them."""
    rows = np.array([[0, 0, 1, 2, 2, 1], [1, 2, 2, 0, 3, 0], [0, 1, 0, 1, 0, 1]])
    exact = dict(zip("abcd", typed_pagerank(rows, [1, 3], form, personalization={0: 1}), strict=True))
    model = gm.load(SAVED / f"{form}-1.gm")
    assert model.query({"x": 1, "y": 3}).is_reduced
    assert model.query({"x": 1, "y": 3}, top=4).to_dict() == pytest.approx(exact, abs=1e-3)
    assert model.solve({"x": 1, "y": 3}).to_dict() == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.query({0: 1, 1: -2}), "weights has -2 for 1"),
        (lambda m: m.solve({0: float("nan")}), "weights has nan for 0"),
        (lambda m: m.query_many([[1, 1, 1], [0, 0, 0]]), "weights[1] is 0 everywhere"),
        (lambda m: m.query({"cites": 1}), "no edge type 'cites'; the types are 0, 1, 2"),
        (lambda m: m.query([1, 2]), "or list 3 numbers, not [1, 2]"),
        (lambda m: m.query([1, 1, 1], nodes=[999]), "nodes names 999"),
        (lambda m: m.learn([]), "pairs is empty"),
        (lambda m: m.learn([(1, 2, 3)]), "not (1, 2, 3)"),
        (lambda m: m.learn([(1, 999)]), "pairs names 999"),
        (lambda m: m.learn([(1, 2)], margin=-1), "margin must be a number that is not negative, not -1"),
        (lambda m: m.learn([(1, 2)], {0: 1}), "start={0: 1} is outside the fitted ranges"),
        (lambda m: m.fit(*ROWS, "cubic"), "not 'cubic'"),
        (lambda m: m.fit(*ROWS, "scaled", method="galerkin"), "is 'deim', not 'galerkin'"),
        (lambda m: m.fit(*ROWS, alpha=1.5), "not 1.5"),
        (lambda m: m.fit(*ROWS, "scaled", ranges={0: (0, 1)}), "0 < lowest <= highest, not (0, 1)"),
        (lambda m: m.fit([1], [2], ["x", "y"]), "have 1, 1 and 2 rows"),
        (lambda m: m.fit([], [], []), "no arcs"),
        (lambda m: m.fit([1, 2], [2, 1], "x y".split(), weight=[1, -4]), "weight has -4.0 in row 2"),
    ],
)
def test_bad_arguments_are_named(ask, message):
    with pytest.raises(InputError, match=re.escape(message)):
        ask(fitted("scaled"))
