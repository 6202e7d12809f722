"""The container for saved objects: versioned, checksummed, written atomically and free of pickle.

A file is the 8 magic bytes, a little-endian uint32 with the length of a JSON header, that header, the
arrays' bytes in the header's order, and the SHA-256 of all that.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import math
import os
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.io.atomic import atomic_file
from gpu_graphmine.io.storage import PathLike, open_input
from gpu_graphmine.redaction import redact_urls

MAGIC = b"\x89GMINE\r\n"
_PREFIX = struct.Struct("<8sI")
_DIGEST_BYTES = 32
_BYTES_PER_READ = 1 << 23


@dataclasses.dataclass(frozen=True)
class Saved:
    path: str
    kind: str
    version: int
    """Of this kind's format."""
    facts: dict[str, Any]
    arrays: Mapping[str, Array]

    def require(self, kind: str, newest_version: int) -> None:
        if self.kind != kind:
            raise InputError(f"{self.path}: holds a saved {self.kind}, not a {kind}")
        if self.version > newest_version:
            raise InputError(
                f"{self.path}: has version {self.version} of the {kind} format, and this release reads up to "
                f"{newest_version}; upgrade gpu_graphmine"
            )


class LateBytes(NamedTuple):
    """A uint8 array that is fetched only as it is written, so that a file may be larger than memory."""

    size: int
    fetch: Callable[[], Array]


def write_saved(
    path: PathLike, kind: str, version: int, facts: Mapping[str, Any], arrays: Mapping[str, Array | LateBytes]
) -> int:
    """Save JSON-compatible facts and numeric arrays. Returns the file's size."""
    stored = {name: a if isinstance(a, LateBytes) else _little_endian(a) for name, a in arrays.items()}
    listing = [
        [name, "|u1", [a.size]] if isinstance(a, LateBytes) else [name, a.dtype.str, a.shape]
        for name, a in stored.items()
    ]
    header = json.dumps(
        {"kind": kind, "version": version, "facts": facts, "arrays": listing}, separators=(",", ":")
    )
    contents = (
        a.fetch() if isinstance(a, LateBytes) else a.reshape(-1).view(np.uint8) for a in stored.values()
    )
    digest, size = hashlib.sha256(), _DIGEST_BYTES
    with atomic_file(path) as file:
        for part in itertools.chain([_PREFIX.pack(MAGIC, len(header)), header.encode()], contents):
            digest.update(part)
            size += file.write(part)
        file.write(digest.digest())
    return size


def _little_endian(array: Array) -> Array:
    array = to_host(array)
    if array.dtype.kind not in "biuf":
        raise TypeError("only numeric arrays can be saved")
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C")


def read_saved(path: PathLike) -> Saved:
    with open_saved(path) as saved:
        return dataclasses.replace(saved, arrays=dict(saved.arrays))


@contextlib.contextmanager
def open_saved(path: PathLike) -> Iterator[Saved]:
    """Checks the whole file, but reads each array only when it is asked for."""
    name = redact_urls(os.fspath(path))
    with open_input(path) as file:
        prefix = file.read(_PREFIX.size)
        if not prefix.startswith(MAGIC):
            raise InputError(f"{name}: not a file that gpu_graphmine saved")
        digest, body_end = hashlib.sha256(), file.seek(0, os.SEEK_END) - _DIGEST_BYTES
        file.seek(0)
        for at in range(0, body_end, _BYTES_PER_READ):
            digest.update(file.read(min(_BYTES_PER_READ, body_end - at)))
        if digest.digest() != file.read(_DIGEST_BYTES):
            raise InputError(f"{name}: the checksum does not match; the file is damaged or cut short")
        file.seek(_PREFIX.size)
        header = json.loads(file.read(_PREFIX.unpack(prefix)[1]))
        arrays = _StoredArrays(file, header["arrays"], body_end)
        yield Saved(name, header["kind"], header["version"], header["facts"], arrays)


class _StoredArrays(Mapping[str, Array]):
    def __init__(self, file: Any, listing: list[Any], end: int) -> None:
        self._file, self._places, at = file, {}, file.tell()
        for name, dtype, shape in listing:
            self._places[name] = at, np.dtype(dtype), shape
            at += math.prod(shape) * np.dtype(dtype).itemsize
        if at != end or any(dtype.kind not in "biuf" for _, dtype, _ in self._places.values()):
            raise InputError("a saved file's header does not describe its contents")

    def __getitem__(self, name: str) -> Array:
        at, dtype, shape = self._places[name]
        array = np.empty(shape, dtype)
        self._file.seek(at)
        if array.size:
            self._file.readinto(array.reshape(-1).view(np.uint8))
        return array.astype(dtype.newbyteorder("="), copy=False)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
