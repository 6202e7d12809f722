"""The folder in which a job keeps its parts. If it outlives the job, it is the job's checkpoint."""

import contextlib
import dataclasses
import functools
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from gpu_graphmine.engine import Array
from gpu_graphmine.errors import InputError
from gpu_graphmine.io import storage
from gpu_graphmine.io.checkpoint_lock import lock_checkpoint
from gpu_graphmine.io.saved import MAGIC, Saved, read_saved, write_saved

_KIND, _VERSION = "part-of-a-job", 1
CHECKPOINT_DIRECTORY = "graphmine-checkpoint"
_IDENTITY = "identity"
_HEADER_PREFIX_BYTES = 64  # a saved object names its kind first


@dataclasses.dataclass(frozen=True)
class WorkFolder:
    path: str
    run: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)
    """Keeps a worker from taking what it cached in an earlier run for a file of this one."""

    def put(self, name: str, facts: Mapping[str, Any], **arrays: Array) -> None:
        write_saved(storage.joined(self.path, name), _KIND, _VERSION, facts, arrays)

    def get(self, name: str) -> Saved:
        saved = read_saved(storage.joined(self.path, name))
        saved.require(_KIND, _VERSION)
        return saved

    def shared(self, name: str) -> Mapping[str, Array]:
        """The arrays of a file that many tasks need, read once by each process. Nobody writes to them."""
        return _shared(self, name)

    def has(self, name: str) -> bool:
        return storage.is_file(storage.joined(self.path, name))

    def drop(self, *names: str) -> None:
        _shared.cache_clear()
        for name in names:
            storage.remove(storage.joined(self.path, name))


@functools.lru_cache(maxsize=1)
def _shared(work: WorkFolder, name: str) -> Mapping[str, Array]:
    return work.get(name).arrays


@contextlib.contextmanager
def temporary_work(parent: storage.PathLike | None) -> Iterator[WorkFolder]:
    if parent is None:
        work = WorkFolder(tempfile.mkdtemp(prefix="graphmine-"))
    else:
        work = WorkFolder(storage.joined(storage.absolute(parent), f"graphmine-{uuid.uuid4().hex}"))
        storage.make_folder(work.path)
    try:
        work.put(_IDENTITY, {})
        yield work
    finally:
        work.drop()
        storage.remove(work.path)


@contextlib.contextmanager
def checkpointed_work(parent: storage.PathLike, identity: Mapping[str, Any]) -> Iterator[WorkFolder]:
    """Goes on with what a job of the same identity left, and is removed only once the job is done."""
    work = WorkFolder(storage.joined(storage.absolute(parent), CHECKPOINT_DIRECTORY))
    if (local_parent := storage.to_local_path(parent)) is not None:
        os.makedirs(local_parent, exist_ok=True)
    with lock_checkpoint(work.path):
        if work.has(_IDENTITY):
            _check_identity(parent, work.get(_IDENTITY).facts, identity)
        else:
            _remove_own_files(work)  # what a kill left of a finished job
            storage.make_folder(work.path)
            work.put(_IDENTITY, identity)
        try:
            yield work
        except InputError:
            if not work.has("scanned"):  # the input must be fixed, and would then be rejected as another
                _remove_own_files(work)
            raise
        work.drop(_IDENTITY)
        _remove_own_files(work)


def _check_identity(parent: storage.PathLike, saved: Mapping[str, Any], identity: Mapping[str, Any]) -> None:
    if differing := next((name for name in identity if saved.get(name) != identity[name]), None):
        difference = "other input" if differing == "input" else f"{differing}={saved.get(differing)}"
        raise InputError(
            f"{os.fspath(parent)}: holds the checkpoint of a job with {difference}; "
            f"run that job again, name another folder, or delete {CHECKPOINT_DIRECTORY} in this one"
        )


def _remove_own_files(work: WorkFolder) -> None:
    """Remove the directory, unless someone has put other files in it."""
    has_other_files = False
    for name in storage.files_below(work.path):
        with storage.open_input(
            storage.joined(work.path, quote(name) if storage.is_url(work.path) else name)
        ) as file:
            start = file.read(_HEADER_PREFIX_BYTES)
        if name.endswith(".partial") or (start.startswith(MAGIC) and _KIND.encode() in start):
            work.drop(name)
        else:
            has_other_files = True
    if not has_other_files:
        storage.remove(work.path)


def is_visible(work: WorkFolder) -> bool:
    return work.has(_IDENTITY)
