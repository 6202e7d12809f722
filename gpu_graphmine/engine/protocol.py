"""What an algorithm may ask of a device."""

from collections.abc import Callable
from typing import Any, Protocol

from cpu_fallback.kernel import Items, Kernel, RowSchedule
from gpu_graphmine.engine.intrinsics import Array


class Engine(Protocol):
    name: str
    """"cpu" or "gpu"; for reports, not for choosing code."""
    xp: Any
    """NumPy or CuPy."""
    threads: int
    """How many threads a launch can keep busy."""
    memory_bytes: int
    workspace_bytes: int
    """What a job may spend on buffers whose size it is free to choose."""
    warp_lanes: int
    """`LANES` in a kernel with `lanes=WARP`: 32 or 1."""
    runs_in_order: bool
    """Whether an item mostly sees what earlier items of its launch wrote, as over-relaxation requires."""
    is_asynchronous: bool
    """Whether a launch returns before it has run, so that each read of a result stalls the device."""

    def describe(self) -> str:
        """The hardware, in words."""

    def asarray(self, array: Any, dtype: Any = None) -> Array:
        """A contiguous array on this device, copied only if need be."""

    def to_host(self, array: Array) -> Array:
        """A NumPy array with the contents of one of this device's arrays."""

    def schedule_rows(self, row_count: int, get_lengths: Callable[[], Array]) -> RowSchedule:
        """The `items` for a `BY_LENGTH` kernel: rows grouped by length, with lanes in proportion to it."""

    def count_workers(self, kernel: Kernel, work: int, lanes: int = 1) -> int:
        """How many items of `lanes` lanes run at the same time in a launch of `work` steps."""

    def launch(self, kernel: Kernel, items: Items, *args: Any, work: int | None = None) -> None:
        """Run `kernel(item, *args)` for each item. `work` is the rough total of steps, if not `items`."""

    def launch_steps(
        self, kernel: Kernel, items: Items, steps: range, *args: Any, work: int | None = None
    ) -> None:
        """Launch `kernel(item, *args, step)` for each step in order, converting the arguments once."""

    def scratch(self, size: int, dtype: Any, *, workers: int | None = None, lanes: int = ...) -> Array:
        """A zeroed row for each worker, for a `Private` argument. A launch uses no more workers than rows."""

    def shared(self, size: int, dtype: Any) -> Array:
        """The `Shared` argument of `size` elements. A kernel must leave it zeroed if it is used again."""

    def tallies(self, size: int, dtype: Any, *, copies: int | None = None) -> Array:
        """Zeroed counters for a `Tally` argument, in at most `copies` rows. The totals are `.sum(axis=0)`."""

    def marks(self, size: int) -> Array:
        """The `Marks` argument for rows whose entries are below `size`."""

    def sort(self, keys: Array) -> Array:
        """Sort in place, and return the array."""

    def order(self, keys: Array) -> Array:
        """The int64 positions that sort `keys`, equal keys staying in order."""
