"""Files by path, or by the URL of a store that PyArrow knows: s3://, gs://, abfs://, hdfs:// and file://."""

import functools
import os
import re
from typing import Any, BinaryIO

from gpu_graphmine.errors import InputError
from gpu_graphmine.redaction import URL_OPTIONS, URL_SCHEME

PathLike = str | os.PathLike[str]


def is_url(path: PathLike) -> bool:
    return bool(re.match(URL_SCHEME, os.fspath(path)))


def split_options(path: PathLike) -> tuple[str, str]:
    """A path or URL without its `?name=value` options, and those."""
    text = os.fspath(path)
    options = re.search(f"{URL_OPTIONS}.*", text) if is_url(text) else None
    return (text[: options.start()], options[0]) if options else (text, "")


def joined(folder: PathLike, name: str) -> str:
    base, options = split_options(folder)
    return f"{base.rstrip('/')}/{name}{options}" if is_url(base) else os.path.join(base, name)


def absolute(path: PathLike) -> str:
    """A name that means the same in a process with another working folder."""
    return os.fspath(path) if is_url(path) else os.path.abspath(path)


def locate(path: PathLike) -> tuple[Any, str]:
    """A PyArrow file system, and the file's name in it."""
    from urllib.parse import unquote

    from pyarrow import fs

    if not is_url(path):
        return fs.LocalFileSystem(), os.path.abspath(path)
    base, options = split_options(path)
    scheme, _, rest = base.partition("://")
    host, _, name = rest.partition("/")
    try:
        system, root = _store(f"{scheme}://{host}/{options}", os.getpid())
    except ValueError as error:
        raise InputError(f"{base}: cannot be opened ({error})") from None
    return system, f"{root.rstrip('/')}/{unquote(name)}".rstrip("/")


@functools.cache
def _store(root_url: str, process: int) -> tuple[Any, str]:
    """Connecting takes a request or two, and a connection does not survive a fork."""
    from pyarrow import fs

    return fs.FileSystem.from_uri(root_url)


def _info(url: PathLike) -> Any:
    system, name = locate(url)
    return system.get_file_info(name)


def is_file(path: PathLike) -> bool:
    """False for a folder or a pipe."""
    return bool(_info(path).is_file) if is_url(path) else os.path.isfile(path)


def is_folder(path: PathLike) -> bool:
    return _info(path).type.name == "Directory" if is_url(path) else os.path.isdir(path)


def size_of(path: PathLike) -> int:
    return int(_info(path).size or 0) if is_url(path) else os.path.getsize(path)


def is_same_file(one: PathLike, other: PathLike) -> bool:
    """Whether writing one would replace the other, be it there yet or not."""
    (system, name), (other_system, other_name) = (
        locate(path) if is_url(path) else (None, os.fspath(path)) for path in (one, other)
    )
    if any(store is not None and store.type_name != "local" for store in (system, other_system)):
        return name == other_name and type(system) is type(other_system)
    if os.path.exists(name) and os.path.exists(other_name):
        return os.path.isfile(name) and os.path.samefile(name, other_name)
    return os.path.realpath(name) == os.path.realpath(other_name)


def to_local_path(path: PathLike) -> str | None:
    """None for a file in a remote store."""
    if not is_url(path):
        return os.fspath(path)
    return locate(path)[1] if os.fspath(path).startswith("file://") else None


def is_open_as(path: PathLike, descriptor: int) -> bool:
    """Whether a path is the regular file behind a file descriptor of this process."""
    try:
        local_path = to_local_path(path) or ""
        return os.path.isfile(local_path) and os.path.samestat(os.stat(local_path), os.fstat(descriptor))
    except OSError:
        return False


def is_pipe(path: PathLike) -> bool:
    """Whether the input can be read only once."""
    return not is_url(path) and os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def open_input(path: PathLike) -> BinaryIO:
    if not is_url(path):
        return open(path, "rb")
    system, name = locate(path)
    return system.open_input_file(name)


def files_below(url: str) -> list[str]:
    """The names of the files at any depth in a store's folder, from that folder on."""
    from pyarrow import fs

    system, name = locate(url)
    found = system.get_file_info(fs.FileSelector(name, allow_not_found=True, recursive=True))
    return [info.path[len(name) + 1 :] for info in found if info.is_file]


def make_folder(path: PathLike) -> None:
    """A local directory is private to its owner, since it will contain a copy of the input."""
    if (local_path := to_local_path(path)) is not None:
        os.makedirs(local_path, 0o700, exist_ok=True)
        return
    system, name = locate(path)
    system.create_dir(name)


def remove(path: PathLike) -> None:
    """Delete a file, or a folder with all that it holds, if it is there."""
    system, name = locate(path)
    kind = system.get_file_info(name).type.name
    if kind != "NotFound":
        (system.delete_dir if kind == "Directory" else system.delete_file)(name)
