"""Compiles kernels and host loops with Numba, and keeps the machine code on disk."""

import contextlib
import functools
import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from cpu_fallback import intrinsics, spans
from cpu_fallback.cache import KernelCache
from cpu_fallback.kernel import ArrayType, Intrinsic, Kernel, Routine

# The two templates below get these globals anew for each routine.
body: Any = None
atomic_add: Any = intrinsics.INTRINSICS["atomic_add"]


class _Mode(NamedTuple):
    fastmath: bool
    single_thread: bool


def _run_chunks(cursor: Any, items: int, chunk: int, max_chunks: int, args: Any) -> bool:
    """Claim chunks of items from a cursor that all threads share. True once none is left."""
    for _ in range(max_chunks):
        first = atomic_add(cursor, 0, chunk)
        for item in range(first, min(first + chunk, items)):
            body(item, *args)
        if first + chunk >= items:
            return True
    return False


def _run_once(args: Any) -> Any:
    return body(*args)


@functools.cache
def compile_kernel(kernel: Kernel, single_thread: bool) -> Callable[..., bool]:
    cursor = spans.numba_type(ArrayType(np.dtype(np.int64)))
    args = numba.types.Tuple([spans.numba_type(kind) for _, kind in kernel.parameters[1:]])
    signature = (cursor, numba.int64, numba.int64, numba.int64, args)
    return _compile(_run_chunks, kernel, signature, _Mode(kernel.fastmath, single_thread))


@functools.cache
def compile_host_loop(loop: Routine) -> Callable[..., Any]:
    args = numba.types.Tuple([spans.numba_type(kind) for _, kind in loop.parameters])
    return _compile(_run_once, loop, (args,), _Mode(fastmath=False, single_thread=False))


def _compile(template: Any, routine: Routine, signature: tuple[Any, ...], mode: _Mode) -> Any:
    function = types.FunctionType(template.__code__, {**globals(), "body": _inlined(routine, mode)})
    # Numba names its cache files after the function.
    function.__qualname__ = f"{routine.name}_{_fingerprint(routine, mode)}"
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process instead
        dispatcher._cache = KernelCache(function)
    return dispatcher.compile(signature)


@functools.cache
def _inlined(routine: Routine, mode: _Mode) -> Any:
    # Numba compiles each routine apart, so those that mean the same in both modes are shared between them.
    if mode.single_thread and not _uses_atomics(routine):
        return _inlined(routine, mode._replace(single_thread=False))
    meanings = intrinsics.SINGLE_THREAD_INTRINSICS if mode.single_thread else intrinsics.INTRINSICS
    function = routine.bound(meanings, lambda callee: _inlined(callee, mode))
    fastmath = {"reassoc", "contract", "nsz"} if mode.fastmath else False
    return numba.njit(fastmath=fastmath, **intrinsics.INLINED)(function)


def _uses_atomics(routine: Routine) -> bool:
    return any(name.startswith("atomic_") for name in routine.intrinsics_used)


def _fingerprint(routine: Routine, mode: _Mode) -> str:
    """Changes with any source file, constant or type that the machine code depends on."""
    files = {__file__, intrinsics.__file__, spans.__file__}
    facts: list[Any] = [
        routine.function.__code__.co_firstlineno,
        routine.parameters,
        mode,
        numba.config.BOUNDSCHECK,
    ]
    for reached in routine.reachable():
        files.add(reached.function.__code__.co_filename)
        facts += [
            v for v in reached.globals_used().values() if isinstance(v, int | float | np.generic | Intrinsic)
        ]
    facts += sorted(map(_file_digest, files))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@functools.cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
