"""Finds every kernel and host loop of the package, to compile them before any job waits for one."""

import functools
import importlib
import pkgutil
from typing import Any

import gpu_graphmine
from cpu_fallback.engine import HostLoop
from cpu_fallback.kernel import Kernel
from gpu_graphmine.progress import report_progress

_NEEDS_CUPY = ("gpu_graphmine.engine.gpu", "gpu_graphmine.engine.transpiler")


@functools.cache
def find_routines() -> dict[str, Kernel | HostLoop]:
    names = (module.name for module in pkgutil.walk_packages(gpu_graphmine.__path__, "gpu_graphmine."))
    modules = (
        importlib.import_module(name) for name in names if name not in _NEEDS_CUPY and "__" not in name
    )
    routines = (
        member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, Kernel | HostLoop)
    )
    return dict(
        sorted({f"{routine.function.__module__}.{routine.name}": routine for routine in routines}.items())
    )


def compile_routine(routine: Kernel | HostLoop, gpu: Any = None) -> None:
    """For the CPU, and for the card of a `GpuEngine` if one is given."""
    from cpu_fallback.compiler import compile_host_loop, compile_kernel

    if isinstance(routine, HostLoop):
        compile_host_loop(routine)
        return
    for single_thread in {False, routine.atomic_bound}:
        compile_kernel(routine, single_thread)
    if gpu is not None:
        gpu.compile(routine)


def compile_all(gpu: Any = None) -> int:
    """Returns the number of routines."""
    routines = find_routines()
    for index, routine in enumerate(routines.values()):
        report_progress("Compiling", index, len(routines))
        compile_routine(routine, gpu)
    return len(routines)
