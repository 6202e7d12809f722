"""Runs kernels and primitives on a GPU through CuPy."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cpu_fallback.kernel import (
    WARP,
    ArgumentType,
    ArrayType,
    Items,
    Kernel,
    RecordType,
    RowGroup,
    RowSchedule,
    Sharing,
)
from gpu_graphmine.engine.intrinsics import Array
from gpu_graphmine.engine.transpiler import MAX_BLOCK_LANES, REDUCTION_BYTES, SHARED_ALIGNMENT, cuda_source

_MIN_BLOCK_THREADS = 4 * WARP
# Several times what can be resident, so that blocks with light items are replaced by others.
_BLOCKS_PER_MULTIPROCESSOR = 64
_RESIDENT_THREADS_PER_MULTIPROCESSOR = 1024
# Pairs of a maximum row length and its lanes. Short rows share a warp, and long ones span several blocks.
_LANES_BY_LENGTH = ((8, 4), (32, 8), (256, WARP), (1 << 13, 256), (1 << 18, 1 << 13), (1 << 62, 1 << 18))
# A kernel that uses one of these needs all lanes of an item in one block.
_BARRIER_INTRINSICS = frozenset("lane_sum lane_min lane_max lane_prefix lane_sync mark_row".split())
_MARK_SLOTS_PER_LANE, _MAX_MARK_SLOTS = 32, 1 << 13
_TALLY_COPIES, _MAX_COPIED_TALLY_SIZE = 32, 1 << 13
_MIN_DIRECT_UPLOAD_BYTES = 1 << 22
_NULL_POINTER = 0


class _Launch(NamedTuple):
    grid: tuple[int, int]
    block: tuple[int, int]
    args: tuple[Any, ...]
    shared_bytes: int


def flatten_argument(kind: ArgumentType, value: Any, flat_args: list[Any]) -> None:
    """Append the pointers and scalars that the entry point takes for one argument."""
    if isinstance(kind, ArrayType):
        flat_args += (value, *value.shape[-kind.ndim :])
        if kind.sharing is Sharing.TALLY:
            flat_args.append(len(value))
        elif kind.sharing in (Sharing.SHARED, Sharing.MARKS):
            flat_args.append(0)  # the offset in shared memory, which depends on the launch's lanes
    elif isinstance(kind, RecordType):
        for (_, field), member in zip(kind.fields, value, strict=True):
            flatten_argument(field, member, flat_args)
    else:
        flat_args.append(kind.type(value))


class GpuEngine:
    """See `Engine` for what each member promises."""

    name = "gpu"
    warp_lanes = WARP
    runs_in_order = False
    is_asynchronous = True

    def __init__(self, cupy: Any) -> None:
        self.xp = cupy
        self._card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
        self.threads = self._card["multiProcessorCount"] * _BLOCKS_PER_MULTIPROCESSOR * _MIN_BLOCK_THREADS
        self.memory_bytes = self._card["totalGlobalMem"]
        self.workspace_bytes = self.memory_bytes // 8
        self._compiled: dict[Kernel, Any] = {}

    def describe(self) -> str:
        return f"{self._card['name'].decode()}, {self._card['totalGlobalMem'] / 2**30:.0f} GiB"

    def asarray(self, array: Any, dtype: Any = None) -> Array:
        if isinstance(array, np.ndarray) and array.nbytes >= _MIN_DIRECT_UPLOAD_BYTES:
            # `cupy.asarray` would first allocate page-locked memory of the same size and copy the array there.
            uploaded = self.xp.empty(array.shape, array.dtype)
            uploaded.set(np.ascontiguousarray(array))
            array = uploaded
        return self.xp.asarray(array, dtype=dtype, order="C")

    def to_host(self, array: Array) -> Array:
        return self.xp.asnumpy(array)

    def schedule_rows(self, row_count: int, get_lengths: Callable[[], Array]) -> RowSchedule:
        if not row_count:
            return []
        lengths = get_lengths()
        longest, schedule, rows = int(lengths.max()), [], None
        for max_length, lanes in _LANES_BY_LENGTH:
            if longest <= max_length:
                schedule.append(RowGroup(lanes, len(lengths), rows, longest))
                break
            is_short = lengths <= max_length
            short = self.xp.flatnonzero(is_short)
            if len(short):
                schedule.append(
                    RowGroup(lanes, len(short), short if rows is None else rows[short], max_length)
                )
                long = self.xp.flatnonzero(~is_short)
                rows, lengths = long if rows is None else rows[long], lengths[long]
        return schedule

    def count_workers(self, kernel: Kernel, work: int, lanes: int = 1) -> int:
        resident_threads = self._card["multiProcessorCount"] * _RESIDENT_THREADS_PER_MULTIPROCESSOR
        return max(1, min(resident_threads, work) // lanes)

    def compile(self, kernel: Kernel) -> Any:
        """The `RawKernel`. CuPy keeps its machine code on disk."""
        if kernel not in self._compiled:
            source = cuda_source(kernel)
            compiled = self.xp.RawKernel(source.code, source.entry, source.options)
            compiled.compile()
            self._compiled[kernel] = compiled
        return self._compiled[kernel]

    def launch(self, kernel: Kernel, items: Items, *args: Any, work: int | None = None) -> None:
        for grid, block, flat_args, shared_bytes in self._configure_launches(kernel, items, args):
            self.compile(kernel)(grid, block, flat_args, shared_mem=shared_bytes)

    def launch_steps(
        self, kernel: Kernel, items: Items, steps: range, *args: Any, work: int | None = None
    ) -> None:
        launches = self._configure_launches(kernel, items, (*args, 0))
        for step in steps:
            for grid, block, flat_args, shared_bytes in launches:
                self.compile(kernel)(grid, block, (*flat_args[:-1], step), shared_mem=shared_bytes)

    def _configure_launches(self, kernel: Kernel, items: Items, args: tuple[Any, ...]) -> list[_Launch]:
        kernel.check_arguments(args, self.xp.ndarray)
        if not isinstance(items, list):
            items = [RowGroup(kernel.lanes or WARP, int(items))]
        elif kernel.lanes:
            raise TypeError(f"{kernel.name} has lanes={kernel.lanes}; a schedule needs lanes=BY_LENGTH")
        flat_args: list[Any] = []
        end_offsets = []
        for (_, kind), value in zip(kernel.parameters[1:], args, strict=True):
            flatten_argument(kind, value, flat_args)
            end_offsets.append(len(flat_args))
        groups = (group for group in reversed(items) if group.item_count > 0)
        return [self._configure_group(kernel, group, args, flat_args, end_offsets) for group in groups]

    def _configure_group(
        self,
        kernel: Kernel,
        group: RowGroup,
        args: tuple[Any, ...],
        flat_args: list[Any],
        end_offsets: list[int],
    ) -> _Launch:
        block_lanes, sharings = min(group.lanes, MAX_BLOCK_LANES), kernel.per_worker.values()
        needs_one_block = kernel.intrinsics_used & _BARRIER_INTRINSICS or {*sharings} - {Sharing.TALLY}
        lanes = block_lanes if needs_one_block else group.lanes
        # Beyond a warp, `lane_sync` is the block's barrier, so an item cannot share its block.
        workers_per_block = 1 if block_lanes > WARP else _MIN_BLOCK_THREADS // block_lanes
        worker_count = min(group.item_count, max(1, self.threads // lanes))
        shared_bytes = REDUCTION_BYTES if block_lanes > WARP else 0
        for position, sharing in kernel.per_worker.items():
            array, end = args[position], end_offsets[position]
            if sharing is Sharing.PRIVATE:
                worker_count = min(worker_count, len(array))
            elif sharing is not Sharing.TALLY:
                size = math.prod(array.shape[1:])
                if sharing is Sharing.MARKS:
                    size = min(_MARK_SLOTS_PER_LANE * lanes, _MAX_MARK_SLOTS) if lanes >= WARP else 0
                    flat_args[end - 2] = size
                flat_args[end - 1] = shared_bytes
                byte_count = workers_per_block * size * array.itemsize
                shared_bytes += math.ceil(byte_count / SHARED_ALIGNMENT) * SHARED_ALIGNMENT
        grid = (math.ceil(worker_count / workers_per_block), lanes // block_lanes)
        items = _NULL_POINTER if group.items is None else group.items
        entry_args = (group.item_count, worker_count, items, *flat_args)
        return _Launch(grid, (block_lanes, workers_per_block), entry_args, shared_bytes)

    def scratch(self, size: int, dtype: Any, *, workers: int | None = None, lanes: int = WARP) -> Array:
        row_bytes = max(1, size * np.dtype(dtype).itemsize)
        max_workers = max(
            1, min(self.workspace_bytes // row_bytes, self.threads // min(lanes, MAX_BLOCK_LANES))
        )
        return self.xp.zeros((min(max_workers, workers or max_workers), size), dtype)

    def shared(self, size: int, dtype: Any) -> Array:
        return self.xp.empty((0, size), dtype)  # only the shape is used; each launch provides the memory

    def tallies(self, size: int, dtype: Any, *, copies: int | None = None) -> Array:
        # Atomics on a few addresses would serialize, so blocks spread over copies of a small array.
        max_copies = _TALLY_COPIES if size <= _MAX_COPIED_TALLY_SIZE else 1
        return self.xp.zeros((min(max_copies, copies or max_copies), size), dtype)

    def marks(self, size: int) -> Array:
        return self.shared(0, np.int32)  # each launch sizes the table by its lanes

    def sort(self, keys: Array) -> Array:
        keys.sort()
        return keys

    def order(self, keys: Array) -> Array:
        return self.xp.argsort(keys)  # CuPy has only the stable kind
