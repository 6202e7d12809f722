"""What NetworkX holds as our form of its graph, and which of its graphs we can read."""

import functools
from typing import Any

import networkx as nx

from _graphmine_networkx import NAME

_CLASSES = (nx.MultiDiGraph, nx.MultiGraph, nx.DiGraph, nx.Graph)
_READERS = ("__contains__", "__getitem__", "__iter__", "adj", "adjacency", "degree", "edges", "neighbors")


class Handle:
    """Stands for a NetworkX graph and holds nothing of it, so NetworkX's cache of handles cannot go stale."""

    __networkx_backend__ = NAME

    def __init__(self, source: Any) -> None:
        self.source = source

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled graph holds None instead, which NetworkX takes for no entry."""
        return type(None), ()


def can_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    graph = args[0] if args else kwargs["G"]
    if getattr(graph, "__networkx_backend__", None) == NAME or _reads_its_dicts(graph.__class__):
        return True
    return "this class defines its edges in a way of its own"


@functools.cache
def _reads_its_dicts(kind: type) -> bool:
    """A subclass may show other edges than it stores, as NetworkX's own complement graph does."""
    base = next((base for base in _CLASSES if issubclass(kind, base)), None)
    return base is not None and all(getattr(kind, name) is getattr(base, name) for name in _READERS)
