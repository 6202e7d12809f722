"""From a file or another table to a graph."""

import os
import re
from collections.abc import Collection
from typing import Any

from gpu_graphmine.engine import Device, choose_engine, overlap_gpu_startup
from gpu_graphmine.graph import Graph
from gpu_graphmine.graph.columns import is_integer, is_text
from gpu_graphmine.graph.graph import BUILD_PASSES
from gpu_graphmine.io.direction import graph_of_rows
from gpu_graphmine.io.files import PathLike, open_table
from gpu_graphmine.io.graph_formats import NotATable, read_with_networkx
from gpu_graphmine.io.matrix_market import declares_matrix_market, read_matrix_market
from gpu_graphmine.io.table import ColumnChoice, Kind, Table, same_kind

_BYTES_PER_ROW = 16  # of plain text; a compressed file has more rows than this suggests
_KONECT_DIRECTIONS = {"sym": False, "asym": True}


def read_graph(
    path: PathLike,
    directed: bool | None = None,
    *,
    weight: ColumnChoice | None = "weight",
    source: ColumnChoice | None = None,
    target: ColumnChoice | None = None,
    header: bool | None = None,
    bipartite: bool = False,
    device: Device = "auto",
    build_device: Device = "auto",
) -> Graph:
    """Read an edge list: delimited text (also .gz, .bz2, .zst), Matrix Market, Parquet or JSON Lines.

    GraphML, GML, GEXF, Pajek and `.adjlist` files are read too.

    `path` may be a folder or a glob of parts, or "-" for standard input.

    Parameters
    ----------
    directed
        May be left out if the format declares it, or if every edge is listed both ways.
    weight, source, target
        Columns, by name or by position from 0. By default the weight is a column called "weight", if there
        is one, and the ends are the columns named like "source" and "target", or else the first two.
    header
        Whether the first row of a text file names its columns. Needed only where that is ambiguous.
    bipartite
        Give each of the two columns its own labels.
    device, build_device
        As in `Graph.from_edges`.
    """
    devices = {"device": device, "build_device": build_device}
    try:
        table = open_table(path, header)
    except NotATable as error:
        from gpu_graphmine.io.convert import as_graph

        parsed = read_with_networkx(os.fspath(path), error, directed)
        graph = as_graph(parsed, directed, weight=weight, source=source, target=target, bipartite=bipartite)
        if device != "auto":
            graph.result_engine = choose_engine(device)
        return graph
    if declares_matrix_market(table):
        return read_matrix_market(table, directed, weight is not None, bipartite, **devices)
    directed, bipartite = declared_by_konect(table, directed, bipartite)
    if weight == "weight" and table.names is None and table.width > 2 and _has_konect_weights(table):
        weight = 2
    estimated_rows = os.path.getsize(path) // _BYTES_PER_ROW if os.path.isfile(path) else 0
    return graph_of_table(table, directed, weight, source, target, bipartite, estimated_rows, **devices)


def _has_konect_weights(table: Table) -> bool:
    """KONECT's other weight types are ratings, signs, and additions or removals."""
    return bool(konect_format(table)) and table.comments[0].endswith(("positive", "posweighted"))


def declared_by_konect(table: Table, directed: bool | None, bipartite: bool) -> tuple[bool | None, bool]:
    declared = konect_format(table)
    return _KONECT_DIRECTIONS.get(declared) if directed is None else directed, bipartite or declared == "bip"


def konect_format(table: Table) -> str:
    """What the first line of a KONECT file declares: sym, asym or bip."""
    declared = re.fullmatch(r"% *(sym|asym|bip)( +\w+)?", table.comments[0]) if table.comments else None
    return declared[1] if declared else ""


def graph_of_table(
    table: Table,
    directed: bool | None,
    weight: ColumnChoice | None,
    source: ColumnChoice | None,
    target: ColumnChoice | None,
    bipartite: bool,
    estimated_rows: int = 0,
    **devices: Device,
) -> Graph:
    ends = table.ends(source, target)
    columns: list[tuple[int, Kind]] = [(end, "label") for end in ends]
    weight_at = (
        None if weight is None else table.find("weight") if weight == "weight" else table.position(weight)
    )
    if weight_at in ends and (source is None or target is None):
        raise table.ask_for_ends(f"{table.title(ends[weight_at == ends[1]])} holds the weights")
    if weight_at is not None:
        columns.append((weight_at, "number"))
    device = devices.get("device", "auto")
    with overlap_gpu_startup(
        devices["build_device"] if device == "auto" else device, BUILD_PASSES * estimated_rows
    ):
        src, dst, *weights = table.read(columns)
    sides: Any = bipartite and (side_names(table, ends) or True)
    if not bipartite and (table.is_file or all(is_text(end) or is_integer(end) for end in (src, dst))):
        src, dst = same_kind(src, dst)
    graph = graph_of_rows(
        table.name, src, dst, weights[0] if weights else None, directed, bipartite=sides, **devices
    )
    graph.weight_name = None if weight_at is None else table.title(weight_at)
    graph.unused_attributes = unused_columns(table, [position for position, _ in columns])
    return graph


def unused_columns(table: Table, used: Collection[int]) -> tuple[str, ...]:
    return tuple(table.title(position) for position in range(table.width) if position not in used)


def side_names(table: Table, ends: tuple[int, int]) -> tuple[str, str] | None:
    if table.names is None or table.names[ends[0]] == table.names[ends[1]]:
        return None
    return table.names[ends[0]], table.names[ends[1]]
