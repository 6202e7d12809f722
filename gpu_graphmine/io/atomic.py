"""Files that appear whole or not at all."""

import contextlib
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from typing import Any, BinaryIO

from gpu_graphmine.io.storage import PathLike, is_open_as, is_url, locate

_SHOW_ONLY_WHOLE_UPLOADS = ("s3", "gcs")


@contextlib.contextmanager
def atomic_file(path: PathLike) -> Iterator[BinaryIO]:
    """A file to write that takes the place of `path` only if the block ends without an error."""
    if is_url(path):
        system, name = locate(path)
        with atomic_file(name) if system.type_name == "local" else _uploaded(system, name) as file:
            yield file
        return
    for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
        # Replacing the file behind /dev/stdout would lose what the shell has appended to it.
        if is_open_as(path, descriptor) and os.path.abspath(path).startswith(("/dev/", "/proc/")):
            stream.flush()
            with open(os.dup(descriptor), "wb") as file:
                yield file
            return
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device cannot be replaced
        with open(path, "wb") as file:
            yield file
        return
    final = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(final), f".{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "xb") as file:
            if os.path.exists(final):
                shutil.copymode(final, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, final)
    except OSError as error:
        if error.filename not in (partial, None):
            raise
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)


@contextlib.contextmanager
def _uploaded(system: Any, name: str) -> Iterator[BinaryIO]:
    """Arrow publishes a stream whenever it is dropped, whole or not, so the file is first finished here."""
    from pyarrow import fs

    target = name if system.type_name in _SHOW_ONLY_WHOLE_UPLOADS else f"{name}.{uuid.uuid4().hex}.partial"
    with tempfile.TemporaryDirectory(prefix="graphmine-") as folder:
        with open(os.path.join(folder, "upload"), "wb") as file:
            yield file
        fs.copy_files(file.name, target, fs.LocalFileSystem(), system)
    if target != name:
        system.move(target, name)
