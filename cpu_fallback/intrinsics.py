"""The CPU implementation of the intrinsics: one lane, and a row of each per-worker array per thread."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cpu_fallback.spans import element_pointer

INLINED = {
    "error_model": "numpy",
    "_nrt": False,
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_inlined = numba.njit(**INLINED)


def _atomic(signed: str, unsigned: str, floating: str = "") -> Any:
    @intrinsic
    def update(typing: Any, array: Any, index: Any, value: Any) -> Any:
        dtype = array.dtype
        operation = floating if isinstance(dtype, types.Float) else signed if dtype.signed else unsigned

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pointer = element_pointer(context, builder, signature, args)
            return builder.atomic_rmw(operation, pointer, args[2], "monotonic")

        return (dtype(array, index, dtype), emit) if operation else None

    return update


@intrinsic
def _atomic_cas(typing: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(pointer, args[2], args[3], "monotonic"), 0)

    return array.dtype(array, index, array.dtype, array.dtype), emit


@intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte_pointer, i32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(element_pointer(context, builder, signature, args), byte_pointer)
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, i32, i32, i32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], shape)
        read, keep_in_all_caches, data = i32(0), i32(3), i32(1)
        builder.call(hint, [address, read, keep_in_all_caches, data])
        return context.get_dummy_value()

    return types.void(array, index), emit


@intrinsic
def _memory_fence(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.fence("seq_cst")
        return context.get_dummy_value()

    return types.void(), emit


@intrinsic
def _popcount(typing: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def _multiply_high(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


def _of_float(function: Callable[[float], float]) -> Any:
    return _inlined(lambda x: function(np.float64(x)))


@_inlined
def _tally(totals: Any, index: int, amount: Any) -> None:
    totals[index] += amount


@_inlined
def _store_element(array: Any, index: Any, value: Any) -> None:
    array[index] = value


@_inlined
def _load_four(array: Any, index: int) -> tuple[Any, Any, Any, Any]:
    return array[index], array[index + 1], array[index + 2], array[index + 3]


@_inlined
def _mark_row(marks: Any, indices: Any, first: int, last: int) -> None:
    for position in range(first, last):
        marks[indices[position]] = position - first + 1


@_inlined
def _unmark_row(marks: Any, indices: Any, first: int, last: int) -> None:
    for position in range(first, last):
        marks[indices[position]] = 0


@_inlined
def _find_in_row(marks: Any, indices: Any, first: int, last: int, key: int) -> Any:
    return np.int64(marks[key]) - 1


_identity = _inlined(lambda value: value)

INTRINSICS: dict[str, Any] = {
    "LANES": 1,
    "lane": _inlined(lambda: np.int64(0)),
    "lane_sum": _identity,
    "lane_min": _identity,
    "lane_max": _identity,
    "lane_prefix": _inlined(lambda value: value - value),
    "lane_votes": _inlined(lambda vote: np.uint64(vote)),
    "lane_sync": _inlined(lambda: None),
    "lane_add": _tally,
    "team_sum": _inlined(lambda value, width: value),
    "relaxed_load": _inlined(lambda array, index: array[index]),
    "relaxed_store": _store_element,
    "load_four": _load_four,
    "memory_fence": _memory_fence,
    "atomic_add": _atomic("add", "add", "fadd"),
    "atomic_min": _atomic("min", "umin"),
    "atomic_max": _atomic("max", "umax"),
    "atomic_or": _atomic("or", "or"),
    "atomic_exchange": _atomic("xchg", "xchg"),
    "atomic_cas": _atomic_cas,
    "tally": _tally,
    "mark_row": _mark_row,
    "unmark_row": _unmark_row,
    "find_in_row": _find_in_row,
    "prefetch": _prefetch,
    "popcount": _popcount,
    "multiply_high": _multiply_high,
    "sqrt": _of_float(math.sqrt),
    "log": _of_float(math.log),
    "exp": _of_float(math.exp),
    "fabs": _of_float(math.fabs),
}


def _unlocked(combine: Callable[[Any, Any], Any]) -> Any:
    combine = _inlined(combine)

    @_inlined
    def update(array: Any, index: Any, value: Any) -> Any:
        old = array[index]
        array[index] = combine(old, array.dtype.type(value))
        return old

    return update


@_inlined
def _unlocked_cas(array: Any, index: Any, expected: Any, value: Any) -> Any:
    old = array[index]
    if old == array.dtype.type(expected):
        array[index] = value
    return old


SINGLE_THREAD_INTRINSICS: dict[str, Any] = INTRINSICS | {
    "atomic_add": _unlocked(lambda old, value: old + value),
    "atomic_min": _unlocked(lambda old, value: min(old, value)),
    "atomic_max": _unlocked(lambda old, value: max(old, value)),
    "atomic_or": _unlocked(lambda old, value: old | value),
    "atomic_exchange": _unlocked(lambda old, value: value),
    "atomic_cas": _unlocked_cas,
}
