"""Everything a kernel may use: decorators, argument types, casts, and the intrinsics of each engine.

`docs/architecture.md` explains each intrinsic and lists the rules that keep the two compilers in agreement.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, overload

import numpy as np

from cpu_fallback.engine import HostLoop
from cpu_fallback.kernel import WARP as WARP
from cpu_fallback.kernel import ArrayType, Intrinsic, Kernel, Routine, Sharing

type Array = Any
"""A NumPy or CuPy array, whichever the engine at hand uses."""

Bools = Annotated[Array, ArrayType(np.dtype(np.bool_))]
I8 = Annotated[Array, ArrayType(np.dtype(np.int8))]
U8 = Annotated[Array, ArrayType(np.dtype(np.uint8))]
U16 = Annotated[Array, ArrayType(np.dtype(np.uint16))]
I32 = Annotated[Array, ArrayType(np.dtype(np.int32))]
U32 = Annotated[Array, ArrayType(np.dtype(np.uint32))]
I64 = Annotated[Array, ArrayType(np.dtype(np.int64))]
U64 = Annotated[Array, ArrayType(np.dtype(np.uint64))]
F32 = Annotated[Array, ArrayType(np.dtype(np.float32))]
F64 = Annotated[Array, ArrayType(np.dtype(np.float64))]
I32Table = Annotated[Array, ArrayType(np.dtype(np.int32), 2)]
U32Table = Annotated[Array, ArrayType(np.dtype(np.uint32), 2)]
I64Table = Annotated[Array, ArrayType(np.dtype(np.int64), 2)]
U64Table = Annotated[Array, ArrayType(np.dtype(np.uint64), 2)]
F32Table = Annotated[Array, ArrayType(np.dtype(np.float32), 2)]
F64Table = Annotated[Array, ArrayType(np.dtype(np.float64), 2)]
Bits = Annotated[Any, np.dtype(np.uint64)]
"""One uint64. Other scalars are annotated `int`, `float` or `bool`."""

_Element = TypeVar("_Element")
Private = Annotated[_Element, Sharing.PRIVATE]
"""This worker's own row of `engine.scratch`. It keeps its contents from one item to the next."""
Shared = Annotated[_Element, Sharing.SHARED]
"""As `Private`, from `engine.shared`. It is in a GPU's shared memory, and is zero at the start of a launch."""
Tally = Annotated[_Element, Sharing.TALLY]
"""An array from `engine.tallies`, touched only through `tally`."""
Marks = Annotated[I32, Sharing.MARKS]
"""An array from `engine.marks`, touched only through `mark_row`, `find_in_row` and `unmark_row`."""

i8: Any = np.int8
u8: Any = np.uint8
i32: Any = np.int32
u32: Any = np.uint32
i64: Any = np.int64
u64: Any = np.uint64
f32: Any = np.float32
f64: Any = np.float64

BY_LENGTH = None
LANES: Any = Intrinsic("LANES")
lane = Intrinsic("lane")
lane_sum = Intrinsic("lane_sum")
lane_min = Intrinsic("lane_min")
lane_max = Intrinsic("lane_max")
lane_prefix = Intrinsic("lane_prefix")
lane_votes = Intrinsic("lane_votes")
lane_sync = Intrinsic("lane_sync")
lane_add = Intrinsic("lane_add")
team_sum = Intrinsic("team_sum")

atomic_add = Intrinsic("atomic_add")
atomic_min = Intrinsic("atomic_min")
atomic_max = Intrinsic("atomic_max")
atomic_or = Intrinsic("atomic_or")
atomic_exchange = Intrinsic("atomic_exchange")
atomic_cas = Intrinsic("atomic_cas")
tally = Intrinsic("tally")
relaxed_load = Intrinsic("relaxed_load")
relaxed_store = Intrinsic("relaxed_store")
memory_fence = Intrinsic("memory_fence")

mark_row = Intrinsic("mark_row")
find_in_row = Intrinsic("find_in_row")
unmark_row = Intrinsic("unmark_row")

load_four = Intrinsic("load_four")
prefetch = Intrinsic("prefetch")
popcount = Intrinsic("popcount")
multiply_high = Intrinsic("multiply_high")
sqrt = Intrinsic("sqrt")
log = Intrinsic("log")
exp = Intrinsic("exp")
fabs = Intrinsic("fabs")


@overload
def kernel(function: Callable[..., None], /) -> Kernel: ...
@overload
def kernel(
    *, lanes: int | None = 1, fastmath: bool = False, atomic_bound: bool = False
) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(
    function: Any = None, /, *, lanes: int | None = 1, fastmath: bool = False, atomic_bound: bool = False
) -> Any:
    """Make a function of `(item, ...)` launchable on either device.

    A GPU gives each item `lanes` threads, a power of two; over `WARP` they form one block. With `BY_LENGTH`,
    the launch takes the number from an `engine.schedule_rows` result. With `fastmath`, float sums may be
    reordered and fused, so no seeded decision may rest on them. `atomic_bound` says that the kernel does
    little but atomics: on a CPU with few cores, one thread that needs no locks then beats several that do.
    """
    build = functools.partial(Kernel, lanes=lanes, fastmath=fastmath, atomic_bound=atomic_bound)
    return build if function is None else build(function)


def inline(function: Callable[..., Any]) -> Routine:
    """Make a function callable from kernels and host loops. It takes the types of its arguments."""
    return Routine(function)


def host_loop(function: Callable[..., Any]) -> HostLoop:
    """Compile work that is sequential by nature. It runs on the host for both engines, allocating nothing."""
    return HostLoop(function)
