"""`graphmine anomalies`, `degeneracy` and `spreaders`."""

import enum
from typing import Annotated, Any

from typer import Option

from gpu_graphmine.cli.options import Common, EdgeFile, Plot, Seed, Top
from gpu_graphmine.cli.results import Listing, deliver


class Level(enum.StrEnum):
    core = enum.auto()
    truss = enum.auto()


def anomalies(
    edges: EdgeFile,
    common: Common,
    method: Annotated[
        Level, Option(help="Compare each node's degree with its coreness, or its trussness.")
    ] = Level.core,
    subgraph: Annotated[
        float | None,
        Option(
            metavar="WEIGHT", min=0, help="Also find the densest subgraph, with this weight on the scores."
        ),
    ] = None,
    top: Top = 10,
    plot: Plot = None,
) -> None:
    """Score nodes by how far their degree departs from their coreness."""
    import gpu_graphmine as gm

    graph = edges.read(common.device, False, "none")
    found = gm.anomalies(graph, method.value, device=common.device)
    facts: dict[str, Any] = {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "correlation": found.correlation,
    }
    facts[f"highest_{method}ness"] = int(found.levels.max(initial=0))
    if subgraph is not None:
        nodes, count, mean = found.dense_subgraph(subgraph)
        facts |= {
            "subgraph_nodes": nodes if common.json else len(nodes),
            "subgraph_edges": count,
            "subgraph_score": mean,
        }
    table = {
        "node": found.labels,
        "score": found.array,
        "degree": found.degrees,
        f"{method}ness": found.levels,
    }
    deliver(common, found, facts, table, plot, Listing("top", ["node", "score"], found.top(top)))


def degeneracy(
    edges: EdgeFile,
    common: Common,
    rate: Annotated[float, Option(help="The share of the edges that is kept.")] = 0.1,
    seed: Seed = 0,
    plot: Plot = None,
) -> None:
    """Estimate the highest core number in one pass over a file."""
    import gpu_graphmine as gm

    found = gm.estimate_degeneracy(edges.file, rate, seed=seed, device=common.device, **edges.columns())
    facts = {
        "degeneracy": found.estimate,
        "nodes": found.nodes,
        "edges": found.edges,
        "triangles": found.triangles,
    }
    table: dict[str, Any] = {"model": list(found.by_model), "degeneracy": list(found.by_model.values())}
    deliver(common, found, facts, table, plot, Listing("models", list(table), list(found.by_model.items())))


def spreaders(
    edges: EdgeFile,
    common: Common,
    top: Annotated[int, Option(min=1, help="How many to find.")] = 10,
    plot: Plot = None,
) -> None:
    """Find good spreaders: the most central nodes of the innermost core."""
    import gpu_graphmine as gm

    found = gm.spreaders(edges.read(common.device, False, "none"), top, device=common.device)
    table = {"node": found.labels, "centrality": found.array}
    deliver(common, found, {}, table, plot, Listing("top", list(table), list(found.items())))


COMMANDS = [anomalies, degeneracy, spreaders]
