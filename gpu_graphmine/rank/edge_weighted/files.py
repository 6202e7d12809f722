"""The tables that the edge-weighted commands read: typed arcs, and weights for the types."""

from collections.abc import Hashable
from typing import Any

from gpu_graphmine.engine import cpu_engine
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Labels
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.io.files import open_table
from gpu_graphmine.io.table import Kind, as_text, named_ends, same_kind
from gpu_graphmine.rank.checks import read_weights
from gpu_graphmine.rank.edge_weighted.weights import unknown_type

_TYPE_COLUMNS = ("type", "edge_type", "relation", "predicate")


def read_typed_rows(
    path: str, header: bool | None, source: str | None, target: str | None, edge_type: str | None, weight: str
) -> tuple[Any, Any, Any, Any]:
    """The columns that `EdgeWeightedPPR.fit` takes. The ends default to the first two columns beside the type's."""
    table = open_table(path, header)
    type_at = table.find(*_TYPE_COLUMNS) if edge_type is None else table.position(edge_type)
    if table.width < 3:
        raise InputError(f"{table.name}: typed edges need three columns, and this has {table.width}")
    if type_at is None:
        raise InputError(f"{table.name}: name the column of the edges' types with --type-column")
    if source is None and target is None and not named_ends(table.names or []) and type_at < 2:
        ends: Any = [at for at in range(3) if at != type_at]
    else:
        ends = table.ends(source, target)
    if type_at in ends:
        raise table.ask_for_ends(f"{table.title(type_at)} holds the types")
    weight_at = (
        None if weight == "none" else table.find(weight) if weight == "weight" else table.position(weight)
    )
    if weight_at is not None and weight_at in ends:
        raise table.ask_for_ends(f"{table.title(weight_at)} holds the weights")
    columns: list[tuple[int, Kind]] = [(at, "label") for at in (*ends, type_at)]
    if weight_at is not None:
        columns.append((weight_at, "number"))
    src, dst, types, *weights = table.read(columns)
    if not len(src):
        raise InputError(f"{table.name}: has no arcs to fit a model to")
    src, dst = same_kind(src, dst)
    return src, dst, types, weights[0] if weights else None


def labels_of(*columns: Any) -> Labels:
    return number_labels(cpu_engine(), columns)[0]


def type_named(types: Labels, text: str, where: str) -> Hashable:
    try:
        return types.parse(text)
    except KeyError:
        raise InputError(f"{where}: {unknown_type(text, types.host.tolist())}") from None


def read_weight_rows(path: str, types: Labels) -> list[dict[Hashable, float]]:
    """A query for each row of a table whose header names types, or one from the columns `type` and `weight`."""
    table = open_table(path, header=True)
    names = table.names or []
    type_at, weight_at = table.find(*_TYPE_COLUMNS), table.find("weight")
    if table.comments and table.comments[-1].split() == ["#", "type", "weight"]:  # as edge-learn writes text
        table, type_at, weight_at = open_table(path, header=False), 0, 1
    rows: list[Any] = []
    if type_at is not None and weight_at is not None:
        listed, weights = table.read([(type_at, "label"), (weight_at, "number")])
        names = as_text(listed).to_pylist()
        rows = [weights.tolist()] if len(weights) else []
    elif names:
        columns = table.read([(at, "number") for at in range(len(names))])
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
    keys = [type_named(types, name, table.name) for name in names]
    if len(set(keys)) < len(keys):
        raise InputError(f"{table.name}: names {next(key for key in keys if keys.count(key) > 1)!r} twice")
    if not rows:
        raise InputError(f"{table.name}: has no row of weights")
    for number, row in enumerate(rows, 1):
        read_weights(row, keys.__getitem__, f"{table.name}: query {number}")
    return [dict(zip(keys, row, strict=True)) for row in rows]
