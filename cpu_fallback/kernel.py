"""What a kernel is, apart from any compiler: a Python function, its argument types and the names it uses."""

import enum
import functools
import types
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

WARP = 32


class Sharing(enum.Enum):
    """How the workers of one launch see an array. All but COMMON arrive with one row per worker."""

    COMMON = enum.auto()
    PRIVATE = enum.auto()
    TALLY = enum.auto()
    MARKS = enum.auto()
    SHARED = enum.auto()


@dataclass(frozen=True)
class ArrayType:
    dtype: np.dtype[Any]
    ndim: int = 1
    sharing: Sharing = Sharing.COMMON


@dataclass(frozen=True)
class RecordType:
    """A `NamedTuple` of arrays and scalars, passed as one argument."""

    cls: type
    fields: tuple[tuple[str, "ArgumentType"], ...]


ArgumentType = np.dtype[Any] | ArrayType | RecordType


def argument_type(annotation: Any) -> ArgumentType:
    if annotation in (int, float, bool):
        return np.dtype(annotation)
    if isinstance(annotation, type) and issubclass(annotation, tuple):
        return RecordType(annotation, _annotated_names(annotation))
    match getattr(annotation, "__metadata__", None):
        case (np.dtype() | ArrayType() as plain,):
            return plain
        case (ArrayType(dtype, ndim), Sharing() as sharing):
            return ArrayType(dtype, ndim, sharing)
    raise TypeError(f"{annotation!r} is not a type that a kernel can take")


def _annotated_names(owner: Any) -> tuple[tuple[str, ArgumentType], ...]:
    hints = typing.get_type_hints(owner, include_extras=True)
    return tuple((name, argument_type(hint)) for name, hint in hints.items() if name != "return")


def check_argument(name: str, expected: ArgumentType, value: Any, array_class: Any) -> None:
    """Compiled code takes raw pointers, so a wrong array would be misread without this."""
    if isinstance(expected, ArrayType):
        ndim = expected.ndim + (expected.sharing is not Sharing.COMMON)
        if not isinstance(value, array_class):
            raise TypeError(f"{name} must be an array of this device, not {type(value)}")
        if value.dtype != expected.dtype or value.ndim != ndim or not value.flags.c_contiguous:
            raise TypeError(
                f"{name} must be a contiguous {ndim}-d {expected.dtype} array, "
                f"not {value.ndim}-d {value.dtype} with strides {value.strides}"
            )
    elif isinstance(expected, RecordType):
        for (field, field_type), member in zip(expected.fields, value, strict=True):
            check_argument(field, field_type, member, array_class)
    elif not isinstance(value, int | float | np.generic):
        raise TypeError(f"{name} must be a host number, not {type(value)}")


@dataclass(frozen=True)
class Intrinsic:
    """A name whose meaning each engine supplies."""

    name: str

    def __call__(self, *args: Any) -> Any:
        raise RuntimeError(f"{self.name} has a meaning only inside a kernel")


class Routine:
    """A function in the kernel language. Compilers inline the routines that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = typing.cast(types.FunctionType, function)
        self.name = function.__name__

    def __call__(self, *args: Any) -> Any:
        raise RuntimeError(f"{self.name} runs only inside a kernel, or through engine.launch")

    def globals_used(self) -> dict[str, Any]:
        scope = self.function.__globals__
        return {name: scope[name] for name in self.function.__code__.co_names if name in scope}

    def reachable(self) -> Iterator["Routine"]:
        yield self
        for value in self.globals_used().values():
            if isinstance(value, Routine):
                yield from value.reachable()

    @functools.cached_property
    def intrinsics_used(self) -> frozenset[str]:
        values = (value for routine in self.reachable() for value in routine.globals_used().values())
        return frozenset(value.name for value in values if isinstance(value, Intrinsic))

    def bound(self, intrinsics: dict[str, Any], callee: Callable[["Routine"], Any]) -> types.FunctionType:
        """A copy of the function in which intrinsics and routines have one engine's meaning."""
        scope = {"__name__": self.function.__module__, **self.globals_used()}
        for name, value in scope.items():
            if isinstance(value, Intrinsic):
                scope[name] = intrinsics[value.name]
            elif isinstance(value, Routine):
                scope[name] = callee(value)
        return types.FunctionType(self.function.__code__, scope, self.name)

    @functools.cached_property
    def parameters(self) -> tuple[tuple[str, ArgumentType], ...]:
        parameters = _annotated_names(self.function)
        if len(parameters) != self.function.__code__.co_argcount:
            raise TypeError(f"every parameter of {self.name} needs a type annotation")
        return parameters


class Kernel(Routine):
    """A routine that is run once for each item, in any order. Its first parameter is the item."""

    def __init__(
        self, function: Callable[..., Any], *, lanes: int | None, fastmath: bool, atomic_bound: bool
    ) -> None:
        super().__init__(function)
        self.lanes = lanes
        """GPU threads per item. None leaves the number to each launch."""
        self.fastmath = fastmath
        self.atomic_bound = atomic_bound

    def check_arguments(self, args: tuple[Any, ...], array_class: type) -> None:
        if len(args) != len(self.parameters) - 1:
            raise TypeError(f"{self.name} takes {len(self.parameters) - 1} arguments, not {len(args)}")
        for (name, expected), value in zip(self.parameters[1:], args, strict=True):
            check_argument(name, expected, value, array_class)

    @functools.cached_property
    def per_worker(self) -> dict[int, Sharing]:
        """The positions, among a launch's arguments, of arrays that have a row per worker."""
        return {
            position: kind.sharing
            for position, (_, kind) in enumerate(self.parameters[1:])
            if isinstance(kind, ArrayType) and kind.sharing is not Sharing.COMMON
        }


class RowGroup(NamedTuple):
    """Items of similar length, which one launch of a row kernel processes with `lanes` lanes each."""

    lanes: int
    item_count: int
    items: Any = None
    """The int64 item indices, or None for `range(item_count)`."""
    max_length: int | None = None
    """An upper bound on the items' lengths, if they were measured."""


type RowSchedule = list[RowGroup]
type Items = int | RowSchedule
