"""Whom each activation came from."""

import math

import numpy as np

from gpu_graphmine.diffusion.cascades import Cascades
from gpu_graphmine.diffusion.exposures import activations_on, find_exposures
from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Graph
from gpu_graphmine.primitives.arrays import run_starts


def parent_rows(cascades: Cascades, graph: Graph | None) -> Array:
    """The row of each activation's parent, or -1 for the first of its cascade.

    Unless the cascades name it, the parent is the in-neighbour that acted last before, or else that first node.
    """
    engine, keys = cpu_engine(), cascades.cascades.astype(np.int64) << 32
    is_own = np.zeros(len(keys), np.bool_) if cascades.parents is None else cascades.parents == cascades.nodes
    by_time = np.lexsort((~is_own, cascades.times, cascades.cascades))
    firsts = by_time[run_starts(engine, cascades.cascades[by_time])]
    parents = firsts[cascades.cascades]
    if cascades.parents is not None:
        found = np.searchsorted((keys | cascades.nodes)[:-1], keys | cascades.parents)
        is_known = (keys | cascades.nodes)[found] == keys | cascades.parents
        parents = np.where(is_known & ~is_own, found, parents)
        if (is_late := cascades.times[parents] > cascades.times).any():
            row = is_late.argmax(keepdims=True)
            [node], [name] = (
                cascades.labels.take(cascades.nodes[row]).tolist(),
                cascades.names.take(cascades.cascades[row]).tolist(),
            )
            raise InputError(f"in the cascade {name!r}, {node!r} acts before its parent")
    elif graph is not None and (numbers := cascades.numbers_in(graph.labels)).max() >= 0:
        acts, rows = activations_on(cascades, numbers)
        exposures = find_exposures(graph.on(engine).transposed, acts, False, math.inf)
        lengths = np.diff(exposures.indptr)
        order = np.lexsort((acts.times[exposures.causes], np.repeat(np.arange(len(rows)), lengths)))
        parents[rows[lengths > 0]] = rows[exposures.causes[order[exposures.indptr[1:][lengths > 0] - 1]]]
    parents[firsts] = -1
    return parents
