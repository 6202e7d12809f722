"""Edge sample and discard (ESD): keeps the whole graph, but probes only a share of the changes.

Each end of a probed change draws one of its d other neighbours, and scores d / (2 x rate) if that node is
joined to the opposite end. There are no per-node estimates.
"""

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.hashing import mix, random_bits, seed_bits, unit_float
from gpu_graphmine.engine.intrinsics import F64, Bits, Tally, inline, kernel, u64
from gpu_graphmine.triangle.stream.changes import Changes, ends_of, sign_of
from gpu_graphmine.triangle.stream.index import (
    ABSENT,
    Index,
    all_arcs,
    bucket_of,
    find_record,
    newest_arc,
    older_arc,
    other_end,
    settled_arc,
    settled_arcs,
    status_before,
)
from gpu_graphmine.triangle.stream.method import Reading
from gpu_graphmine.triangle.stream.node_table import NodeTable
from gpu_graphmine.triangle.stream.published import Published
from gpu_graphmine.triangle.stream.sums import SET, SINGLES, TOTALS, add_signed, add_total


class Esd(Published):
    def _storing_rate(self) -> float:
        return 1.0

    def _apply(self, changes: Changes, moments: Array, populations: Array, nodes: NodeTable) -> None:
        self.exact = False
        self._open(moments)
        draws = (seed_bits(self.settings.seed, "probes"), self.position, self.settings.rate)
        self.engine.launch(_probe, changes.size, changes, self.store.index, *draws, self.sums.tallies)
        self.store.commit()

    def reading(self, nodes: NodeTable) -> Reading:
        return Reading(0.0, 1 / (self.settings.rate or 1.0))


@inline
def _score(index: Index, change: int, draw: Bits, u: Bits, v: Bits) -> int:
    """The other neighbours of u, if the drawn one is joined to v, else 0.

    The neighbour with the lowest hash is drawn, so that the order in the store does not matter.
    """
    bucket = bucket_of(index, u)
    others, lowest, drawn, arc = 0, ~u64(0), u, -1
    for step in range(all_arcs(index, bucket)):
        if step < settled_arcs(index, bucket):
            arc = settled_arc(index, bucket, step)
        else:
            arc = newest_arc(index, bucket) if step == settled_arcs(index, bucket) else older_arc(index, arc)
        w = other_end(index, arc, u)
        if w != u and w != v and status_before(index, arc >> 1, change) != ABSENT:
            others += 1
            if mix(draw + u + w) <= lowest:
                lowest, drawn = mix(draw + u + w), w
    return others if status_before(index, find_record(index, v, drawn), change) != ABSENT else 0


@kernel
def _probe(
    change: int, changes: Changes, index: Index, seed: Bits, position: int, rate: float, sums: Tally[F64]
) -> None:
    u, v = ends_of(changes, change)
    draw = random_bits(seed, position + change)
    if u != v and unit_float(draw) < rate:
        score = (_score(index, change, draw, u, v) + _score(index, change, draw, v, u)) / (2 * rate)
        add_total(sums, TOTALS + SET, change, sign_of(changes, change) * score)
        add_signed(sums, SINGLES + SET, mix(draw), score)
