"""Turns a kernel into CUDA C++ with CuPy's JIT. The only file that touches the JIT's private parts."""

import functools
import types
import warnings
from collections.abc import Callable
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from cupyx.jit import _compile, _cuda_types, _interface
from cupyx.jit._internal_types import BuiltinFunc, Constant, Data

from cpu_fallback.kernel import WARP, ArgumentType, ArrayType, Kernel, RecordType, Routine, Sharing

SHARED_ALIGNMENT = 16
REDUCTION_BYTES = 256
"""The start of a block's shared memory, where its warps exchange partial results."""
MAX_BLOCK_LANES = 512


class CudaSource(NamedTuple):
    entry: str
    code: str
    options: tuple[str, ...]


class _Span(_cuda_types.CArray):
    """A pointer and its extents: fewer registers than CuPy's strided array, and one variant per dtype."""

    def __init__(self, kind: ArrayType) -> None:
        super().__init__(kind.dtype, kind.ndim, True, False)

    def __str__(self) -> str:
        return f"gm::{'Span' if self._ndim == 1 else 'Table'}<{self.child_type}>"


class _Record(_cuda_types.Tuple):
    def __init__(self, kind: RecordType) -> None:
        super().__init__([_cuda_type(field) for _, field in kind.fields])
        self._names = [name for name, _ in kind.fields]

    def __hash__(self) -> int:
        return hash(tuple(self._names))

    def __getattr__(self, name: str) -> Any:
        """The transpiler reads `record.name` by calling the method of that name on the record's type."""
        if name not in self._names:
            raise AttributeError(name)
        index = self._names.index(name)
        return types.MethodType(lambda _, of: Data(f"gm::get<{index}>({of.code})", self.types[index]), self)


def _cuda_type(kind: ArgumentType) -> Any:
    if isinstance(kind, ArrayType):
        return _Span(kind)
    return _Record(kind) if isinstance(kind, RecordType) else _cuda_types.Scalar(kind)


class _Call(BuiltinFunc):
    """A call into intrinsics.cuh. With `on_element`, the first two arguments become `array[index]`."""

    def __init__(self, name: str, result: Callable[[list[Any]], Any], on_element: bool = False) -> None:
        self._name, self._result, self._on_element = name, result, on_element

    def call(self, env: Any, *given: Any) -> Any:
        args = [Data.init(arg, env) for arg in given]
        if self._on_element:
            args[:2] = [_compile._indexing(args[0], args[1], env)]
        return Data(f"gm::{self._name}({', '.join(arg.code for arg in args)})", self._result(args))


class _LaunchValue(Data):
    """A global whose value is known only when the kernel runs."""


class _Environment(_compile.Environment):
    """CuPy treats every global as a compile-time constant. Other users of its JIT have no `_LaunchValue`."""

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        return value.obj if isinstance(value, Constant) and isinstance(value.obj, _LaunchValue) else value


_compile.Environment = _Environment
# CuPy keys its generated functions by argument type, and leaves tuple types unhashable.
_cuda_types.Tuple.__hash__ = lambda self: hash(tuple(self.types))


def _define_intrinsics(lanes: int | None) -> dict[str, Any]:
    def define_calls(names: str, result: Any, on_element: bool = False) -> dict[str, Any]:
        get_type = (lambda args: args[0].ctype) if result is None else (lambda args: result)
        return {name: _Call(name, get_type, on_element) for name in names.split()}

    int64 = _cuda_types.Scalar(np.int64)
    atomics = "atomic_add atomic_min atomic_max atomic_or atomic_exchange atomic_cas"
    return {
        "LANES": lanes or _LaunchValue("gm::lane_count()", int64),
        "load_four": _Call("load_four", lambda args: _cuda_types.Tuple([args[0].ctype.child_type] * 4)),
        **define_calls("lane find_in_row popcount", int64),
        **define_calls("multiply_high lane_votes", _cuda_types.uint64),
        **define_calls("sqrt log exp fabs", _cuda_types.Scalar(np.float64)),
        **define_calls("lane_sum lane_min lane_max lane_prefix team_sum", None),
        **define_calls("lane_sync memory_fence mark_row unmark_row", _cuda_types.void),
        **define_calls("tally lane_add relaxed_store prefetch", _cuda_types.void, on_element=True),
        **define_calls(f"relaxed_load {atomics}", None, on_element=True),
    }


@functools.cache
def _create_device_function(routine: Routine, lanes: int | None) -> Any:
    function = routine.bound(_define_intrinsics(lanes), lambda callee: _create_device_function(callee, lanes))
    return _interface._JitRawKernel(function, "numpy", True)


def _unpack_argument(name: str, kind: ArgumentType, parameters: list[str]) -> str:
    """Add the entry point's parameters for one argument, and return the expression that rebuilds it.

    The order is that of `gpu.flatten_argument` and `GpuEngine._configure_group`.
    """
    if isinstance(kind, RecordType):
        members = [
            _unpack_argument(f"{name}_{index}", field, parameters)
            for index, (_, field) in enumerate(kind.fields)
        ]
        return f"gm::make_tuple({', '.join(members)})"
    if not isinstance(kind, ArrayType):
        parameters.append(f"{_cuda_type(kind)} {name}")
        return name
    extents = [f"{name}_extent{axis}" for axis in range(kind.ndim)]
    parameters += [f"{_cuda_type(kind.dtype)}* {name}", *(f"long long {extent}" for extent in extents)]
    size, data = " * ".join(extents), name
    if kind.sharing is Sharing.PRIVATE:
        data = f"{name} + worker * {size}"
    elif kind.sharing is Sharing.TALLY:
        parameters.append(f"long long {name}_copies")
        data = f"{name} + blockIdx.x % (unsigned){name}_copies * {size}"
    elif kind.sharing in (Sharing.SHARED, Sharing.MARKS):
        parameters.append(f"long long {name}_offset")
        data = f"gm::clear_shared<{_cuda_type(kind.dtype)}>({name}_offset, {size})"
    return f"{_cuda_type(kind)}{{{data}, {', '.join(extents)}}}"


def cuda_source(kernel: Kernel) -> CudaSource:
    if "lane_votes" in kernel.intrinsics_used and (kernel.lanes or MAX_BLOCK_LANES) > WARP:
        raise TypeError(f"{kernel.name} calls lane_votes, which needs a fixed number of lanes up to {WARP}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Decorator .* may not supported in JIT")
        body = _compile.transpile(
            _create_device_function(kernel, kernel.lanes)._func,
            ["__device__"],
            "numpy",  # in CuPy's other mode, literals are 32 bits wide
            [_cuda_type(kind) for _, kind in kernel.parameters],
            _cuda_types.void,
        )
    parameters = ["long long item_count", "long long worker_count", "const long long* items"]
    args = [
        _unpack_argument(f"arg{index}", kind, parameters)
        for index, (_, kind) in enumerate(kernel.parameters[1:])
    ]
    values = "".join(f"\n  auto value{index} = {arg};" for index, arg in enumerate(args))
    item = "index" if kernel.lanes else "items ? items[index] : index"
    entry = f"graphmine_{kernel.name.strip('_')}"
    functions = "\n".join(line for line in body.code.splitlines() if not line.startswith("#include"))
    bounds = "" if kernel.lanes else f"__launch_bounds__({MAX_BLOCK_LANES}) "
    code = f"""#define GM_LANES {kernel.lanes or 0}
{resources.files(__package__).joinpath("intrinsics.cuh").read_text()}
namespace kernels {{
using ptrdiff_t = long long;  // CuPy's type for an extent, which must match its int64 in templates
{functions}
}}
extern "C" __global__ void {bounds}{entry}({", ".join(parameters)}) {{
  long long worker = (long long)blockIdx.x * blockDim.y + threadIdx.y;
  if (worker >= worker_count) return;{values}
  for (long long index = worker; index < item_count; index += worker_count) {{
    GM_BEGIN_ITEM();
    kernels::{body.func_name}({", ".join([item, *(f"value{index}" for index in range(len(args)))])});
    gm::lane_sync();
  }}
}}
"""
    # Without fused multiply-adds, plain float arithmetic gives the same bits as on the CPU.
    return CudaSource(entry, code, ("--std=c++17", f"--fmad={str(kernel.fastmath).lower()}"))
