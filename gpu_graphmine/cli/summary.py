"""`graphmine summarize`, and the commands that read a summary: `restore`, `neighbors` and `describe`."""

import dataclasses
import enum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gpu_graphmine.cli.batch import InParts
from gpu_graphmine.cli.options import (
    Bipartite,
    Common,
    Directed,
    EdgeFile,
    FileName,
    Seed,
    check_output,
    file_argument,
    file_option,
    has_parent,
    typed_label,
)
from gpu_graphmine.cli.output import node_cell, note, print_facts, print_json, print_table, printable
from gpu_graphmine.errors import InputError

if TYPE_CHECKING:
    from gpu_graphmine.cluster import BatchJob
    from gpu_graphmine.summary import Summary

SummaryFile = Annotated[FileName, file_argument("A file that `summarize -o` wrote.", "SUMMARY")]
_TABLES = ("supernodes", "superedges", "additions", "removals")


class Method(enum.StrEnum):
    auto = enum.auto()
    sweg = enum.auto()


@dataclasses.dataclass
class Views:
    """Ways to look into a summary."""

    plot: Annotated[
        FileName | None, file_option("Draw the largest supernodes and their links (.png, .svg, .pdf).")
    ] = None
    export: Annotated[
        FileName | None,
        file_option("Write supernodes, superedges and corrections there as CSV.", metavar="FOLDER"),
    ] = None

    def check(self, *others: str | None) -> None:
        """`others` are the files that the command reads or writes besides."""
        from gpu_graphmine.io import storage
        from gpu_graphmine.io.plots import check_plotting

        if self.plot:
            check_plotting(self.plot)
            check_output(self.plot, *others)
        if self.export and (storage.is_file(self.export) or not has_parent(self.export)):
            raise InputError(f"{self.export}: cannot make a folder there")
        if self.export and storage.is_folder(self.export):
            for name in _TABLES:
                check_output(storage.joined(self.export, f"{name}.csv"), *others)

    def write(self, summary: "Summary") -> None:
        from gpu_graphmine.io import storage
        from gpu_graphmine.io.writing import write_table

        if self.plot:
            summary.plot(self.plot)
        if self.export:
            storage.make_folder(self.export)
            for name, columns in summary.to_tables().items():
                write_table(storage.joined(self.export, f"{name}.csv"), columns)


def summarize(
    edges: EdgeFile,
    common: Common,
    views: Views,
    parts: InParts,
    directed: Directed = None,
    method: Annotated[
        Method, Option(help="auto is the smaller and faster; sweg follows the paper.")
    ] = Method.auto,
    epsilon: Annotated[
        float, Option(help="Let each node have this share of its neighbours wrong; 0 is lossless.")
    ] = 0.0,
    iterations: Annotated[
        int | None, Option(min=1, help="More give a smaller summary. [default: 12; 20 for sweg]")
    ] = None,
    seed: Seed = 0,
    bipartite: Bipartite = False,
) -> None:
    """Summarize a graph as supernodes, superedges and corrections; -o saves it compressed."""
    import gpu_graphmine as gm
    from gpu_graphmine.graph.checks import check_share
    from gpu_graphmine.summary.building import not_kept

    check_share(epsilon, "--epsilon")
    if parts.is_asked_for():
        if not common.output or epsilon or method != Method.auto or views.plot or views.export:
            raise InputError(
                "in parts, a summary is lossless, uses --method auto and needs -o; `describe` plots and exports it"
            )
        options = {"directed": directed, "bipartite": bipartite, "iterations": iterations or 12, "seed": seed}
        return _report(common, _summarize_in_parts(parts.job(common), edges, common.output, **options))
    views.check(edges.file, common.output)
    # A column that is not read is reported as unused, whatever it holds. A matrix's values are not a column.
    graph = edges.read(
        common.device, directed, "weight" if ".mtx" in edges.file.lower() else "none", bipartite
    )
    if lost := not_kept(graph):
        note(f"{edges.file}: a summary does not keep {lost}")
    graph = gm.Graph(graph.labels, graph.built.unweighted, result_engine=graph.result_engine)
    summary = gm.summarize(graph, method.value, epsilon, seed, iterations=iterations, device=common.device)
    saved = summary.save(common.output)._asdict() if common.output else {}
    views.write(summary)
    _report(common, {**_facts(summary), **saved, "device": summary.device})


def _summarize_in_parts(job: "BatchJob", edges: EdgeFile, output: str, **options: Any) -> dict[str, Any]:
    with job:
        facts = job.summarize(edges.file, output, **options, **edges.columns())._asdict()
    del facts["not_kept"]  # a warning has said so
    return {**facts, "method": "auto", "epsilon": 0.0}


def restore(
    file: SummaryFile,
    common: Common,
    nodes: Annotated[
        FileName | None, file_option("Also write every node here, the isolated ones too.")
    ] = None,
) -> None:
    """Write the graph of a summary to -o, as an edge list or in Matrix Market format (.mtx)."""
    from gpu_graphmine.io.files import format_of
    from gpu_graphmine.summary import restore_file

    if nodes:
        check_output(nodes, file, common.output)
    done = restore_file(file, common.output, nodes=nodes, device=common.device)
    if done.isolated and common.output and format_of(common.output) != ".mtx" and not nodes:
        note(f"an edge list cannot show the {done.isolated:,} isolated nodes; --nodes FILE writes every node")
    _report(common, done._asdict())


def neighbors(
    file: SummaryFile,
    common: Common,
    node: Annotated[str | None, Argument(metavar="NODE", help="The node's label.")] = None,
    nodes: Annotated[
        FileName | None, file_option("Many nodes, one a line, whose neighbours go to -o.")
    ] = None,
    incoming: Annotated[bool, Option("--incoming", help="Follow arcs backwards.")] = False,
) -> None:
    """List the neighbours of a node, or of many, without restoring the graph."""
    import numpy as np

    from gpu_graphmine.engine import choose_engine
    from gpu_graphmine.io.label_files import read_nodes
    from gpu_graphmine.io.writing import write_table

    if (node is None) == (nodes is None) or (nodes and not common.output):
        raise InputError("name one NODE, or give both --nodes FILE and -o FILE")
    summary = _load(file)
    labels = summary.labels
    numbers = read_nodes(labels, nodes) if nodes else labels.nodes([typed_label(labels, node or "", file)])
    asked = labels.take(numbers)
    found = summary.neighbors_of(asked, "in" if incoming else "out", device=common.device)
    if common.output:
        write_table(
            common.output, {"node": np.repeat(asked, np.diff(found.offsets)), "neighbor": found.labels}
        )
    device = choose_engine(common.device, len(asked)).name
    if nodes:
        _report(common, {"nodes": len(asked), "pairs": len(found.labels), "device": device})
    elif common.json:
        print_json({"node": asked.tolist()[0], "neighbors": found.labels.tolist(), "device": device})
    else:
        for label in found.labels.tolist():
            print(printable(node_cell(label)))


def describe(
    file: SummaryFile,
    common: Common,
    views: Views,
    top: Annotated[int, Option(min=0, help="How many supernodes to show.")] = 10,
) -> None:
    """Show a saved summary's sizes and largest supernodes; -o writes the supernode of each node."""
    import numpy as np

    from gpu_graphmine.io.writing import write_table

    views.check(file, common.output)
    summary = _load(file)
    homes = summary.supernodes()
    if common.output:
        write_table(common.output, {"node": homes.labels, "supernode": homes.array})
    views.write(summary)
    sizes = np.bincount(homes.array)
    largest = [
        (int(at), int(sizes[at]), summary.members(at)[:5]) for at in np.argsort(-sizes, kind="stable")[:top]
    ]
    facts = {**_facts(summary), "device": summary.device}
    _report(common, {**facts, "largest": largest} if common.json else facts)
    if largest and not common.json:
        rows = [(str(at), size, " ".join(map(node_cell, first))) for at, size, first in largest]
        print_table(["supernode", "members", "first members"], rows)


def _load(path: str) -> "Summary":
    from gpu_graphmine.io.saved import read_saved
    from gpu_graphmine.summary import Summary

    return Summary.from_saved(read_saved(path))


def _facts(summary: "Summary") -> dict[str, Any]:
    counts = ("nodes", "edges", "loops", "supernodes", "superedges", "additions", "removals")
    return {
        **{name: getattr(summary, f"num_{name}") for name in counts},
        **{name: getattr(summary, name) for name in ("relative_size", "directed", "method", "epsilon")},
    }


def _report(common: Common, facts: dict[str, Any]) -> None:
    (print_json if common.json else print_facts)(facts)


COMMANDS = [summarize, restore, neighbors, describe]
