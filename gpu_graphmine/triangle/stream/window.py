"""Sliding windows over the hash sample. Only stored edges have a time, so no queue holds the window.

The expiry of an unstored edge is never seen. The estimate is therefore the number of triangles wholly in the
sample, kept exactly as edges come, expire or are thinned out, and divided by q cubed when it is read.
"""

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.synchronization import defer_interrupt
from gpu_graphmine.triangle.stream import budget
from gpu_graphmine.triangle.stream.changes import Changes, deletions
from gpu_graphmine.triangle.stream.hash_sampling import HashSampling
from gpu_graphmine.triangle.stream.index import ABSENT
from gpu_graphmine.triangle.stream.method import Reading, Settings
from gpu_graphmine.triangle.stream.node_table import NodeTable


class WindowSampling(HashSampling):
    _FACTS = (*HashSampling._FACTS, "now")

    def __init__(self, engine: Engine, settings: Settings) -> None:
        super().__init__(engine, settings)
        self.now: float | None = None
        self._expired_at: float | None = None

    def reading(self, nodes: NodeTable) -> Reading:
        with defer_interrupt():
            self._expire(nodes)
        return Reading(0.0, self.probability**-3, scale=self.probability**-3, doubt=1 - self.probability)

    def sampling_rate(self) -> float:
        return self.probability

    def _apply(self, changes: Changes, moments: Array, times: Array | None, nodes: NodeTable) -> None:
        assert times is not None
        self._count_in_sample(moments, self.engine.asarray(times[: changes.size])[moments >> 2], nodes)
        self.now, self._expired_at = float(times[changes.size - 1]), None

    def _check_size(self, nodes: NodeTable) -> None:
        self._expire(nodes)
        super()._check_size(nodes)

    def _thin(self, nodes: NodeTable) -> None:
        self._lower_limit()
        self._remove(self.store.ranks(self.seed) > self.limit, nodes)

    def _expire(self, nodes: NodeTable) -> None:
        """Expiry can wait until a count is read or room is short: a repeat before then only renews."""
        if self.now is not None and self.now != self._expired_at and self.settings.window is not None:
            self._remove(self.store.column("stamps") <= self.now - self.settings.window, nodes)
            self._expired_at = self.now

    def _remove(self, doomed: Array, nodes: NodeTable) -> None:
        store = self.store
        doomed &= store.column("states") != ABSENT
        records = self.engine.xp.flatnonzero(doomed)
        batch = budget.headroom(self.capacity)
        for first in range(0, len(records), batch):
            part = records[first : first + batch]
            store.open_removal(part)
            removed = deletions(self.engine, store.column("near")[part], store.column("far")[part])
            self._count_closed_wedges(
                removed, self._build_parameters(defer_doubt=self.settings.method != "exact"), nodes
            )
            store.commit()
