"""NetworkX's cores, trusses and onion layers. Subgraphs come back as NetworkX graphs, with all attributes."""

from collections.abc import Callable, Hashable
from typing import Any

import networkx as nx
import numpy as np

from gpu_graphmine.engine import Array, to_host
from gpu_graphmine.nx_backend.subject import Subject, plain
from gpu_graphmine.structure.cores import core_numbers, layer_numbers
from gpu_graphmine.structure.subgraphs import arcs_among, kept_degrees
from gpu_graphmine.structure.trusses import arcs_in_truss


def core_number(G: Any) -> dict[Hashable, int]:
    subject = _without_loops(G)
    return dict(zip(subject.labels, plain(subject.run(core_numbers)), strict=True))


def onion_layers(G: Any) -> dict[Hashable, int]:
    subject = _without_loops(G, "contains")
    layers = to_host(subject.run(layer_numbers))
    order = subject.host_rows.engine.order(layers)
    return dict(zip(subject.labels_of(order), plain(layers[order]), strict=True))


def k_core(G: Any, k: int | None = None, core_number: Any = None) -> Any:
    return _by_core("k_core", G, k, core_number, lambda _, cores: cores >= (cores.max() if k is None else k))


def k_shell(G: Any, k: int | None = None, core_number: Any = None) -> Any:
    return _by_core("k_shell", G, k, core_number, lambda _, cores: cores == (cores.max() if k is None else k))


def k_crust(G: Any, k: int | None = None, core_number: Any = None) -> Any:
    return _by_core(
        "k_crust", G, k, core_number, lambda _, cores: cores <= (cores.max() - 1 if k is None else k)
    )


def k_corona(G: Any, k: int, core_number: Any = None) -> Any:
    def keep(subject: Subject, cores: Array) -> Array:
        rows, level = subject.host_rows, cores.max() if k is None else k
        return (cores == level) & (kept_degrees(rows, (cores >= level)[rows.indices]) == level)

    return _by_core("k_corona", G, k, core_number, keep)


def k_truss(G: Any, k: int) -> Any:
    subject = _without_loops(G)
    kept = to_host(subject.run(lambda rows: arcs_in_truss(rows, k)))
    return subject.copy_of(kept_degrees(subject.host_rows, kept) > 0, kept)


def _by_core(name: str, G: Any, k: int | None, given: Any, keep: Callable[[Subject, Array], Array]) -> Any:
    if given is not None:  # nothing is left to compute, and the numbers need not be this graph's
        return Subject(G).ask_networkx(name, k, given)
    subject = _without_loops(G)
    kept = np.asarray(keep(subject, to_host(subject.run(core_numbers))))
    return subject.copy_of(kept, arcs_among(subject.host_rows, kept))


def _without_loops(G: Any, verb: str = "has") -> Subject:
    subject = Subject(G)
    if subject.graph.num_loops:
        raise nx.NetworkXNotImplemented(
            f"Input graph {verb} self loops which is not permitted; "
            "Consider using G.remove_edges_from(nx.selfloop_edges(G))."
        )
    return subject
