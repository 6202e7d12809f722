"""Edge-weighted PageRank by model reduction, beside full solves."""

import statistics
import time
from collections.abc import Callable, Iterator

import numpy as np

import gpu_graphmine as gm
from benchmarks.graphs import read_rows
from benchmarks.harness import Bench, case, check
from gpu_graphmine.io.files import open_table

TypedRows = tuple[np.ndarray, np.ndarray, np.ndarray]
_TOP, _QUERIES, _PAIRS = 100, 40, 200


def freebase(bench: Bench) -> TypedRows | None:
    """FB15k-237 with its six commonest relations and the rest as one, each triple an arc both ways."""
    if not (path := bench.file("fb15k-237-train")):
        return None
    heads, relations, tails = (
        c.to_numpy() for c in open_table(path, False).read([(at, "label") for at in range(3)])
    )
    _, numbers, counts = np.unique(relations, return_inverse=True, return_counts=True)
    types = np.minimum(np.argsort(np.argsort(-counts)), 6)[numbers]
    return np.concatenate([heads, tails]), np.concatenate([tails, heads]), np.tile(types, 2)


def _with_reverse_types(relations: list[tuple[np.ndarray, np.ndarray]]) -> TypedRows:
    relations = [ends for src, dst in relations for ends in ((src, dst), (dst, src))]
    types = np.repeat(np.arange(len(relations)), [len(src) for src, _ in relations])
    return np.concatenate([src for src, _ in relations]), np.concatenate([dst for _, dst in relations]), types


def four_area(bench: Bench) -> TypedRows | None:
    """Papers with their authors, conferences and terms: a type for each relation and direction."""
    paths = [bench.file(f"dblp4-paper-{kind}") for kind in ("author", "conf", "term")]
    if not all(paths):
        return None
    rows = map(read_rows, paths)
    return _with_reverse_types(
        [(4 * papers, 4 * others + kind) for kind, (papers, others) in enumerate(rows, 1)]
    )


def bibliography(papers: int, seed: int = 0) -> TypedRows:
    """Papers in fields, with skewed authors, venues, terms and citations: 8 types, about 22 arcs a paper."""
    random = np.random.default_rng(seed)

    def links(kind: int, per_paper: int, others: int, skew: float) -> tuple[np.ndarray, np.ndarray]:
        paper = np.repeat(np.arange(papers), per_paper)
        field = np.where(random.random(len(paper)) < 0.8, paper % 20, random.integers(20, size=len(paper)))
        return 4 * paper, 4 * (
            20 * (others // 20 * random.random(len(paper)) ** skew).astype(int) + field
        ) + kind

    sizes = [
        (0, 4, papers, 3),
        (1, 3, papers // 2, 2),
        (2, 1, max(20, papers // 200), 2),
        (3, 3, papers // 20, 3),
    ]
    return _with_reverse_types([links(*size) for size in sizes])


def _median_seconds(job: Callable[[np.ndarray], object], all_weights: np.ndarray) -> float:
    """Each weight vector is timed once, so that no answer is in a cache because it was just computed."""
    job(all_weights[0])
    seconds = []
    for weights in all_weights:
        started = time.perf_counter()
        job(weights)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def _measure(
    bench: Bench, name: str, rows: TypedRows, queries: int, **options
) -> tuple[gm.EdgeWeightedPPR, float]:
    """Fit a model and report on it. Returns it with the seconds of a full solve."""
    fit = bench.time(
        lambda: gm.EdgeWeightedPPR.fit(*rows, device=bench.device, **options), repeats=1, warm_up=False
    )
    model = fit.result
    all_weights = np.random.default_rng(1).dirichlet(np.ones(len(model.edge_types)), 10 * queries)
    all_weights = all_weights[
        [answer.is_reduced for answer in model.query_many(all_weights, 1, device=bench.device)]
    ]
    errors, overlaps = [], []
    for weights in all_weights[:queries]:
        exact, answer = model.solve(weights, 1e-8, device=bench.device), model.query(weights)
        errors.append(float(np.abs(answer.array - exact.array).sum()))
        check(
            len(errors) > 3 or errors[-1] <= answer.error_bound + 1e-8, f"an error bound on {name} is too low"
        )
        cutoff = exact.top(_TOP)[-1][1] * (1 - 1e-6)
        overlaps.append(np.mean([exact[label] >= cutoff for label in model.query(weights, _TOP)]))
    query = _median_seconds(lambda weights: model.query(weights, _TOP), all_weights)
    solve = _median_seconds(lambda weights: model.solve(weights, device=bench.device), all_weights[:5])
    bench.report(
        graph=name,
        arcs=model.num_arcs,
        form=model.form,
        method=model.method,
        rank=model.rank,
        fit=fit.seconds,
        median_error=statistics.median(errors),
        worst_error=max(errors),
        overlap=float(np.mean(overlaps)),
        query=query,
        solve=solve,
        ratio=solve / query,
    )
    return model, solve


def _real_graphs(bench: Bench) -> Iterator[tuple[str, TypedRows]]:
    for name, read in {"fb15k-237": freebase, "dblp-four-area": four_area}.items():
        if rows := read(bench):
            yield name, rows


@case
def edge_weighted(bench: Bench) -> None:
    """Accuracy and top-100 query time of reduced models on two real typed graphs."""
    for name, rows in _real_graphs(bench):
        for form, method in ("linear", "galerkin"), ("linear", "deim"), ("scaled", "deim"):
            _measure(bench, name, rows, _QUERIES, form=form, method=method)


@case
def edge_weighted_large(bench: Bench) -> None:
    """Queries and learning on a generated bibliography of over 10 million arcs, beside full solves."""
    model, solve = _measure(bench, "bibliography", bibliography(500_000), 10)
    random, types = np.random.default_rng(2), len(model.edge_types)
    planted = random.dirichlet(np.full(types, 3.0))
    truth = model.solve(planted, 1e-9, device=bench.device)
    ranked = np.array([label for label, _ in truth.top(20_000)])
    places = np.unique(np.geomspace(1, len(ranked) - 1, _PAIRS).astype(int))
    pairs = np.column_stack([ranked[places - 1], ranked[places]])
    step = _median_seconds(model.pair_loss(pairs)[0], random.dirichlet(np.ones(types), 400))
    learning = bench.time(lambda: model.learn(pairs, margin=0, regularization=0))
    distance = float(np.abs(np.array(list(learning.result.values())) - planted).max())
    check(distance < 0.02, f"a learned weight is off by {distance}")
    # With full solves, a step takes one for the scores and one for the derivative by each weight.
    bench.report(
        pairs=len(pairs),
        learning_step=step,
        with_full_solves=(types + 1) * solve,
        ratio=(types + 1) * solve / step,
        ratio_to_two_solves=2 * solve / step,
        learning=learning.seconds,
        steps=learning.result.steps,
        weights_off_by=distance,
    )
