"""The streaming triangle counter that users hold."""

import dataclasses
import warnings
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Device, Engine, choose_engine, cpu_engine, engine_of
from gpu_graphmine.errors import ChangeError, InputError
from gpu_graphmine.graph import NodeValues
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.saved import Saved, write_saved
from gpu_graphmine.io.times import as_times, check_seconds
from gpu_graphmine.synchronization import defer_interrupt, synchronized
from gpu_graphmine.triangle.stream.choices import checked_settings
from gpu_graphmine.triangle.stream.method import Settings, State
from gpu_graphmine.triangle.stream.state import Run
from gpu_graphmine.triangle.stream.sums import score_interval
from gpu_graphmine.triangle.stream.update import Update, first_step_back

_KIND, _FORMAT_VERSION = "triangle-counter", 1
_BUFFERED_CHANGE_BYTES = 10_000  # of the memory budget for each buffered change
_MOST_BUFFERED = 1 << 15
_MIN_GPU_UPDATE = 1 << 16
_PASSES = 4  # a change costs about as much as this many edges of a PageRank solve


class TriangleCounter:
    """Counts the triangles of an undirected graph that arrives as edge insertions and deletions.

    Parameters
    ----------
    method
        "auto" is exact while the graph fits and an unbiased estimate after that; "exact" keeps every edge.
        Both treat the graph as a set, so repeats and void deletions do no harm. The published methods
        "thinkd-acc", "thinkd-fast", "wrs", "mascot", "triest-impr", "triest-fd" and "esd" need a clean stream.
    memory
        Bytes for all that the counter holds, as a number or like "256MB". The default is "1GB".
    budget
        Stored edges, instead of `memory`.
    rate
        For "thinkd-fast" and "mascot", the share of edges stored; for "esd", the share of changes probed.
    alpha
        For "wrs", the waiting room's share of the budget; 0.1 by default.
    window
        Count only edges inserted within this time of the latest change: "7d", or a number in the times' unit.
    local
        Keep per-node counts. Without them, memory does not grow with the number of nodes.

    Examples
    --------
    >>> counter = TriangleCounter(memory="64MB")
    >>> counter.update([1, 2, 3, 2], [2, 3, 1, 1])
    >>> counter.count, counter.exact
    (1, True)
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        memory: int | str | None = None,
        budget: int | None = None,
        rate: float | None = None,
        alpha: float | None = None,
        window: Any = None,
        local: bool = True,
        seed: int = 0,
        device: Device = "auto",
    ) -> None:
        options = {"memory": memory, "budget": budget, "rate": rate, "alpha": alpha, "window": window}
        self._start(checked_settings(method, seed, local, **options), device)

    def _start(self, settings: Settings, device: str, state: State | None = None) -> None:
        self.settings = settings
        self._wanted_device = device
        self._run = Run(choose_engine(device), settings, state)
        self._input_engine: Engine = cpu_engine()
        self._buffer: list[tuple[Any, Any, int, Any]] = []
        self._buffer_size = min((settings.memory or 2**62) // _BUFFERED_CHANGE_BYTES, _MOST_BUFFERED)

    @synchronized
    def update(self, src: Any, dst: Any, sign: Any = None, time: Any = None) -> None:
        """Apply changes in order. `sign` is 1 to insert and -1 to delete, for each change or for all.

        `time` is needed with a window, and must never go back. Malformed columns change nothing; after a
        `ChangeError`, the changes before the one it names have been applied. After Ctrl-C, `changes` says
        how many have been.
        """
        update = Update.checked(src, dst, sign, time)
        self.check_times(update.times)
        self._input_engine = engine_of(update.src)
        self._apply(update)

    def add(self, u: int | str, v: int | str, time: Any = None) -> None:
        """Insert one edge. Single changes are buffered, and applied before anything is read."""
        self._hold(u, v, 1, time)

    def remove(self, u: int | str, v: int | str, time: Any = None) -> None:
        """Delete one edge."""
        self._hold(u, v, -1, time)

    @synchronized
    def advance_to(self, time: Any) -> None:
        """Let time pass without a change, so that edges leave the window."""
        run, times = self._settled(), as_times(time, 1)
        self.check_times(times)
        run.pass_time(float(times[0]))

    @synchronized
    def _hold(self, u: Any, v: Any, sign: int, time: Any) -> None:
        if type(u) not in (int, str) or type(v) not in (int, str):
            if not (isinstance(u, int | str | np.integer) and isinstance(v, int | str | np.integer)):
                raise InputError(f"the labels of a stream are integers or strings, not {u!r} and {v!r}")
            u, v = (str(end) if isinstance(end, str) else int(end) for end in (u, v))
        if time is not None or self.settings.window is not None:
            latest = self._buffer[-1][3] if self._buffer else None
            now = self._run.now if latest is None else latest
            if type(time) not in (int, float) or now is None or not now <= time <= now + 1e9:
                times = Update.checked(0, 0, None, time).times
                self._check_times(times, now)
                time = None if times is None else float(times[0])
        if self._buffer and (time is None) != (self._buffer[-1][3] is None):
            self._flush()
        self._buffer.append((u, v, sign, time))
        if len(self._buffer) >= self._buffer_size:
            self._flush()

    def _flush(self) -> None:
        if self._run.method.is_interrupted:
            raise RuntimeError(
                "an update of this counter was interrupted, so its counts can no longer be trusted; "
                "start a new one, or load a checkpoint"
            )
        held, self._buffer = self._buffer, []
        if not held:
            return
        src, dst, signs, times = zip(*held, strict=True)
        before = self._run.method.position
        try:
            self._apply(Update.checked(src, dst, signs, None if times[0] is None else times))
        except ChangeError as error:
            self._buffer = held[error.index + 1 :]
            u, v, sign, _ = held[error.index]
            raise InputError(f"{'add' if sign > 0 else 'remove'}({u!r}, {v!r}) {error.cause}") from None
        except (InputError, KeyboardInterrupt):
            self._buffer = held[self._run.method.position - before :]
            raise

    @synchronized
    def check_times(self, times: Array | None) -> None:
        """Raise unless changes at these float64 times can come next."""
        self._check_times(times, self._settled().now)

    def _check_times(self, times: Array | None, now: float | None) -> None:
        if times is None:
            if self.settings.window is not None:
                raise InputError("a counter with a window needs the time of each change")
            return
        back = first_step_back(times, now)
        if back is not None:
            raise InputError(
                f"time goes back to {float(times[back])!r} in row {back + 1}; sort the changes by time"
            )
        if self.settings.window_in_seconds:
            check_seconds(times)

    def _apply(self, update: Update) -> None:
        # Each update on a GPU has a fixed cost, which a small one does not repay.
        if self._wanted_device == "auto" and (
            len(update) >= _MIN_GPU_UPDATE or self._input_engine.name == "gpu"
        ):
            size = _PASSES * (self._run.method.position + len(update))
            self._move(choose_engine("auto", size, input_engine=self._input_engine))
        done = 0
        while done < len(update):
            if self._wanted_device == "auto" and self._run.crowds_the_gpu():
                warnings.warn("the counter has outgrown the GPU's memory, and moves to the CPU", stacklevel=3)
                self._wanted_device = "cpu"
                self._move(cpu_engine())
            with defer_interrupt():
                done += self._advance(update[done:], done)

    def _advance(self, update: Update, first_index: int) -> int:
        method = self._run.method
        position = method.position
        try:
            return self._run.advance(update)
        except ChangeError as error:
            raise ChangeError(first_index + method.position - position, error.cause) from None
        except InputError:  # raised only between batches
            raise
        except BaseException:
            method.is_interrupted = True
            raise

    def _move(self, engine: Engine) -> None:
        if engine is not self._run.engine and (engine.name == "gpu" or self._wanted_device == "cpu"):
            self._run = Run(engine, self.settings, self._run.state())

    def _settled(self) -> Run:
        self._flush()
        return self._run

    @property
    @synchronized
    def count(self) -> int | float:
        """The number of triangles: an int while `exact`, then an unbiased estimate, which is never clamped."""
        run = self._settled()
        reading = run.reading()
        estimate = reading.scale * run.method.sums.total(reading.trust)
        return round(estimate) if self.exact else estimate

    @property
    @synchronized
    def exact(self) -> bool:
        return self._settled().method.exact

    @synchronized
    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval for the true count. Both ends equal `count` while that is exact."""
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level}")
        count = self.count
        if self.exact:
            return count, count
        return score_interval(count, *self.uncertainty(), level)

    @synchronized
    def uncertainty(self) -> tuple[float, float]:
        """The estimated variance of `count`, and the most that one more sighting would add beyond itself."""
        if self.exact:
            return 0.0, 0.0
        reading = self._run.reading()
        return self._run.method.variance(reading), reading.sighting - 1

    @synchronized
    def local(self) -> NodeValues:
        """The triangles at each node seen so far."""
        return self._node_values(*self._settled().local_counts())

    def top(self, k: int = 10) -> list[tuple[Any, Any]]:
        """The `k` nodes in most triangles, with their counts."""
        return self.local().top(k)

    @synchronized
    def clustering(self) -> NodeValues:
        """Each node's clustering coefficient: exact while the counts are, then a ratio of estimates in [0, 1]."""
        return self._node_values(*self._settled().local_clustering())

    def _node_values(self, codes: Array, values: Array) -> NodeValues:
        return NodeValues(
            self._run.spellings.labels(self._input_engine.asarray(codes)),
            self._input_engine.asarray(values),
            self.device,
        )

    @property
    @synchronized
    def changes(self) -> int:
        """How many changes the counter has taken, void ones included."""
        return self._settled().method.position

    @property
    @synchronized
    def time(self) -> float | None:
        """The latest time that was given."""
        return self._settled().now

    @property
    @synchronized
    def stored_edges(self) -> int:
        run = self._settled()
        run.reading()  # lets a window expire
        return run.method.store.live

    @property
    @synchronized
    def nbytes(self) -> int:
        """The bytes held between updates."""
        return self._settled().nbytes

    @property
    def device(self) -> str:
        return self._run.engine.name

    @synchronized
    def save(self, path: PathLike, *, notes: dict[str, Any] | None = None) -> None:
        """Write a checkpoint. `gm.load` opens it, and the counter goes on as if it had never stopped."""
        facts, arrays = self._settled().state()
        facts = {"settings": dataclasses.asdict(self.settings), "state": facts, "notes": notes or {}}
        write_saved(path, _KIND, _FORMAT_VERSION, facts, arrays)

    @staticmethod
    def check_saved(saved: Saved) -> None:
        saved.require(_KIND, _FORMAT_VERSION)

    @classmethod
    def from_saved(cls, saved: Saved, device: Device = "auto") -> "TriangleCounter":
        cls.check_saved(saved)
        counter = cls.__new__(cls)
        counter._start(
            Settings(**saved.facts["settings"]), device, State(saved.facts["state"], dict(saved.arrays))
        )
        return counter

    def __repr__(self) -> str:
        return f"<TriangleCounter {self.settings.method}: {self._run.method.position + len(self._buffer):,} changes>"
