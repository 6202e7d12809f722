"""Runs kernels and primitives on the host's cores."""

import platform
from collections.abc import Callable
from typing import Any

import numpy as np

from cpu_fallback.kernel import Items, Kernel, Routine, RowGroup, RowSchedule, check_argument
from cpu_fallback.limits import usable_memory
from cpu_fallback.threads import for_each, share_work, thread_count

# Waking a thread takes about as long as this many simple steps.
_STEPS_PER_THREAD = 16_384
_CHUNKS_PER_THREAD = 256
_THREADS_TO_OUTRUN_LOCKS = 6


class CpuEngine:
    """See `gpu_graphmine.engine.Engine` for what each member promises."""

    name = "cpu"
    xp: Any = np
    workspace_bytes = 1 << 30
    warp_lanes = 1
    runs_in_order = True
    is_asynchronous = False

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or thread_count()
        self.memory_bytes = usable_memory()

    def describe(self) -> str:
        return f"{platform.machine()} CPU, {self.threads} threads"

    def asarray(self, array: Any, dtype: Any = None) -> Any:
        on_device = hasattr(array, "__cuda_array_interface__")
        return np.asarray(array.get() if on_device else array, dtype, order="C")

    def to_host(self, array: Any) -> Any:
        return np.asarray(array)

    def schedule_rows(self, row_count: int, get_lengths: Callable[[], Any]) -> RowSchedule:
        # Threads claim chunks of rows as they finish, which balances them without knowing the lengths.
        return [RowGroup(1, row_count)]

    def count_workers(self, kernel: Kernel, work: int, lanes: int = 1) -> int:
        return 1 if self._runs_unlocked(kernel) else max(1, min(self.threads, work // _STEPS_PER_THREAD))

    def _runs_unlocked(self, kernel: Kernel) -> bool:
        return kernel.atomic_bound and self.threads < _THREADS_TO_OUTRUN_LOCKS

    def launch_steps(
        self, kernel: Kernel, items: Items, steps: range, *args: Any, work: int | None = None
    ) -> None:
        for step in steps:
            self.launch(kernel, items, *args, step, work=work)

    def launch(self, kernel: Kernel, items: Items, *args: Any, work: int | None = None) -> None:
        from cpu_fallback.compiler import compile_kernel  # Numba takes half a second to import

        kernel.check_arguments(args, np.ndarray)
        if isinstance(items, list):
            [(_, items, _, _)] = items
        if items <= 0:
            return
        run_chunks = compile_kernel(kernel, self._runs_unlocked(kernel))
        copy_counts = (len(args[position]) for position in kernel.per_worker)
        threads = min(self.count_workers(kernel, work or items), items, *copy_counts)
        chunk = max(1, items // (threads * _CHUNKS_PER_THREAD), 1024 * items // max(work or items, 1))
        cursor = np.zeros(1, np.int64)

        def run(thread: int) -> None:
            thread_args = list(args)
            for position in kernel.per_worker:
                thread_args[position] = args[position][thread]
            # The calling thread surfaces now and then, so that Python can act on Ctrl-C.
            max_chunks = items if thread else _CHUNKS_PER_THREAD // 8
            try:
                while not run_chunks(cursor, items, chunk, max_chunks, tuple(thread_args)):
                    pass
            finally:
                cursor[0] = items

        if threads == 1:
            run(0)
        else:
            share_work(run, threads)

    def scratch(self, size: int, dtype: Any, *, workers: int | None = None, lanes: int = 1) -> Any:
        max_workers = max(1, 4 * self.workspace_bytes // max(1, size * np.dtype(dtype).itemsize))
        return np.zeros((min(self.threads, max_workers, workers or self.threads), size), dtype)

    def shared(self, size: int, dtype: Any) -> Any:
        return self.scratch(size, dtype)

    def tallies(self, size: int, dtype: Any, *, copies: int | None = None) -> Any:
        return self.scratch(size, dtype, workers=copies)

    def marks(self, size: int) -> Any:
        return self.scratch(size, np.int32)

    def sort(self, keys: Any) -> Any:
        pieces = [keys]
        while 2 * len(pieces) <= self.threads and len(pieces[0]) >= 8 * _STEPS_PER_THREAD:
            for_each(lambda i, of=pieces: of[i].partition(len(of[i]) // 2), len(pieces), self.threads)  # type: ignore[misc]
            pieces = [half for piece in pieces for half in np.split(piece, [len(piece) // 2])]
        for_each(lambda i: pieces[i].sort(), len(pieces), self.threads)
        return keys

    def order(self, keys: Any) -> Any:
        position_bits = len(keys).bit_length()
        if (
            len(keys)
            and keys.dtype.kind == "i"
            and keys.min() >= 0
            and int(keys.max()) >> (63 - position_bits) == 0
        ):
            # NumPy's vectorized sort of plain values is several times faster than its stable argsort.
            packed = keys.astype(np.int64)
            packed <<= position_bits
            packed |= np.arange(len(keys))
            self.sort(packed)
            packed &= (1 << position_bits) - 1
            return packed
        return np.argsort(keys, kind="stable")


class HostLoop(Routine):
    """Compiled sequential code over NumPy arrays. Call it like a function, from Python or another loop."""

    def __call__(self, *args: Any) -> Any:
        from cpu_fallback.compiler import compile_host_loop

        for (name, expected), value in zip(self.parameters, args, strict=True):
            check_argument(name, expected, value, np.ndarray)
        return compile_host_loop(self)(args)
