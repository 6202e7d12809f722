"""How long jobs say how far they are, without knowing who listens."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

Listener = Callable[[str, float, float | None], None]
_listener: ContextVar[Listener | None] = ContextVar("progress listener", default=None)


def report_progress(task: str, done: float, total: float | None) -> None:
    listener = _listener.get()
    if listener is not None:
        listener(task, done, total)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
