"""`graphmine simulate`, `sources`, `connect`, `sparsify`, `influence` and `forecast`."""

import enum
import math
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gpu_graphmine.cli.options import (
    Common,
    Directed,
    EdgeFile,
    FileName,
    Plot,
    Seed,
    Top,
    WeightColumn,
    check_output,
    file_argument,
    file_option,
    typed_label,
)
from gpu_graphmine.cli.output import node_cell, note
from gpu_graphmine.cli.results import Listing, deliver
from gpu_graphmine.errors import InputError

if TYPE_CHECKING:
    from gpu_graphmine.graph import Graph

Probability = Annotated[
    str | None,
    Option(
        metavar="P", help='Of each arc: a number or "indegree". By default the weights, or else "indegree".'
    ),
]
_CASCADES = "SPINE's .out, or a table of cascade, node, time and perhaps parent."


class Model(enum.StrEnum):
    cascade = enum.auto()
    si = enum.auto()
    sir = enum.auto()


class SourceMethod(enum.StrEnum):
    auto = enum.auto()
    netsleuth = enum.auto()


class SparsifyMethod(enum.StrEnum):
    greedy = enum.auto()
    optimal = enum.auto()
    probability = enum.auto()
    random = enum.auto()


def _read(edges: EdgeFile, directed: bool | None, weight: str) -> "Graph":
    from gpu_graphmine.diffusion.spine.files import GRAPH_FORMATS, read_spine
    from gpu_graphmine.io.files import format_of

    return (
        read_spine(edges.file)
        if format_of(edges.file) in GRAPH_FORMATS
        else edges.read("cpu", directed, weight)
    )


def _for_spreading(
    edges: EdgeFile, directed: bool | None, weight: str, probability: str | None
) -> tuple["Graph", Any]:
    """The outside node of a learned network is nobody whom one could seed."""
    from gpu_graphmine.diffusion.spine.sparsifying import without_outside

    try:
        chance = probability if probability in (None, "indegree") else float(probability or "")
    except ValueError:
        raise InputError(f'--probability must be a number or "indegree", not {probability!r}') from None
    graph = _read(edges, directed, weight if chance is None else "none")
    return without_outside(graph), "indegree" if chance is None and weight == "none" else chance


def _listed(graph: "Graph", path: str) -> Any:
    from gpu_graphmine.io.label_files import read_nodes

    return graph.labels.take(read_nodes(graph.labels, path))


def simulate(
    edges: EdgeFile,
    common: Common,
    source: Annotated[list[str], Option(metavar="NODE", help="Start from this node; may be repeated.")],
    model: Annotated[
        Model, Option(help="One try an arc; a try each step; or a try each step until recovery.")
    ] = Model.cascade,
    probability: Probability = None,
    recovery: Annotated[
        float | None, Option(help="For sir, the probability of recovering in a step.")
    ] = None,
    runs: Annotated[int, Option(min=1, help="How often to run it.")] = 1000,
    steps: Annotated[int | None, Option(min=1, help="End a run after so many steps.")] = None,
    size: Annotated[int | None, Option(min=1, help="End a run once so many are infected.")] = None,
    top: Top = 10,
    seed: Seed = 0,
    directed: Directed = None,
    weight_column: WeightColumn = "weight",
    plot: Plot = None,
) -> None:
    """Simulate cascades or epidemics; -o writes the share of runs that reached each node."""
    import gpu_graphmine as gm

    graph, chance = _for_spreading(edges, directed, weight_column, probability)
    starts = [typed_label(graph.labels, text, edges.file) for text in source]
    limits: dict[str, Any] = {"runs": runs, "recovery": recovery, "steps": steps, "size": size}
    found = gm.simulate(graph, starts, model.value, chance, **limits, seed=seed, device=common.device)
    facts = {"runs": runs, "spread": found.spread, "standard_error": found.standard_error}
    best = Listing("top", ["node", "reached"], found.reached.top(top))
    deliver(common, found, facts, {"node": found.reached.labels, "reached": found.reached.array}, plot, best)


def sources(
    edges: EdgeFile,
    common: Common,
    infected: Annotated[FileName, file_option("The infected nodes, one a line.")],
    beta: Annotated[
        float | None, Option(help="The probability of infection in a step; estimated if not given.")
    ] = None,
    method: Annotated[
        SourceMethod, Option(help="auto fits the boundary; netsleuth follows the paper.")
    ] = SourceMethod.auto,
    max_sources: Annotated[int, Option(min=1, help="For each connected group of infected nodes.")] = 6,
    true_sources: Annotated[
        FileName | None, file_option("Known sources, to score the result against.")
    ] = None,
    seed: Seed = 0,
    plot: Plot = None,
) -> None:
    """Find how many sources an infection had, and which."""
    import gpu_graphmine as gm

    graph = edges.read(common.device, False, "none")
    options: dict[str, Any] = {"method": method.value, "max_sources": max_sources, "seed": seed}
    found = gm.sources(graph, _listed(graph, infected), beta, **options, device=common.device)
    facts = {
        "sources": found.sources,
        "bits": found.bits,
        "beta": found.beta,
        "unidentifiable": found.unidentifiable,
    }
    if true_sources:
        scores = found.compare(_listed(graph, true_sources))
        facts |= {
            "mdl_score": scores.mdl,
            "jaccard_score": scores.jaccard if math.isfinite(scores.jaccard) else None,
        }
    deliver(common, found, facts, {"node": found.sources}, plot)


def connect(
    edges: EdgeFile,
    common: Common,
    marked: Annotated[FileName, file_option("The marked nodes, one a line.")],
    seed: Seed = 0,
    plot: Plot = None,
) -> None:
    """Split marked nodes into groups that simple pathways join; -o writes the trees."""
    import gpu_graphmine as gm

    graph = edges.read(common.device, False, "none")
    found = gm.connect(graph, _listed(graph, marked), seed=seed, device=common.device)
    facts: dict[str, Any] = {"bits": found.bits, "bits_as_singletons": found.bits_by_heuristic["singletons"]}
    if common.json:
        facts |= {"groups": [group.marked for group in found.groups], "connectors": found.connectors}
        facts["trees"] = [{"root": group.root, "edges": group.edges} for group in found.groups]
    rows = [[" ".join(map(node_cell, nodes)) for nodes in group[:2]] for group in found.groups]
    deliver(common, found, facts, found.to_table(), plot, Listing(None, ["marked", "connectors"], rows))


def sparsify(
    edges: EdgeFile,
    cascades: Annotated[FileName, file_argument(_CASCADES, "CASCADES")],
    common: Common,
    k: Annotated[
        int | None, Option("-k", "--arcs", min=1, help="How many arcs to keep; by default, by BIC.")
    ] = None,
    method: Annotated[
        SparsifyMethod, Option(help="probability and random are baselines.")
    ] = SparsifyMethod.greedy,
    outside: Annotated[
        bool, Option("--outside", help="Add a node for influence from outside the graph.")
    ] = False,
    ties: Annotated[bool, Option(help="Whether a node can cause an activation at its own time.")] = True,
    max_delay: Annotated[float | None, Option(help="A node causes nothing later than this after it.")] = None,
    rounds: Annotated[int, Option(min=1, help="The most rounds of EM.")] = 50,
    observations: Annotated[
        int | None, Option(min=1, help="The N of BIC; by default the activations.")
    ] = None,
    curve: Annotated[
        FileName | None, file_option("Write the log-likelihood for every k (a table, or .logL).")
    ] = None,
    seed: Seed = 0,
    directed: Directed = None,
    plot: Plot = None,
) -> None:
    """Learn which arcs carry influence, and keep the few that explain the cascades; -o also takes .probs.

    The probabilities of a .probs file are taken as they are.
    """
    import gpu_graphmine as gm

    if curve:
        check_output(curve, edges.file, cascades, common.output, plot)
    seen, graph = gm.read_cascades(cascades), _read(edges, directed, "none")
    if seen.num_repeats:
        note(
            f"{cascades}: {seen.num_repeats:,} rows repeat a node in its cascade; each node's first time counts"
        )
    options: dict[str, Any] = {"outside": outside, "ties": ties, "max_delay": max_delay, "rounds": rounds}
    options |= {"observations": observations, "weight": "weight" if graph.weighted else None, "seed": seed}
    found = gm.sparsify(graph, seen, k, method.value, **options, device=common.device)
    if curve:
        found.save_curve(curve)
    facts = {
        "arcs": found.k,
        "log_likelihood": found.log_likelihood if found.k >= found.least_k else None,
        "candidate_arcs": found.num_candidates,
        "full_log_likelihood": float(found.curve[-1]),
        "least_arcs": found.least_k,
        "unexplained_activations": found.unexplained,
        "rounds": found.rounds,
    }
    deliver(common, found, facts, found.save, plot)


def influence(
    edges: EdgeFile,
    common: Common,
    seeds: Annotated[int, Option(min=1, metavar="K", help="How many seeds to choose.")],
    probability: Probability = None,
    epsilon: Annotated[float, Option(help="The spread is at least 1 - 1/e - epsilon of the best.")] = 0.01,
    seed: Seed = 0,
    directed: Directed = None,
    weight_column: WeightColumn = "weight",
    plot: Plot = None,
) -> None:
    """Choose the seeds from which an independent cascade spreads farthest."""
    import gpu_graphmine as gm

    graph, chance = _for_spreading(edges, directed, weight_column, probability)
    found = gm.influence(graph, seeds, chance, epsilon=epsilon, seed=seed, device=common.device)
    facts = {name: getattr(found, name) for name in ("seeds", "spread", "standard_error", "guarantee")}
    deliver(common, found, facts, {"node": found.seeds, "spread": found.curve}, plot)


def forecast(
    history: Annotated[FileName, file_argument(f"Finished cascades: {_CASCADES}", "HISTORY")],
    cascade: Annotated[
        FileName, file_argument("The cascade so far; it needs only node and time.", "CASCADE")
    ],
    common: Common,
    graph: Annotated[
        FileName | None, file_option("Arcs from users to followers, for features and parents.")
    ] = None,
    features: Annotated[FileName | None, file_option("A table of users and their features.")] = None,
    now: Annotated[
        str | None, Option(metavar="TIME", help="Until when it was watched; by default its last time.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="SIZE", help="The size that makes an outbreak.")
    ] = None,
    epsilon: Annotated[float | None, Option(help="Use the sampling model, with this relative error.")] = None,
    branching: Annotated[
        bool, Option("--branching", help="Let future reposters bring followers too.")
    ] = False,
    directed: Directed = None,
    plot: Plot = None,
) -> None:
    """Forecast a cascade's final size, outbreak time and growth; -o writes the growth curve."""
    import gpu_graphmine as gm
    from gpu_graphmine.io.times import typed_time

    until, watched = None if now is None else typed_time(now, "--now"), gm.read_cascades(cascade)
    network = None if graph is None else _read(EdgeFile(graph), directed, "none")
    model = gm.Forecaster.fit(history, network, features, device=common.device)
    found = model.forecast(watched, until, threshold, epsilon=epsilon, branching=branching)
    facts = {name: getattr(found, name) for name in ("size", "now", "final_size", "outbreak_time")}
    deliver(common, found, facts, dict(zip(("time", "size"), found.curve(), strict=True)), plot)


COMMANDS = [simulate, sources, connect, sparsify, influence, forecast]
