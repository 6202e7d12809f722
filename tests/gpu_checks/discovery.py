"""Finds every kernel of the package, so that none can be left out of the checks."""

from cpu_fallback.kernel import Kernel
from gpu_graphmine.engine.precompile import find_routines


def all_kernels():
    return {name: routine for name, routine in find_routines().items() if isinstance(routine, Kernel)}
