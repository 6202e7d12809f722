"""What every streaming method holds and offers."""

import abc
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, RowGroup, RowSchedule
from gpu_graphmine.engine.hashing import seed_bits
from gpu_graphmine.engine.intrinsics import WARP
from gpu_graphmine.triangle.stream.changes import TOP_RANK, Changes
from gpu_graphmine.triangle.stream.index import STATUS, Sizes
from gpu_graphmine.triangle.stream.node_table import NodeTable
from gpu_graphmine.triangle.stream.store import EdgeStore
from gpu_graphmine.triangle.stream.sums import Sums
from gpu_graphmine.triangle.stream.wedge_counting import (
    SamplingParameters,
    count_closed_wedges,
    measure_walk_lengths,
)

_MIN_RECENT_CAPACITY = 1024
_SPARSE_SAMPLE_LANES = 4
_MAX_SPARSE_SAMPLE_FRACTION = 0.25


@dataclass(frozen=True)
class Settings:
    method: str
    seed: int
    local: bool
    memory: int | None = None
    budget: int | None = None
    rate: float | None = None
    alpha: float | None = None
    window: float | None = None
    window_in_seconds: bool = False


class Reading(NamedTuple):
    """How to turn the sums into an estimate: `scale x (SET + trust x STREAM)`."""

    trust: float
    sighting: float
    """What one sighting now adds to the estimate; 1 while counts are exact."""
    scale: float = 1.0
    doubt: float = 1.0


class State(NamedTuple):
    facts: dict[str, Any]
    arrays: dict[str, Array]


class Method(abc.ABC):
    """Subclasses decide which edges to store. `_FACTS` names their attributes that a checkpoint keeps."""

    _FACTS: tuple[str, ...] = ()
    exact: bool

    def __init__(self, engine: Engine, settings: Settings, sum_copies: int | None) -> None:
        self.engine, self.settings, self._sum_copies = engine, settings, sum_copies
        self.seed = seed_bits(settings.seed, "edge sample")
        self.store = EdgeStore.empty(engine, timed=settings.window is not None)
        self.sums = Sums(engine, sum_copies)
        self.position = 0
        """Changes taken so far."""
        self.is_interrupted = False
        """Whether an exception has left changes partly applied."""

    @abc.abstractmethod
    def advance(self, changes: Changes, times: Array | None, nodes: NodeTable) -> int:
        """Apply a batch from the start of `changes`, and return its length."""

    @abc.abstractmethod
    def reading(self, nodes: NodeTable) -> Reading: ...

    def flush(self, nodes: NodeTable) -> None:  # noqa: B027
        """Apply the changes that `advance` has taken but deferred."""

    def variance(self, reading: Reading) -> float:
        return reading.scale**2 * self.sums.variance(reading.trust, reading.doubt)

    def sampling_rate(self) -> float | None:
        """The share of edges stored, if degrees must be estimated from those; None if the stream is clean."""
        return None

    @property
    def nbytes(self) -> int:
        return self.store.nbytes + self.sums.tallies.nbytes

    def state(self) -> State:
        facts = {name: getattr(self, name) for name in ("position", *self._FACTS)}
        return State(facts, {"sums": self.sums.rows(), **self.store.live_columns()})

    def restore(self, state: State) -> None:
        for name in ("position", *self._FACTS):
            setattr(self, name, state.facts[name])
        self.sums = Sums(self.engine, self._sum_copies, state.arrays["sums"])
        near, far, states = (self.engine.asarray(state.arrays[name]) for name in ("near", "far", "states"))
        stamps = self.engine.asarray(state.arrays["stamps"]) if "stamps" in state.arrays else None
        self.store = EdgeStore(self.engine, near, far, states, stamps)
        self.store.rebuild(Sizes.lean(self.store.live, 0))

    def _roomy_sizes(self, wanted: int) -> Sizes:
        """Room that grows with the store, so that rebuilds cost a constant time per edge."""
        recent = max(_MIN_RECENT_CAPACITY, wanted, self.store.live // 4)
        return Sizes.roomy(self.store.live + recent, recent)

    def _count_in_sample(self, moments: Array, times: Array | None, nodes: NodeTable) -> None:
        """Take the staged edges as the changes, which keeps the exact count of the sample's own triangles."""
        stored = moments & STATUS
        changes = Changes(*self.store.stage(len(moments)), (2 * stored - 1).astype(np.int8), True)
        self.store.open((self.engine.xp.arange(len(moments), dtype=np.int32) << 2) | stored)
        self._count_closed_wedges(
            changes, self._build_parameters(defer_doubt=self.settings.method != "exact"), nodes
        )
        self.store.commit(times)

    def _build_parameters(self, **given: Any) -> SamplingParameters:
        nothing = self.engine.xp.empty(0, np.int64)
        return SamplingParameters(self.seed, TOP_RANK, 1.0, 0, nothing, False, False)._replace(**given)

    def _count_closed_wedges(self, changes: Changes, sampling: SamplingParameters, nodes: NodeTable) -> None:
        work = changes.size * (4 + min(self.store.live // 4096, 60))
        arrays = (changes, self.store.index, sampling, nodes, self.sums.tallies)
        self.engine.launch(count_closed_wedges, self._schedule_changes(changes), *arrays, work=work)

    def _schedule_changes(self, changes: Changes) -> RowSchedule:
        """Measuring the changes' walks costs synchronizations, which only long and uneven walks repay."""
        engine = self.engine
        if changes.size * WARP <= engine.threads:
            return [RowGroup(WARP, changes.size)]
        if self.store.live < _MAX_SPARSE_SAMPLE_FRACTION * self.position:
            return [RowGroup(_SPARSE_SAMPLE_LANES, changes.size)]

        def get_lengths() -> Array:
            lengths = engine.xp.empty(changes.size, np.int64)
            engine.launch(measure_walk_lengths, changes.size, changes, self.store.index, lengths)
            return lengths

        return engine.schedule_rows(changes.size, get_lengths)
