"""`graphmine stream`: its options."""

import contextlib
import dataclasses
import enum
from typing import Annotated, Any

from typer import Option

from gpu_graphmine.cli.batch import Cluster
from gpu_graphmine.cli.options import (
    Common,
    EdgeFile,
    FileName,
    Top,
    check_output,
    column_option,
    file_option,
)
from gpu_graphmine.cli.output import node_cell, print_facts, print_json, print_table
from gpu_graphmine.errors import InputError


class TimeUnit(enum.StrEnum):
    s = enum.auto()
    ms = enum.auto()
    us = enum.auto()
    ns = enum.auto()

    @property
    def per_second(self) -> int:
        return 1000 ** list(TimeUnit).index(self)


def _option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


_METHODS = "auto (the default), exact, thinkd-acc, thinkd-fast, wrs, mascot, triest-impr, triest-fd or esd."


@dataclasses.dataclass
class Counting:
    """The arguments of `TriangleCounter`. None means not given, so that a resumed run can tell."""

    method: Annotated[str | None, _option("NAME", _METHODS)] = None
    memory: Annotated[str | None, _option("SIZE", "For all that the counter holds; 1GB by default.")] = None
    budget: Annotated[int | None, _option("EDGES", "Stored edges, instead of --memory.")] = None
    rate: Annotated[float | None, _option("SHARE", "The sampling rate of thinkd-fast, mascot or esd.")] = None
    alpha: Annotated[float | None, _option("SHARE", "The waiting room of wrs; 0.1 by default.")] = None
    window: Annotated[str | None, _option("SPAN", "Count only edges this recent, like 7d or 90min.")] = None
    local: Annotated[
        bool | None,
        Option("--local/--no-local", help="Keep per-node counts, as by default.", show_default=False),
    ] = None
    seed: Annotated[int | None, _option("INTEGER", "Decides the sample; 0 by default.")] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclasses.dataclass
class EventColumns:
    sign_column: Annotated[
        str | None, column_option('1 or + inserts and -1 or - deletes ("none" for none)')
    ] = None
    insert_value: Annotated[
        list[str] | None, Option(help="Another operation that inserts an edge; may be repeated.")
    ] = None
    delete_value: Annotated[
        list[str] | None, Option(help="Another operation that deletes an edge; may be repeated.")
    ] = None
    time_column: Annotated[str | None, column_option('Numbers or dates ("none" for none)')] = None
    time_unit: Annotated[
        TimeUnit | None, Option(help="The unit of times that are numbers; s by default.")
    ] = None
    sort: Annotated[bool, Option(help="Put a file that is out of time order in order, in memory.")] = True


@dataclasses.dataclass
class Reporting:
    every: Annotated[str | None, _option("STEP", "Report after this many changes, or each 1h, 7d, ...")] = (
        None
    )
    threshold: Annotated[float | None, _option("COUNT", "Flag counts above this, not sudden rises.")] = None
    plot: Annotated[FileName | None, file_option("Draw the count and its error band (.png, .svg, .pdf).")] = (
        None
    )
    top: Top = 10
    checkpoint: Annotated[
        FileName | None, file_option("Save the counter here as it goes, and go on from it if it exists.")
    ] = None
    checkpoint_every: Annotated[str, Option(metavar="SPAN", help="The time between checkpoints.")] = "1min"
    resume: Annotated[
        FileName | None,
        file_option("Go on from this checkpoint. If it is also --checkpoint, it may be missing."),
    ] = None
    restart: Annotated[bool, Option("--restart", help="Discard the checkpoint that --checkpoint names.")] = (
        False
    )


def stream(
    edges: EdgeFile,
    counting: Counting,
    columns: EventColumns,
    reporting: Reporting,
    cluster: Cluster,
    common: Common,
) -> None:
    """Count triangles over a log of edge insertions and deletions, in bounded memory.

    -o writes the per-node counts, or with --every the reports. From standard input, a report also follows
    each pause, and --json prints JSON Lines.
    """
    from gpu_graphmine.cli.stream_run import StreamRun
    from gpu_graphmine.io.checkpoint_lock import lock_checkpoint

    if cluster.is_asked_for():
        return _on_cluster(edges, counting, columns, reporting, cluster, common)
    if reporting.checkpoint:
        check_output(reporting.checkpoint, edges.file, common.output)
    with lock_checkpoint(reporting.checkpoint) if reporting.checkpoint else contextlib.nullcontext():
        StreamRun(edges, counting, columns, reporting, common).run()


def _on_cluster(
    edges: EdgeFile,
    counting: Counting,
    columns: EventColumns,
    reporting: Reporting,
    cluster: Cluster,
    common: Common,
) -> None:
    from gpu_graphmine.io.change_log import ChangeLog
    from gpu_graphmine.io.writing import write_table
    from gpu_graphmine.triangle import TriangleCounter

    if reporting != Reporting(top=reporting.top):
        raise InputError("a cluster gives one count at the end: it takes no reports, plot or checkpoint")
    given = counting.given()
    settings = TriangleCounter(**given, device="cpu").settings
    if common.output and not settings.local:
        raise InputError("without per-node counts, -o has nothing to write")
    log: dict[str, Any] = edges.columns() | {
        "sign": columns.sign_column,
        "time": columns.time_column,
        "may_sort": columns.sort,
        "insert_values": columns.insert_value or (),
        "delete_values": columns.delete_value or (),
    }
    log["ticks_per_second"] = columns.time_unit.per_second if columns.time_unit else 1
    if settings.window_in_seconds and not columns.time_unit and edges.file != "-":
        ChangeLog(edges.file, **log, time_need="required").refuse_spreadsheet_days()
    with cluster.job(common) as job:
        facts = job.stream(edges.file, **given, **log)._asdict()
    counts = facts.pop("local")
    if common.output:
        write_table(common.output, {"node": counts.labels, "triangles": counts.array})
    top = counts.top(reporting.top) if counts else []
    if common.json:
        return print_json({**facts, "top": top})
    interval = "exact" if facts["exact"] else "{:,.0f} to {:,.0f}".format(*facts["interval"])
    print_facts(facts | {"triangles": round(facts["triangles"]), "interval": interval})
    if top and top[0][1] > 0:
        print_table(["node", "triangles"], [(node_cell(label), round(count)) for label, count in top])


COMMANDS = [stream]
