"""Brings a column of labels or numbers, in whatever container, to one of a few plain forms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, engine_of
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph.device_text import library_of
from gpu_graphmine.graph.labels import object_array

LabelColumn = Any
"""An int64 array on either device, a chunked Arrow array of large strings, or a NumPy array of objects.

Where `keep_device_text` is given, it may also be a cuDF series of strings.
"""

_LARGEST_WHOLE_FLOAT = 2.0**53


def is_text(column: LabelColumn) -> bool:
    return hasattr(column, "chunks")


def is_integer(column: LabelColumn) -> bool:
    return not is_text(column) and not is_device_text(column) and column.dtype == np.int64


def is_device_text(column: LabelColumn) -> bool:
    return library_of(column) == "cudf"


def as_objects(column: LabelColumn) -> Array:
    if is_device_text(column):
        return column.to_arrow().to_numpy(zero_copy_only=False)
    if is_text(column):
        return column.to_numpy()
    return engine_of(column).to_host(column).astype(object, copy=False)


def label_column(values: Any, name: str, *, keep_device_text: bool = False) -> LabelColumn:
    # cuDF comes first: it also offers the protocols below, but they copy to the host or turn nulls into NaN.
    if library_of(values) == "cudf":
        values = _plain_cudf(values, name)
        if is_device_text(values):
            return values if keep_device_text else _from_arrow(values.to_arrow(), name)
    if library_of(values) == "pyarrow":
        return _from_arrow(values, name)
    if hasattr(values, "__cuda_array_interface__"):
        return _from_numbers(engine_of(values).asarray(values), name)
    if hasattr(values, "__arrow_c_stream__") and getattr(values, "dtype", None) != np.dtype(object):
        import pyarrow as pa

        return _from_arrow(pa.chunked_array(values), name)
    if hasattr(values, "__array__") and not isinstance(values, Mapping):
        values = np.asarray(values)
        if values.dtype.kind in "iuf" or values.ndim != 1:
            return _from_numbers(values, name)
        values = values.tolist()
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        raise InputError(f"{name} must be a sequence of labels, not {values!r}")
    return _from_list(list(values), name)


def _plain_cudf(values: Any, name: str) -> Any:
    """A CuPy array of numbers, or a series of strings."""
    import cudf

    series = cudf.Series(values)
    if series.null_count:
        raise InputError(f"{name} has no value in row {int(series.isna().to_cupy().argmax()) + 1}")
    if series.dtype.name == "category":
        series = series.astype(series.dtype.categories.dtype)
    if series.dtype.kind in "iuf":
        return series.to_cupy()
    if not cudf.api.types.is_string_dtype(series.dtype):
        raise InputError(f"{name} holds {series.dtype}, not numbers or strings")
    return series


def _missing(name: str, position: int) -> InputError:
    return InputError(f"{name} has no label in row {position + 1}")


def _from_numbers(values: Array, name: str) -> LabelColumn:
    if values.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, not of shape {values.shape}")
    engine = engine_of(values)
    if values.dtype.kind == "f":
        # Data frames turn an integer column with a gap into floats, which merge labels above 2^53.
        whole = (values == engine.xp.floor(values)) & (abs(values) < _LARGEST_WHOLE_FLOAT)
        if not whole.all():
            row = int(whole.argmin())
            value = float(values[row])
            if np.isnan(value):
                raise _missing(name, row)
            raise InputError(
                f"{name} has the float {value!r} in row {row + 1}; labels are integers or strings"
            )
    elif values.dtype == np.uint64 and len(values) and int(values.max()) >= 2**63:
        return as_objects(values)
    return engine.asarray(values, np.int64)


def _from_arrow(values: Any, name: str) -> LabelColumn:
    import pyarrow as pa

    values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    if pa.types.is_dictionary(values.type):
        # Arrow cannot decode a dictionary of string views, which Polars' categories are, in one cast.
        value_type = (
            pa.large_string() if values.type.value_type == pa.string_view() else values.type.value_type
        )
        decoded = (chunk.dictionary.cast(value_type).take(chunk.indices) for chunk in values.chunks)
        values = pa.chunked_array(decoded, value_type)
    if values.null_count:
        raise _missing(name, int(values.is_null().to_numpy().argmax()))
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return _from_numbers(values.to_numpy(), name)
    if values.type in (pa.string(), pa.large_string(), pa.string_view()):
        return values.cast(pa.large_string())
    if len(values):
        raise InputError(f"{name} holds {values.type}; labels are integers or strings")
    return np.empty(0, np.int64)


def _from_list(values: list[Any], name: str) -> LabelColumn:
    kinds = set(map(type, values))
    if all(issubclass(kind, int | np.signedinteger) and kind is not bool for kind in kinds):
        try:
            return np.array(values, np.int64)
        except OverflowError:
            pass
    elif all(issubclass(kind, str) for kind in kinds):
        import pyarrow as pa

        return pa.chunked_array([pa.array(values, pa.large_string())])
    objects = object_array(values, len(values))
    missing = np.equal(objects, np.array(None)) | (objects != objects)
    if missing.any():
        raise _missing(name, int(missing.argmax()))
    return objects


def number_column(values: Any, name: str, length: int) -> Array:
    """Finite float64 values, one for each of `length` rows."""
    if library_of(values) == "cudf" and is_device_text(values := _plain_cudf(values, name)):
        raise InputError(f"{name} must hold numbers, not text")
    engine = engine_of(values)
    try:
        numbers = engine.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if numbers.shape != (length,):
        raise InputError(
            f"{name} must have one value for each of {length} rows, not the shape {numbers.shape}"
        )
    finite = engine.xp.isfinite(numbers)
    if not finite.all():
        row = int(finite.argmin())
        raise InputError(f"{name} has {float(numbers[row])} in row {row + 1}; it must be a finite number")
    return numbers
