"""`graphmine pagerank` and `graphmine recommend`."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gpu_graphmine.cli.batch import Cluster
from gpu_graphmine.cli.options import (
    Bipartite,
    Common,
    Directed,
    EdgeFile,
    FileName,
    Top,
    WeightColumn,
    file_option,
    typed_label,
)
from gpu_graphmine.cli.output import node_cell, note, print_facts, print_json, print_table
from gpu_graphmine.errors import InputError

if TYPE_CHECKING:
    from gpu_graphmine.graph import NodeValues

Alpha = Annotated[float, Option(help="The probability of following an edge rather than restarting.")]
Sources = Annotated[
    list[str] | None,
    Option("--source", metavar="NODE", help="Restart at this node; may be repeated.", show_default=False),
]
_USERS_SHOWN = 10


def pagerank(
    edges: EdgeFile,
    common: Common,
    source: Sources = None,
    top: Top = 10,
    alpha: Alpha = 0.85,
    tol: Annotated[float, Option(help="The most that the errors of all scores may add up to.")] = 1e-6,
    directed: Directed = None,
    weight_column: WeightColumn = "weight",
    bipartite: Bipartite = False,
) -> None:
    """Rank nodes by PageRank, over the whole graph or as seen from some nodes."""
    import gpu_graphmine as gm
    from gpu_graphmine.graph.checks import check_tol
    from gpu_graphmine.rank.checks import check_alpha

    alpha, tol = check_alpha(alpha), check_tol(tol)
    graph = edges.read(common.device, directed, weight_column, bipartite)
    seeds = [typed_label(graph.labels, text, edges.file) for text in source] if source else None
    scores = gm.pagerank(graph, alpha, seeds, tol, device=common.device)
    facts = {"nodes": graph.num_nodes, "edges": graph.num_edges, "directed": graph.directed}
    show_scores(scores, {**facts, "weighted": graph.weighted, "error_bound": scores.error_bound}, top, common)


def show_scores(scores: "NodeValues", facts: dict[str, Any], top: int, common: Common) -> None:
    from gpu_graphmine.io.writing import write_table

    if common.output:
        write_table(common.output, {"node": scores.labels, "score": scores.array})
    facts = {**facts, "device": scores.device}
    if common.json:
        print_json({**facts, "top": scores.top(top)})
        return
    print_facts(facts)
    if top and len(scores):
        print_table(["node", "score"], [(node_cell(label), score) for label, score in scores.top(top)])


def recommend(
    edges: EdgeFile,
    common: Common,
    cluster: Cluster,
    users: Annotated[
        FileName | None,
        file_option("One user a line, or in the first column of a table; by default all users."),
    ] = None,
    top: Annotated[int, Option(min=1, help="How many recommendations each user gets.")] = 20,
    alpha: Alpha = 0.85,
    tol: Annotated[
        float | None,
        Option(help="Bound the scores' total error, rather than stop when the lists have settled."),
    ] = None,
    directed: Directed = None,
    weight_column: WeightColumn = "weight",
    bipartite: Annotated[
        bool | None,
        Option(
            "--bipartite/--no-bipartite",
            help="Whether the columns are users and items with labels of their own.",
        ),
    ] = None,
) -> None:
    """Recommend to each user the closest nodes, or items, that they have no edge to."""
    from gpu_graphmine.cluster.job import share_of
    from gpu_graphmine.graph import Graph
    from gpu_graphmine.io.label_files import LabelFile
    from gpu_graphmine.io.storage import absolute
    from gpu_graphmine.io.writing import write_table
    from gpu_graphmine.rank.checks import check_alpha
    from gpu_graphmine.rank.recommend import every_user, recommend_on
    from gpu_graphmine.rank.user_item import graph_with_sides

    check_alpha(alpha)
    if users == edges.file == "-":
        raise InputError("the graph and the users cannot both come from standard input")
    if edges.file == "-" and cluster.is_asked_for():
        raise InputError("standard input cannot be shared among workers; name a file")
    listed = None if users is None else LabelFile(users, columns=1)
    if cluster.is_asked_for():
        edges = dataclasses.replace(edges, file=FileName(absolute(edges.file)))

    def read(directed: bool | None, bipartite: bool) -> Graph:
        return edges.read(common.device, directed, weight_column, bipartite)

    def rank(share: int, shares: int) -> tuple[Any, ...]:
        graph, sides = graph_with_sides(edges.file, read, directed, bipartite, edges.header)
        labels = (
            every_user(graph, sides)
            if listed is None
            else list(dict.fromkeys(listed.labels_in(graph.labels)[0]))
        )
        results = recommend_on(
            graph, sides, share_of(labels, share, shares), top, alpha, None, tol, common.device
        )
        return results, labels, {"nodes": graph.num_nodes, "edges": graph.num_edges, "users": len(labels)}

    with cluster.job(common) as job:
        (results, labels, facts), *others = job.each_share(rank)
    results = results.followed_by([other[0] for other in others])
    if common.output:
        table = results.to_arrow()
        write_table(common.output, dict(zip(table.column_names, table.columns, strict=True)))
    facts["device"] = results.device
    if common.json:
        lists = {node_cell(user): list(best.items()) for user, best in zip(labels, results, strict=True)}
        print_json({**facts, "recommendations": lists})
        return
    print_facts(facts)
    if not common.output:
        rows = [
            (node_cell(user), rank, node_cell(label), score)
            for user, best in zip(labels[:_USERS_SHOWN], results, strict=False)
            for rank, (label, score) in enumerate(best.items(), 1)
        ]
        print_table(["user", "rank", "node", "score"], rows)
        if len(labels) > _USERS_SHOWN:
            note(f"these are the first {_USERS_SHOWN} users; -o FILE or --json gives all")


COMMANDS = [pagerank, recommend]
