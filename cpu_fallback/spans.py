"""Numba's view of kernel arguments.

Kernels never use negative indices, so their arrays drop Numba's wrap-around test on every access,
which also keeps LLVM from vectorizing loops.
"""

import operator
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model

from cpu_fallback.kernel import ArgumentType, ArrayType, RecordType


class Span(types.Array):
    def __init__(self, dtype: Any, ndim: int) -> None:
        super().__init__(dtype, ndim, "C", name=f"span({dtype}, {ndim})")


register_model(Span)(models.ArrayModel)


def numba_type(kind: ArgumentType) -> Any:
    if isinstance(kind, ArrayType):
        return Span(numba.from_dtype(kind.dtype), kind.ndim)
    if isinstance(kind, RecordType):
        return types.BaseTuple.from_types([numba_type(field) for _, field in kind.fields], kind.cls)
    return numba.from_dtype(kind)


def element_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `args[0][args[1]]`."""
    span, index = signature.args[:2]
    if isinstance(index, types.BaseTuple):
        given = list(zip(cgutils.unpack_tuple(builder, args[1]), index, strict=True))
    else:
        given = [(args[1], index)]
    if len(given) != span.ndim:
        raise TypeError(f"an array of {span.ndim} dimensions was given {len(given)} indices")
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    array = context.make_array(span)(context, builder, args[0])
    checked = context.enable_boundscheck
    return cgutils.get_item_pointer(context, builder, span, array, indices, boundscheck=checked)


@lower_builtin(operator.getitem, Span, types.Integer)
@lower_builtin(operator.getitem, Span, types.BaseTuple)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer = element_pointer(context, builder, signature, args)
    return context.unpack_value(builder, signature.args[0].dtype, pointer)


@lower_builtin(operator.setitem, Span, types.Integer, types.Any)
@lower_builtin(operator.setitem, Span, types.BaseTuple, types.Any)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    dtype = signature.args[0].dtype
    value = context.cast(builder, args[2], signature.args[2], dtype)
    context.pack_value(builder, dtype, value, element_pointer(context, builder, signature, args))
    return context.get_dummy_value()
