"""Formats that are not tables. They are recognized, so that none is parsed as rows, and some are read."""

import os
import re
from collections.abc import Sequence
from typing import Any

from gpu_graphmine.errors import InputError
from gpu_graphmine.io.direction import unknown_direction
from gpu_graphmine.io.storage import is_pipe, is_url
from gpu_graphmine.io.table import is_canonical_integer

_EXTENSIONS = {
    ".graphml": "GraphML",
    ".gexf": "GEXF",
    ".gml": "GML",
    ".adjlist": "an adjacency list",
    ".metis": "METIS",
    ".sif": "SIF",
    ".xlsx": "an Excel workbook",
    ".xls": "an Excel workbook",
    ".feather": "Arrow IPC",
    ".arrow": "Arrow IPC",
}
_SIGNATURES = {
    "GraphML": r"(?s:\s*+(?=<).*?<graphml)",
    "GEXF": r"(?s:\s*+(?=<).*?<gexf)",
    "XML": r"\s*<\?xml",
    "GML": r"\s*(?:(?:Creator|Version) .*+\s++)*+graph\s+\[",
    "Graphviz DOT": r'\s*(?:strict )?(?:di)?graph(?: +(?:\w+|".*"))?\s*\{',
    "Pajek": r"(?i:\s*(?:%.*+\s++)*+\*(?:network .*+\s++\*)?vertices +\d)",
    "DIMACS": r"(?:c(?:[ \t].*+)?[\r\n]++)*+p +[a-z]+ +\d+ +\d+",
    "JSON": r'\s*(?:\{\s*".*?"\s*:|\[\s*[\[{]|\[[^\]\n,]*+,[^\]\n]*+\],?\s*\n)',
}
_NETWORKX_READERS = {
    "GraphML": "read_graphml",
    "GEXF": "read_gexf",
    "GML": "read_gml",
    "Pajek": "read_pajek",
    "an adjacency list": "read_adjlist",
}
_SIGNATURE_CHARACTERS = 1 << 14


class NotATable(InputError):
    format_name = ""


def _create_error(name: str, format_name: str) -> NotATable:
    remedy = "convert it to one edge per row"
    if format_name in _NETWORKX_READERS:
        remedy = f"only read_graph and the in-memory graph commands read it, from a local file; or {remedy}"
    elif format_name == "JSON":
        remedy = f"a .jsonl file with one object per line is read; or {remedy}"
    error = NotATable(f"{name}: this is {format_name}, not an edge list; {remedy}")
    error.format_name = format_name
    return error


def check_extension(name: str, extension: str) -> None:
    if extension in _EXTENSIONS:
        raise _create_error(name, _EXTENSIONS[extension])


def check_signature(name: str, text: str) -> None:
    for format_name, signature in _SIGNATURES.items():
        if re.match(signature, text[:_SIGNATURE_CHARACTERS], re.ASCII):
            raise _create_error(name, format_name)


def check_rows(
    name: str, extension: str, header: Sequence[str] | None, rows: Sequence[Sequence[str]]
) -> None:
    """Rejects formats that tokenize as rows, but whose rows are not edges. `rows` are the first ones."""
    if not rows:
        return
    first, is_numeric = rows[0], all(map(str.isdecimal, rows[0]))
    if extension == ".graph" and is_numeric and len(set(map(len, rows))) > 1:
        raise _create_error(name, "METIS")
    names, row_names = list(header or first), [row[0] for row in (rows if header else rows[1:])]
    node_count = min(len(names) - 1, len(row_names))
    has_labelled_axes = node_count > 2 and names[1 : node_count + 1] == row_names[:node_count]
    is_binary_square = len(first) > 3 and header is None and len(first) >= len(rows) > 3
    if (has_labelled_axes and not names[0].isdecimal()) or (
        is_binary_square and all(re.fullmatch(r"[01](\.0*(e\+00)?)?", cell) for row in rows for cell in row)
    ):
        raise _create_error(name, "an adjacency matrix")


def read_with_networkx(path: str, error: NotATable, directed: bool | None) -> Any:
    """The NetworkX graph in the file for which `error` was raised. Raises it again if there is no reader."""
    is_local_file = not (path == "-" or is_url(path) or is_pipe(path) or os.path.isdir(path))
    if error.format_name not in _NETWORKX_READERS or not is_local_file:
        raise error
    import networkx as nx

    options: dict[str, Any] = {"label": None} if error.format_name == "GML" else {}
    if error.format_name == "an adjacency list":  # the only one that does not declare its direction
        if directed is None:
            raise unknown_direction(path)
        options["create_using"] = nx.Graph if directed is False else nx.DiGraph
    try:
        graph = getattr(nx, _NETWORKX_READERS[error.format_name])(path, **options)
    except (OSError, MemoryError):
        raise
    except Exception as cause:  # on malformed files, these parsers raise nearly any built-in type
        raise InputError(f"{path}: cannot be read as {error.format_name} ({cause})") from None
    labels = dict(graph.nodes(data="label")) if error.format_name == "GML" else {}
    if len(set(labels.values()) - {None}) != len(graph):
        labels = {node: node for node in graph}
    if all(is_canonical_integer(str(label)) for label in labels.values()):
        labels = {node: int(label) for node, label in labels.items()}
    return nx.relabel_nodes(graph, labels)
