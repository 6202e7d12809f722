"""Keeps two jobs from sharing a local checkpoint. A remote store has no locks."""

import contextlib
import os
import sys
from collections.abc import Iterator

from gpu_graphmine.errors import InputError
from gpu_graphmine.io import storage


@contextlib.contextmanager
def lock_checkpoint(path: storage.PathLike) -> Iterator[None]:
    """The lock is a hidden file beside `path`. The operating system releases that of a killed job."""
    if (local_path := storage.to_local_path(path)) is None:
        yield
        return
    directory, name = os.path.split(os.path.realpath(local_path))
    with contextlib.ExitStack() as stack:
        try:
            _acquire_lock(os.path.join(directory, f".{name}.lock"), stack)
        except (BlockingIOError, FileExistsError):
            raise InputError(f"{path}: another running job uses this checkpoint; name another one") from None
        yield


def _acquire_lock(path: str, stack: contextlib.ExitStack) -> None:
    if sys.platform == "win32":
        stack.callback(os.close, os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY))
        return
    import fcntl

    while True:
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if storage.is_open_as(path, descriptor):  # otherwise its last owner has just removed this file
            stack.callback(os.remove, path)
            return
