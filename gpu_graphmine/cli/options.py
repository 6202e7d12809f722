"""Options that several commands share."""

import contextlib
import dataclasses
import enum
import functools
import inspect
import os
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gpu_graphmine.cli.exits import FAILED, outcome
from gpu_graphmine.cli.output import printed_facts, warnings_as_notes
from gpu_graphmine.errors import InputError

if TYPE_CHECKING:
    from gpu_graphmine.graph import Graph, Labels


class DeviceName(enum.StrEnum):
    auto = enum.auto()
    cpu = enum.auto()
    gpu = enum.auto()


class FileName(str):
    """A path or a URL. `pathlib` would fold the slashes of a URL."""


def file_option(text: str, *names: str, metavar: str = "FILE") -> Any:
    return Option(*names, metavar=metavar, help=text, parser=FileName, show_default=False)


def file_argument(text: str, metavar: str = "FILE") -> Any:
    return Argument(metavar=metavar, help=text, parser=FileName)


def column_option(what: str) -> Any:
    return Option(metavar="COLUMN", help=f"{what}, by name or by position from 1.", show_default=False)


Directed = Annotated[
    bool | None,
    Option(
        "--directed/--undirected", help="Needed unless the file declares it or lists every edge both ways."
    ),
]
WeightColumn = Annotated[str, column_option('Edge weights ("none" for none; by default a column "weight")')]
Bipartite = Annotated[
    bool, Option("--bipartite", help="Give each column its own labels: user 1 is not item 1.")
]
Seed = Annotated[int, Option(help="The same seed gives the same result on any device.")]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row names the columns, if unclear.")
]
Plot = Annotated[FileName | None, file_option("Draw the result (.png, .svg, .pdf).")]
Top = Annotated[int, Option(min=0, help="How many nodes to show.")]


@dataclasses.dataclass
class Common:
    """The options of every command."""

    json: Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")] = False
    device_name: Annotated[DeviceName, Option("--device", help="Where to compute.")] = DeviceName.auto
    output: Annotated[
        FileName | None,
        file_option("Write the whole result here (tables: .csv, .tsv, .parquet).", "-o", "--output"),
    ] = None
    record: Annotated[
        FileName | None, file_option("Write the run's options, versions, times and peak memory as JSON.")
    ] = None

    @property
    def device(self) -> Any:
        return self.device_name.value

    def check(self, inputs: list[str], computes_here: bool) -> None:
        """Refuse before the work, rather than after it, what cannot succeed or would destroy an input."""
        if self.device == "gpu" and computes_here:
            from gpu_graphmine.engine import choose_engine

            choose_engine("gpu")
        if self.output is not None:
            from gpu_graphmine.io.files import check_output_extension

            check_output_extension(self.output)
            check_output(self.output, *inputs)


def has_parent(path: str) -> bool:
    """A store makes folders as they are needed."""
    from gpu_graphmine.io.storage import is_url

    return is_url(path) or os.path.isdir(os.path.dirname(os.path.abspath(path)))


def check_output(path: str, *others: str | None) -> None:
    """Refuse a file that cannot be written, or that the command also reads or writes as something else."""
    from gpu_graphmine.io import storage
    from gpu_graphmine.io.output_checks import check_not_input

    if storage.is_folder(path) or not has_parent(path):
        raise InputError(f"{path}: cannot write there; name a file in a folder that exists")
    for other in filter(None, others):
        if isinstance(other, FileName) or os.path.isfile(other):
            check_not_input(path, other)


@dataclasses.dataclass
class EdgeFile:
    """An edge list and where its ends are."""

    file: Annotated[
        FileName,
        file_argument("Text, CSV, Matrix Market or Parquet; a folder, glob or URL; or - for standard input."),
    ]
    source_column: Annotated[str | None, column_option("Where edges start")] = None
    target_column: Annotated[str | None, column_option("Where edges end")] = None
    header: Header = None

    def columns(self) -> dict[str, Any]:
        return {"source": self.source_column, "target": self.target_column, "header": self.header}

    def read(
        self, device: Any, directed: bool | None, weight: str = "weight", bipartite: bool = False
    ) -> "Graph":
        from gpu_graphmine.io import read_graph

        weights = None if weight == "none" else weight
        return read_graph(
            self.file, directed, weight=weights, bipartite=bipartite, build_device=device, **self.columns()
        )


def typed_label(labels: "Labels", text: str, where: object) -> Hashable:
    """The node that the user means by `text`."""
    try:
        return labels.parse(text)
    except KeyError:
        raise InputError(f"{where}: there is no node {text!r}") from None


def _list_other_files(options: dict[str, Any], own_option: str) -> list[str]:
    """All that the output named by `own_option` must not replace. It may be in a batch job's own directories."""
    ignored = (own_option, "work", "checkpoint") if "work" in options else (own_option,)
    return [value for name, value in options.items() if isinstance(value, str) and name not in ignored]


@contextlib.contextmanager
def _recorded(command: str, options: dict[str, Any]) -> Iterator[None]:
    if not options.get("record"):
        yield
        return
    from gpu_graphmine.cli.record import RunRecord

    check_output(options["record"], *_list_other_files(options, "record"))
    record = RunRecord(options["record"], command, options)
    printed_facts.clear()
    try:
        yield
    except BaseException as error:
        with contextlib.suppress(OSError):  # the first failure is the one to report
            record.write(*(outcome(error) or (FAILED, repr(error))), printed_facts)
        raise
    record.write(0, None, printed_facts)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as parameters of the command."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        inputs = _list_other_files(given, "output")
        with _recorded(command.__name__.replace("_", "-"), given):
            computes_here = not given.get("scheduler")
            for name, group in groups.items():
                given[name] = group(**{field: given.pop(field) for field in members[name]})
                if isinstance(given[name], Common):
                    given[name].check(inputs, computes_here)
            if plot := given.get("plot"):
                from gpu_graphmine.io.plots import check_plotting

                check_plotting(plot)
                check_output(plot, given["common"].output, *(name for name in inputs if name is not plot))
            with warnings_as_notes():
                command(**given)

    flat = [p for name in own for p in (members[name].values() if name in groups else [own[name]])]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
