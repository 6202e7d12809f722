"""Whether a call gains from coming here, estimated in much less time than NetworkX would take for it.

The figures are nanoseconds on the shape of graph that favours NetworkX most; `python -m benchmarks
networkx-never-slower` checks them. Only their ratios matter, and those change little between machines.
"""

import math
import operator
from collections.abc import Collection
from typing import Any, NamedTuple

import networkx as nx

from _graphmine_networkx import FUNCTIONS, NAME
from gpu_graphmine.nx_backend import startup


class Profile(NamedTuple):
    """What a function saves on a converted graph, and the kernel whose presence shows that it is compiled."""

    kernel: str
    compile_seconds: float
    per_node: int
    per_arc: int
    per_wedge: int = 0
    stops_early: bool = False
    """NetworkX may answer, or its caller have enough, before it has read as much as a conversion must."""


_CLUSTERING = Profile("_close_wedges", 1.0, 1000, 300, 30)
_CORES = Profile("_remove_nodes", 1.0, 400, 50)
_COMPONENTS = Profile("_search", 0.5, 60, 0, stops_early=True)
_WEAK_COMPONENTS = _COMPONENTS._replace(per_node=400, per_arc=-10)  # the search needs the reverse arcs
_COUNTING = _COMPONENTS._replace(kernel="_join_arcs")

PROFILES = {
    "triangles": _CLUSTERING._replace(per_node=250, per_arc=350, per_wedge=0),
    "clustering": _CLUSTERING,
    "average_clustering": _CLUSTERING,
    "transitivity": _CLUSTERING,
    "generalized_degree": Profile("_support_edges", 1.0, 700, 300, 30),
    "square_clustering": Profile("_close_squares", 1.0, 250, 100, 15),
    "all_triangles": Profile("_find_thirds", 1.0, 100, 100, stops_early=True),
    "pagerank": Profile("sweep_vector", 2.0, 300, 400),
    **dict.fromkeys(FUNCTIONS["core"], _CORES),
    "k_truss": Profile("_remove_edges", 2.0, 1500, 1000),
    **dict.fromkeys(("connected_components", "is_connected", "node_connected_component"), _COMPONENTS),
    **dict.fromkeys(("weakly_connected_components", "is_weakly_connected"), _WEAK_COMPONENTS),
    "number_connected_components": _COUNTING,
    "number_weakly_connected_components": _COUNTING._replace(per_node=200, per_arc=-2),
    **dict.fromkeys(FUNCTIONS["link_prediction"], Profile("_sum_shared", 1.0, 0, 0)),
}

_CALL = 150_000
_CONVERT_CALL, _CONVERT_NODE, _CONVERT_ARC = 100_000, 250, 50
_SAVED_PER_PAIR = 700
# A question about a few nodes may first need an index of all labels, or the strengths of all arcs.
_INDEX_NODE, _WEIGH_ARC = 100, 150
_SWEEP, _SWEEP_ARC = 25_000, 0.6
_NOTHING = -math.inf

SMALL_FOR_PAGERANK = 20_000
"""In nodes and arcs. On a smaller graph, or when it starts from the answer, NetworkX's error can be far below
`tol`. There our solver goes on to the limit of float64, so as not to be the less accurate."""


class _Call(NamedTuple):
    graph: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    converted: Any

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def arcs(self) -> int:
        if self.converted is not None:
            return int(self.converted.graph.adjacency.num_arcs)
        return sum(map(len, self.graph._adj.values()))

    def conversion(self, arcs: int) -> int:
        return 0 if self.converted else _CONVERT_CALL + _CONVERT_NODE * len(self.graph) + _CONVERT_ARC * arcs


def should_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    graph, profile = args[0] if args else kwargs["G"], PROFILES[name]
    cache = getattr(graph, "__networkx_cache__", None)
    converted = cache.get(NAME) if cache and nx.config.cache_converted_graphs else None
    saving = _saving(name, profile, _Call(graph, args, kwargs, converted)) - _CALL
    if saving <= 0:
        return "NetworkX is as quick for this call"
    if not startup.is_repaid(profile.kernel, profile.compile_seconds, saving / 1e9):
        return "loading the kernels would cost more than they have saved so far"
    return True


def _saving(name: str, profile: Profile, call: _Call) -> float:
    if profile.stops_early and call.converted is None:
        return _NOTHING
    if name in FUNCTIONS["link_prediction"]:
        return _on_pairs(call, call.argument(1, "ebunch"))
    if name in FUNCTIONS["cluster"]:
        chosen = call.argument(1, "nbunch" if name == "all_triangles" else "nodes")
        if chosen is not None:
            return _on_some_nodes(_CLUSTERING if name == "triangles" else profile, call, chosen)
    if name in FUNCTIONS["core"] and call.argument(2, "core_number") is not None:
        return _NOTHING
    nodes = len(call.graph)
    # Counting a view's arcs takes as long as converting them, and each adds to the saving.
    arcs = 0 if _is_view(call.graph) else call.arcs()
    saving = profile.per_node * nodes + profile.per_arc * arcs - call.conversion(arcs)
    if name == "pagerank":
        return saving - _count_sweeps(call, nodes + arcs) * (_SWEEP + _SWEEP_ARC * (arcs + nodes))
    if profile.per_wedge and arcs > 4 * nodes and not call.graph.is_directed():
        degrees = list(map(len, call.graph._adj.values()))
        saving += profile.per_wedge * sum(map(operator.mul, degrees, degrees))
    return saving


def _on_some_nodes(profile: Profile, call: _Call, chosen: Any) -> float:
    graph = call.graph
    chosen = [chosen] if chosen in graph else chosen
    if _is_view(graph) or not isinstance(chosen, Collection):  # an iterator must be left unread
        return _NOTHING
    try:
        degrees = list(map(len, filter(None, map(graph._adj.get, chosen))))
    except TypeError:
        return _NOTHING
    saving = profile.per_node * len(degrees) + profile.per_arc * sum(degrees)
    return _less_preparation(call, saving, graph.is_directed() or call.argument(2, "weight") is not None)


def _on_pairs(call: _Call, pairs: Any) -> float:
    graph = call.graph
    if _is_view(graph):
        return _NOTHING
    if pairs is None and call.converted is not None:
        return _less_preparation(call, _SAVED_PER_PAIR * (len(graph) * (len(graph) - 1) - call.arcs()) / 2)
    if not isinstance(pairs, Collection):
        return _NOTHING
    return _less_preparation(call, _SAVED_PER_PAIR * len(pairs))


def _less_preparation(call: _Call, saving: float, weighs_arcs: bool = False) -> float:
    """The saving on a part of the graph, less what must be done for all of it."""
    saving -= _INDEX_NODE * len(call.graph)
    if saving <= 0:
        return _NOTHING
    arcs = call.arcs()
    return saving - call.conversion(arcs) - (_WEIGH_ARC * arcs if weighs_arcs else 0)


def _count_sweeps(call: _Call, size: int) -> float:
    """At worst. NetworkX stops at a looser tolerance, so with alpha near 1 it can be the quicker."""
    alpha, tol = call.argument(1, "alpha", 0.85), call.argument(4, "tol", 1e-6)
    if not (0 < alpha < 1 and tol > 0):
        return math.inf
    rate = alpha if call.graph.is_directed() else alpha / (1 + math.sqrt(1 - alpha**2))
    tol = (
        min(max(tol, 1e-14), 1)
        if size >= SMALL_FOR_PAGERANK and call.argument(5, "nstart") is None
        else 1e-14
    )
    solves = 1 if call.argument(7, "dangling") is None else 2
    return solves * math.log(tol * (1 - alpha)) / math.log(rate)


def _is_view(graph: Any) -> bool:
    return hasattr(graph, "_graph")
