"""ThinkD, WRS, MASCOT and TRIEST, as their papers define them. They assume a clean stream."""

import functools
import math
from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, alongside, cpu_engine
from gpu_graphmine.errors import ChangeError
from gpu_graphmine.triangle.stream import pairing
from gpu_graphmine.triangle.stream.budget import sum_copies
from gpu_graphmine.triangle.stream.changes import Changes
from gpu_graphmine.triangle.stream.index import Sizes
from gpu_graphmine.triangle.stream.method import Method, Reading, Settings, State
from gpu_graphmine.triangle.stream.node_table import NodeTable
from gpu_graphmine.triangle.stream.pairing import Events, Rule, Sample

_FAULTS = {
    pairing.REPEAT: "inserts an edge that is already there, and {} assumes a stream without repeats",
    pairing.IMPOSSIBLE_DELETION: "deletes an edge that is not there, and {} assumes that never happens",
    pairing.DELETION: "is a deletion, and {} takes only insertions",
}
_INSERTIONS_ONLY = ("mascot", "triest-impr")
_SAMPLE_ARRAYS = ("tallies", "keys", "members")
_LEAST_BATCH = 1 << 14
_MOST_CHANGES = 1 << 17
_MOST_EVENTS = 1 << 28


class _Batch(NamedTuple):
    size: int
    fault: int
    events: Events


class Published(Method):
    """ThinkD-FAST, ThinkD-ACC and WRS; MASCOT and TRIEST-IMPR are the first two without deletions."""

    _FACTS = ("exact",)

    def __init__(self, engine: Engine, settings: Settings) -> None:
        super().__init__(engine, settings, sum_copies(settings.memory))
        budget = settings.budget or 0
        room = math.floor((settings.alpha or 0.0) * budget)
        self.rule = Rule(
            self.seed, room, budget - room, self._storing_rate(), settings.method not in _INSERTIONS_ONLY
        )
        self.sample = Sample.holding(1, np.zeros(8, np.int64), np.empty((0, 4)), np.empty(0))
        self.exact = settings.rate in (None, 1)
        self._most_events = budget if settings.memory else _MOST_EVENTS

    def _storing_rate(self) -> float:
        return self.settings.rate or 0.0

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(array.nbytes for array in self.sample) - self.sample.entries.nbytes

    def advance(self, changes: Changes, times: Array | None, nodes: NodeTable) -> int:
        """The sampler settles each batch on one thread while the others count the batch before."""
        on_host, start = changes.on(cpu_engine()), self.position
        batch = self._settle(on_host, start)
        if batch.fault and not batch.size:
            cause = _FAULTS[batch.fault].format(self.settings.method)
            raise ChangeError(0, f"{cause}; the method auto is right on any stream")
        while batch.size:
            first = self.position - start
            last = first + batch.size
            count = functools.partial(self._count, changes.part(first, last), batch, nodes)
            batch = alongside(count, functools.partial(self._settle, on_host.part(last), start + last))
            self.position = start + last
        return self.position - start

    def _settle(self, changes: Changes, position: int) -> _Batch:
        stored = int(self.sample.tallies[pairing.IN_RESERVOIR] + self.sample.tallies[pairing.IN_ROOM])
        changes = changes.part(0, min(_MOST_CHANGES, 2 * self._most_events))
        room = min(self._batch_events(stored), pairing.MOST_EVENTS_PER_CHANGE * changes.size)
        most_entries = (self.settings.budget or 2**62) + 2
        if min(stored + room + 2, most_entries) > len(self.sample.members):
            size = min(4 * (stored + room + 2), most_entries)
            self.sample = Sample.holding(size, *(getattr(self.sample, name) for name in _SAMPLE_ARRAYS))
        near, far = np.empty((2, room), np.uint64)
        events = Events(near, far, np.empty(room, np.int32), np.empty(changes.size, np.int64))
        size, fault = pairing.settle(changes, position, self.rule, self.sample, events)
        count = int(self.sample.tallies[pairing.EVENTS])
        trimmed = Events(
            events.near[:count], events.far[:count], events.moments[:count], events.populations[:size]
        )
        return _Batch(size, fault, trimmed)

    def _batch_events(self, stored: int) -> int:
        """A batch half as large as the sample keeps both the rebuilds and the dead arcs in each walk few."""
        return min(max(stored // (1 if self.rule.room else 2), _LEAST_BATCH), self._most_events)

    def _count(self, changes: Changes, batch: _Batch, nodes: NodeTable) -> None:
        near, far, moments, populations = batch.events
        if self.store.room <= len(moments):
            self.store.rebuild(self._roomy_sizes(len(moments) + 1))
        for staged, keys in zip(self.store.stage(len(moments)), (near, far), strict=True):
            staged[:] = self.engine.asarray(keys)
        self._apply(changes.on(self.engine), self.engine.asarray(moments), populations, nodes)

    def _apply(self, changes: Changes, moments: Array, populations: Array, nodes: NodeTable) -> None:
        if self.rule.rate:
            sampling = self._build_parameters(limit=-1, probability=self.rule.rate)
        else:
            self.exact = bool(populations[-1] <= self.rule.reservoir)
            sampling = self._build_parameters(
                limit=-1, reservoir=self.rule.reservoir, populations=self.engine.asarray(populations)
            )
        self._open(moments)
        self._count_closed_wedges(changes, sampling, nodes)
        self.store.commit()

    def _open(self, moments: Array) -> None:
        kept = self.store.live + len(moments)
        is_large = len(moments) > self.store.live // 4
        spare = min(self._batch_events(kept), 4 * len(moments))
        self.store.open(moments, Sizes.roomy(kept + spare, spare) if is_large else None)

    def _population(self) -> int:
        tallies = self.sample.tallies
        return int(tallies[[pairing.OUTSIDE, pairing.UNPAIRED_STORED, pairing.UNPAIRED_UNSTORED]].sum())

    def reading(self, nodes: NodeTable) -> Reading:
        probability = self.rule.rate or self.rule.reservoir / max(self._population(), self.rule.reservoir)
        return Reading(1.0, probability**-2)

    def state(self) -> State:
        facts, arrays = super().state()
        return State(
            facts, arrays | {f"sample_{name}": getattr(self.sample, name) for name in _SAMPLE_ARRAYS}
        )

    def restore(self, state: State) -> None:
        super().restore(state)
        tallies, keys, members = (state.arrays[f"sample_{name}"] for name in _SAMPLE_ARRAYS)
        self.sample = Sample.holding(len(keys), tallies, keys, members)


class TriestFD(Published):
    """ThinkD-ACC's sample, but only the triangles wholly inside it count."""

    def _apply(self, changes: Changes, moments: Array, populations: Array, nodes: NodeTable) -> None:
        self._count_in_sample(moments, None, nodes)

    def advance(self, changes: Changes, times: Array | None, nodes: NodeTable) -> int:
        taken = super().advance(changes, times, nodes)
        self.exact = self._population() <= self.rule.reservoir
        return taken

    def reading(self, nodes: NodeTable) -> Reading:
        live, stored = (int(self.sample.tallies[tally]) for tally in (pairing.OUTSIDE, pairing.IN_RESERVOIR))
        if self.exact or stored < 3:
            return Reading(0.0, max(math.comb(live, 3), 1), doubt=0.0)
        from scipy.stats import hypergeom

        holds_three = float(hypergeom.sf(2, self._population(), live, self.rule.reservoir))
        scale = math.comb(live, 3) / math.comb(stored, 3) / holds_three
        return Reading(0.0, scale, scale, doubt=1 - stored / live)
