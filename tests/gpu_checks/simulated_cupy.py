"""A stand-in for the `cupy` module whose arrays live on the host but behave like a device's.

It offers only names and keywords that the installed CuPy has, refuses silent conversion and mixing with
host arrays as CuPy does, and counts what would cross the bus or stall the stream.
"""

import functools
import inspect
import operator
import types
from collections import Counter

import cupy
import numpy as np

from tests.gpu_checks.host_build import HostKernel

counters = Counter()
compiled = set()
launched = set()
launch_costs = []
"""The kernel name and `LaunchCost` of each launch since the list was cleared."""
memory_limit = [None]
"""Set the entry to a number of bytes, and any larger allocation fails."""

_SIZED_BY_CONTENT = {"nonzero", "flatnonzero", "unique", "bincount", "argwhere", "compress", "isin"}
_HOST_RESULTS = {"can_cast", "result_type", "shape", "ndim", "size"}
_TAKE_LISTS = {"concatenate", "stack", "hstack", "vstack", "column_stack"}
_UFUNCS_WITH_AT = {"add", "subtract", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor"}


def _count_upload(array):
    counters["uploads"] += 1
    counters["uploaded_bytes"] += array.nbytes
    return array


def _wrap(value):
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind not in "biufc":
            raise TypeError(f"Unsupported dtype {value.dtype}")
        if memory_limit[0] is not None and value.nbytes > memory_limit[0]:
            raise cupy.cuda.memory.OutOfMemoryError(value.nbytes, 0)
        return ndarray(np.asarray(value))
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(map(_wrap, value))
    return value


def _unwrap(value):
    if isinstance(value, ndarray):
        return value._held
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>: a host array met a device array")
    return type(value)(map(_unwrap, value)) if type(value) in (tuple, list) else value


def _forward(name, function, real=None):
    """Call a NumPy function on device arrays, with the arguments that CuPy's `real` accepts."""
    try:
        signature = inspect.signature(real) if isinstance(real, types.FunctionType) else None
    except ValueError:
        signature = None

    def call(*args, **kwargs):
        if signature:
            signature.bind(*args, **kwargs)
        if name in _TAKE_LISTS and not all(isinstance(part, ndarray) for part in args[0]):
            raise TypeError(f"Only cupy arrays can be given to {name}")
        if name in ("sort", "argsort"):
            if kwargs.get("kind") not in (None, "stable"):
                raise ValueError("kind can only be None or 'stable'")
            kwargs["kind"] = "stable"
        if name in _SIZED_BY_CONTENT or (name == "repeat" and isinstance(args[1], ndarray)):
            counters["synchronizations"] += 1
        if name == "count_nonzero":
            return _wrap(np.asarray(function(*_unwrap(args), **kwargs)))
        result = function(*_unwrap(args), **{key: _unwrap(value) for key, value in kwargs.items()})
        if name in ("empty", "empty_like"):
            result.reshape(-1).view(np.uint8)[:] = 1 if result.dtype == bool else 0xA5
        return result if name in _HOST_RESULTS else _wrap(result)

    return call


class ndarray:
    __array_priority__ = 100

    def __init__(self, held):
        self._held = held

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(cupy.ndarray, name):
            raise AttributeError(f"a CuPy array has no attribute {name!r}")
        member = getattr(np.ndarray, name)
        return (
            functools.partial(_forward(name, member), self)
            if callable(member)
            else _wrap(getattr(self._held, name))
        )

    @property
    def __cuda_array_interface__(self):
        return self._held.__array_interface__

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        own = __getattr__(ufunc.__name__)
        return (own if method == "__call__" else getattr(own, method))(*args, **kwargs)

    def __array_function__(self, function, kinds, args, kwargs):
        return (globals().get(function.__name__) or __getattr__(function.__name__))(*args, **kwargs)

    def get(self):
        counters["downloads"] += 1
        counters["downloaded_bytes"] += self._held.nbytes
        counters["synchronizations"] += 1
        return self._held.copy()

    def set(self, array):
        assert (array.shape, array.dtype) == (self.shape, self.dtype) and array.flags.c_contiguous
        self._held[...] = _count_upload(array)

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, spec):
        return format(self.get(), spec)

    def __repr__(self):
        return f"simulated {self._held!r}"

    def __len__(self):
        return len(self._held)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def _index(self, index):
        parts = index if isinstance(index, tuple) else (index,)
        for part in parts:
            if isinstance(part, np.ndarray | list):
                _count_upload(np.asarray(part))
            if isinstance(part, ndarray) and part.dtype == bool:
                counters["synchronizations"] += 1
        return tuple(part._held if isinstance(part, ndarray) else part for part in parts)

    def __getitem__(self, index):
        return _wrap(self._held[self._index(index)])

    def __setitem__(self, index, value):
        if isinstance(value, list | tuple):
            raise ValueError("non-scalar host data cannot be used for fill")
        self._held[self._index(index)] = _unwrap(value)


for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul".split():
    for _special in (f"__{_name}__", f"__r{_name}__", f"__i{_name}__"):
        setattr(ndarray, _special, _forward(_special, getattr(np.ndarray, _special)))
for _name in "lt le gt ge eq ne neg pos abs invert".split():
    setattr(ndarray, f"__{_name}__", _forward(_name, getattr(operator, _name)))
ndarray.__hash__ = None


class _Ufunc:
    def __init__(self, name):
        self._name = name

    def __call__(self, *args, **kwargs):
        assert set(kwargs) <= {"out", "dtype", "casting"}, f"CuPy's ufuncs do not take {kwargs}"
        return _forward(self._name, getattr(np, self._name))(*args, **kwargs)

    def at(self, target, *args):
        if self._name not in _UFUNCS_WITH_AT or target.dtype.itemsize < 4:
            raise TypeError(f"cupy.{self._name}.at does not support {target.dtype}")
        _forward("at", getattr(np, self._name).at)(target, *args)

    def reduceat(self, *args, **kwargs):
        if self._name != "add":
            raise NotImplementedError(f"cupy.{self._name}.reduceat is not supported")
        return _forward("reduceat", np.add.reduceat)(*args, **kwargs)


def asarray(a, dtype=None, order=None):
    if isinstance(a, ndarray):
        return _wrap(np.asarray(a._held, dtype, order))
    return _wrap(_count_upload(np.array(a, dtype, order=order)))


def array(a, dtype=None):
    return asarray(a, dtype).copy()


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else np.asarray(a)


class RawKernel:
    def __init__(self, code, name, options=()):
        self._code, self._built = code, HostKernel(code, name)

    def compile(self):
        compiled.add(self._code)

    def __call__(self, grid, block, args, shared_mem=0):
        assert all(isinstance(arg, ndarray | np.generic | int) for arg in args), (
            "pass device arrays and scalars"
        )
        counters["launches"] += 1
        launched.add(self._code)
        launch_costs.append((self._built.name, self._built.launch(grid, block, _unwrap(args), shared_mem)))


# One multiprocessor and little memory, so that small tests already stride over items and work in blocks.
_CARD = {"name": b"simulated device", "multiProcessorCount": 1, "totalGlobalMem": 1 << 28}
cuda = types.SimpleNamespace(
    runtime=types.SimpleNamespace(getDevice=lambda: 0, getDeviceProperties=lambda _: _CARD)
)


class _Submodule:
    def __init__(self, real, host):
        self._real, self._host = real, host

    def __getattr__(self, name):
        return _forward(name, getattr(self._host, name), getattr(self._real, name))


@functools.cache
def __getattr__(name):
    if name.startswith("_") or name == "random":  # CuPy's random streams differ from NumPy's
        raise AttributeError(name)
    real, host = getattr(cupy, name), getattr(np, name)
    if isinstance(real, types.ModuleType):
        return _Submodule(real, host)
    if real is host or not callable(host):
        return host
    return _Ufunc(name) if isinstance(host, np.ufunc) else _forward(name, host, real)
