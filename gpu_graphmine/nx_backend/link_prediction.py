"""NetworkX's link prediction by shared neighbours."""

import itertools
import operator
from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from gpu_graphmine.engine import Array, run_job, to_host
from gpu_graphmine.nx_backend.subject import UNDEFINED, Subject, device, with_whole_zeros
from gpu_graphmine.structure.links import Method, score_pairs

Scored = Iterator[tuple[Hashable, Hashable, float]]
_FIRST_BLOCK, _LARGEST_BLOCK = 64, 1 << 15


def jaccard_coefficient(G: Any, ebunch: Any = None) -> Scored:
    return _predict(Subject(G), ebunch, "jaccard")


def adamic_adar_index(G: Any, ebunch: Any = None) -> Scored:
    return _predict(Subject(G), ebunch, "adamic-adar")


def resource_allocation_index(G: Any, ebunch: Any = None) -> Scored:
    return _predict(Subject(G), ebunch, "resource-allocation")


def _predict(subject: Subject, ebunch: Any, method: Method) -> Scored:
    if ebunch is not None:
        return _score(subject, list(ebunch), method)
    blocks = _in_blocks(nx.non_edges(subject.source))
    return itertools.chain.from_iterable(_score(subject, pairs, method) for pairs in blocks)


def _in_blocks(pairs: Iterator[Any]) -> Iterator[list[Any]]:
    size = _FIRST_BLOCK
    while block := list(itertools.islice(pairs, size)):
        yield block
        size = min(2 * size, _LARGEST_BLOCK)


def _score(subject: Subject, pairs: list[Any], method: Method) -> Scored:
    if set(map(operator.length_hint, pairs)) != {2}:
        pairs = [(u, v) for u, v in pairs]  # for the error of a pair that is none
    ends = list(itertools.chain.from_iterable(pairs))
    nodes, graph = _find(subject, ends), subject.graph
    scores = to_host(
        run_job(
            lambda engine: score_pairs(graph.on(engine), nodes[::2], nodes[1::2], method, UNDEFINED),
            device(),
            len(pairs),
            input_engine=graph.built.engine,
        )
    )
    values = with_whole_zeros(scores, UNDEFINED if method == "jaccard" else 0.0)
    scored = zip(ends[::2], ends[1::2], values, strict=True)
    return scored if np.isfinite(scores).all() else _until_division_by_zero(scored)


def _find(subject: Subject, labels: list[Any]) -> Array:
    try:
        nodes = subject.graph.labels.find(labels)
    except TypeError:  # an unhashable label is one more that is not in the graph
        nodes = np.array([-1 if subject.node(label) is None else 0 for label in labels])
    if len(nodes) and nodes.min() < 0:
        raise nx.NodeNotFound(f"Node {labels[int(nodes.argmin())]} not in G.")
    return nodes


def _until_division_by_zero(scored: Scored) -> Scored:
    for triple in scored:
        if triple[2] == np.inf:
            raise ZeroDivisionError("float division by zero")
        yield triple
