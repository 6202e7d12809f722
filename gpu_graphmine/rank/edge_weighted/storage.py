"""A model's parts, and their place in a saved file. docs/edge-weighted-pagerank.md describes the format."""

from dataclasses import fields
from typing import Any, NamedTuple

from gpu_graphmine.graph import Labels
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.saved import Saved, write_saved
from gpu_graphmine.io.saved_labels import pack_labels, unpack_labels
from gpu_graphmine.rank.checks import Seeds
from gpu_graphmine.rank.edge_weighted.basis import Basis
from gpu_graphmine.rank.edge_weighted.equations import LinearEquations, ScaledEquations
from gpu_graphmine.rank.edge_weighted.fitting import Accuracy, Fit
from gpu_graphmine.rank.edge_weighted.typed_walk import TypedArcs, TypedWalk
from gpu_graphmine.rank.edge_weighted.weights import WeightRange

KIND, VERSION = "edge-weighted-ppr", 1


class Parts(NamedTuple):
    labels: Labels
    type_labels: Labels
    walk: TypedWalk
    weight_range: WeightRange
    method: str
    fit: Fit
    device: str
    """Where the snapshots were solved."""


def write_parts(path: PathLike, parts: Parts) -> None:
    """The names of the groups' fields are the names in the file: renaming one changes the format."""
    walk, fit = parts.walk, parts.fit
    groups: dict[str, Any] = {
        "arcs": walk.arcs,
        "range": parts.weight_range,
        "basis": fit.basis,
        "equations": fit.equations,
    }
    arrays = {
        f"{name}.{field.name}": getattr(group, field.name)
        for name, group in groups.items()
        for field in fields(group)
    }
    arrays |= {"labels": pack_labels(parts.labels), "types": pack_labels(parts.type_labels)}
    if walk.seeds is not None:
        arrays |= {"seeds.nodes": walk.seeds.nodes, "seeds.shares": walk.seeds.shares}
    facts = {
        "form": "linear" if walk.is_linear else "scaled",
        "method": parts.method,
        "alpha": walk.alpha,
        "accuracy": fit.accuracy._asdict(),
        "device": parts.device,
    }
    write_saved(path, KIND, VERSION, facts, arrays)


def read_parts(saved: Saved) -> Parts:
    saved.require(KIND, VERSION)
    facts, arrays = saved.facts, saved.arrays

    def group(name: str, kind: Any) -> Any:
        return kind(*(arrays[f"{name}.{field.name}"] for field in fields(kind)))

    is_linear, type_labels = facts["form"] == "linear", unpack_labels(arrays["types"])
    seeds = Seeds(arrays["seeds.nodes"], arrays["seeds.shares"]) if "seeds.nodes" in arrays else None
    walk = TypedWalk(group("arcs", TypedArcs), len(type_labels), is_linear, facts["alpha"], seeds)
    equations = group("equations", LinearEquations if is_linear else ScaledEquations)
    fit = Fit(group("basis", Basis), equations, Accuracy(**facts["accuracy"]))
    labels = unpack_labels(arrays["labels"])
    return Parts(
        labels, type_labels, walk, group("range", WeightRange), facts["method"], fit, facts["device"]
    )
