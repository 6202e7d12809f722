"""Builds CUDA C++ with g++ and launches it on the host, as a stand-in for `cupy.RawKernel`."""

import ctypes
import functools
import hashlib
import itertools
import os
import re
import subprocess
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
BUILDS = HERE / "__pycache__" / "builds"
# The scheduler implements the sanitizers' hooks, so their libraries are not linked.
CHECKS = (
    "-fsanitize=thread,signed-integer-overflow,shift-exponent,integer-divide-by-zero,float-cast-overflow",
    "--param=tsan-instrument-func-entry-exit=0",
    "-nodefaultlibs",
    "-lm",
    "-lc",
)
_seeds = itertools.count(1)


class SimulatedFault(AssertionError):
    """What would be a crash, a hang or a silently wrong value on a GPU."""


class LaunchCost(ctypes.Structure):
    """See `Cost` in access_tracker.h."""

    _fields_ = tuple(
        (name, ctypes.c_longlong) for name in ("lane_steps", "warp_steps", "longest_item", "global_atomics")
    )


def build(source, *flags):
    header = [path.read_text() for path in sorted(HERE.glob("*.h"))]
    library = BUILDS / f"{hashlib.sha256(repr((header, source, flags)).encode()).hexdigest()[:24]}.so"
    if not library.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        command = ["g++", "-std=c++20", "-O1", "-shared", "-fPIC", "-ffp-contract=off", f"-I{HERE}", *flags]
        done = subprocess.run(
            [*command, "-xc++", "-", "-o", partial], input=source, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        partial.replace(library)
    return str(library)


@functools.cache
def scheduler():
    runtime = ctypes.PyDLL(build((HERE / "scheduler.cpp").read_text(), "-O2"), mode=ctypes.RTLD_GLOBAL)
    runtime.sim_launch.restype = ctypes.c_char_p
    return runtime


def _locate_address(message, args):
    """Replace an address in a fault message with the entry point's argument that contains it."""
    if match := re.search(r"address (0x\w+)", message):
        for position, arg in enumerate(args):
            if (
                isinstance(arg, np.ndarray)
                and 0 <= (offset := int(match[1], 16) - arg.ctypes.data) < arg.nbytes
            ):
                location = (
                    f"element {offset // arg.itemsize} of argument {position}, {arg.dtype}{list(arg.shape)}"
                )
                return message.replace(match[0], location)
    return message


class HostKernel:
    def __init__(self, code, name):
        self.name = name
        scheduler()
        source = f"""#include "device.h"
{code}
extern "C" void sim_entry(void** args) {{ sim_call({name}, args); }}
extern "C" const int* sim_parameter_sizes() {{ return sim_sizes({name}); }}
"""
        # Symbolic binding keeps each build's inline functions its own: they differ with the lane count.
        self._library = ctypes.CDLL(build(source, *CHECKS, "-Wl,-Bsymbolic", "-fno-gnu-unique"))
        self._library.sim_parameter_sizes.restype = ctypes.POINTER(ctypes.c_int)
        self._sizes = list(itertools.takewhile(bool, self._library.sim_parameter_sizes()))

    def launch(self, grid, block, args, shared_bytes=0):
        """`args` holds NumPy arrays, passed as pointers, and scalars. Returns the `LaunchCost`."""
        cells = [np.array(arg.ctypes.data if isinstance(arg, np.ndarray) else arg) for arg in args]
        assert [cell.nbytes for cell in cells] == self._sizes, f"the arguments do not fit {self.name}"
        assert min(grid) > 0 and grid[1] < 2**16 and 0 < block[0] * block[1] <= 1024
        assert shared_bytes <= 48 * 1024, "CUDA's default limit on a block's shared memory"
        pointers = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        cost = LaunchCost()
        fault = scheduler().sim_launch(
            self._library.sim_entry, pointers, *grid, *block, shared_bytes, next(_seeds), ctypes.byref(cost)
        )
        if fault:
            raise SimulatedFault(f"{self.name}: {_locate_address(fault.decode(), args)}")
        return cost
