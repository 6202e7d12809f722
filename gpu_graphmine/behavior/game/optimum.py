"""The fewest owners that serve everyone: a minimum dominating set, by SciPy's MILP solver on the host."""

import math

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.engine.heap import Heaps, lift, take_least
from gpu_graphmine.engine.intrinsics import I32, I64, Bools, host_loop
from gpu_graphmine.graph import Adjacency

# Beyond this the solver spends far more than its time limit before it first looks at the clock.
_MOST_ENTRIES = 3_000_000


def fewest_owners(reach: Adjacency, seconds: float) -> tuple[Array, int]:
    """A mask of owners, and a lower bound on their number."""
    from scipy import optimize, sparse

    rows, count = reach.moved_to(cpu_engine()), reach.num_nodes
    balls = sparse.csr_array(
        (np.ones(rows.num_arcs), rows.indices, rows.indptr), (count, count)
    ) + sparse.eye_array(count, format="csr")
    sizes, owns = np.diff(balls.indptr), np.zeros(count, np.bool_)
    _cover_greedily(
        rows.indptr,
        rows.indices,
        Heaps.with_room(count)._replace(keys=-sizes.astype(np.float64)),
        owns.copy(),
        owns,
    )
    # No owner can be worth more than 1 if each node is worth one over the largest ball that it lies in.
    bound = math.ceil((1 / np.maximum.reduceat(sizes[balls.indices], balls.indptr[:-1])).sum() - 1e-6)

    # The neighbour of a leaf serves all that the leaf could.
    leaves = np.flatnonzero(sizes == 2)
    partners, fixed = rows.indices[rows.indptr[leaves]], sizes == 1
    fixed[partners[(sizes[partners] > 2) | (partners < leaves)]] = True
    needs = balls[balls @ fixed == 0]
    useful = np.unique(needs.indices)
    if not len(useful):
        return fixed, int(fixed.sum())
    if owns.sum() > bound and seconds and needs.nnz <= _MOST_ENTRIES:
        cover, options = (
            optimize.LinearConstraint(needs[:, useful], lb=1),
            {"time_limit": seconds, "mip_rel_gap": 0},
        )
        solved = optimize.milp(
            np.ones(len(useful)), constraints=cover, integrality=1, bounds=(0, 1), options=options
        )
        if solved.x is not None:
            bound = max(bound, int(fixed.sum()) + math.ceil(max(solved.mip_dual_bound, 0) - 1e-6))
            fixed[useful[solved.x > 0.5]] = True
            owns = min(fixed, owns, key=np.sum)
    return owns, bound


@host_loop
def _cover_greedily(indptr: I64, indices: I32, heaps: Heaps, is_served: Bools, owns: Bools) -> None:
    """A key is minus the unserved nodes in a ball, when they were last counted."""
    size = len(owns)
    for node in range(size):
        lift(heaps, 0, node, node)
    while size > 0:
        node = take_least(heaps, 0, size)
        gain = 1 - is_served[node]
        for arc in range(indptr[node], indptr[node + 1]):
            gain += 1 - is_served[indices[arc]]
        if gain > 0 and gain < -heaps.keys[node]:
            heaps.keys[node] = -gain
            lift(heaps, 0, node, size - 1)
            continue
        size -= 1
        if gain > 0:
            owns[node] = is_served[node] = True
            for arc in range(indptr[node], indptr[node + 1]):
                is_served[indices[arc]] = True
