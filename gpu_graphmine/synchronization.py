"""Keeps mutable objects consistent under threads and Ctrl-C."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any, Concatenate


class _ObjectLock:
    """A copy of an object gets a lock of its own."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


def synchronized[Self, **Parameters, Result](
    method: Callable[Concatenate[Self, Parameters], Result],
) -> Callable[Concatenate[Self, Parameters], Result]:
    """Only one thread at a time runs the synchronized methods of an object."""

    @functools.wraps(method)
    def run_locked(self: Self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        attributes = vars(self)
        with (attributes.get("_lock") or attributes.setdefault("_lock", _ObjectLock())).lock:
            return method(self, *args, **kwargs)

    return run_locked


@contextlib.contextmanager
def defer_interrupt() -> Iterator[None]:
    """A first Ctrl-C in the block takes effect at its end, and a second one at once."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    received: list[tuple[int, Any]] = []

    def record_signal(number: int, frame: Any) -> None:
        received.append((number, frame))
        signal.signal(signal.SIGINT, handler)

    signal.signal(signal.SIGINT, record_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if received:
        handler(*received[0])
