"""Opens any saved object."""

import importlib
from typing import Any

from gpu_graphmine.errors import InputError
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.saved import read_saved

__all__ = ["load"]

_CLASSES = {
    "edge-weighted-ppr": "EdgeWeightedPPR",
    "summary": "Summary",
    "triangle-counter": "TriangleCounter",
}


def load(path: PathLike) -> Any:
    """Open what the `save` method of a counter, summary or model wrote."""
    saved = read_saved(path)
    if saved.kind not in _CLASSES:
        raise InputError(
            f"{saved.path}: holds a {saved.kind}, which this release does not know; upgrade gpu_graphmine"
        )
    return getattr(importlib.import_module("gpu_graphmine"), _CLASSES[saved.kind]).from_saved(saved)
