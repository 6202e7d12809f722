"""Reads a file or standard input as blocks of whole lines, one step ahead of the parser."""

import lzma
import os
import queue
import re
import sys
import threading
from collections.abc import Callable, Generator
from typing import Any, BinaryIO

import pyarrow as pa

from gpu_graphmine.errors import InputError
from gpu_graphmine.io.files import codec_of, ending_of
from gpu_graphmine.io.storage import is_url, open_input, size_of
from gpu_graphmine.progress import report_progress

BLOCK_BYTES = 1 << 22
LONGEST_LINE = 1 << 20
STANDARD_INPUT = "-"


def line_blocks(path: str, name: str) -> Generator[bytes, None, None]:
    """Blocks that end with a line end. From a pipe, a block is whatever lines have arrived."""
    rest = b""
    for piece in _pieces(path, name):
        # A last "\r" may be the first half of a line end.
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
        begun, rest = rest, piece[end:] if end else rest + piece
        if len(rest) > LONGEST_LINE:
            raise InputError(f"{name}: a line is longer than {LONGEST_LINE:,} bytes; is this an edge list?")
        if end:
            yield b"".join([begun, memoryview(piece)[:end]])
    if rest:
        yield rest + b"\n"


def _pieces(path: str, name: str) -> Generator[bytes, None, None]:
    if path == STANDARD_INPUT:
        yield from _read_ahead(lambda: os.read(sys.stdin.fileno(), BLOCK_BYTES), name, depth=64)
        return
    with open_input(path) as file:
        size, stream = size_of(path), _open_decompressor(file, path, name)
        for piece in _read_ahead(lambda: stream.read(BLOCK_BYTES), name, depth=1):
            if size:
                report_progress(f"Reading {name}", file.tell(), size)
            yield piece


def _open_decompressor(file: BinaryIO, path: str, name: str) -> Any:
    if ending_of(path) == ".xz":
        return lzma.LZMAFile(file)
    if ending_of(path) == ".zip":
        import zipfile

        try:
            archive = zipfile.ZipFile(file)
            # macOS adds a member with metadata for each file.
            members = [member for member in archive.namelist() if not re.search(r"/$|^__MACOSX/", member)]
            if len(members) == 1:
                return archive.open(members[0])
        except (zipfile.BadZipFile, RuntimeError) as error:  # the latter for encryption or an unknown method
            raise InputError(f"{name}: cannot be read as a zip archive ({error})") from None
        raise InputError(f"{name}: the archive has {len(members)} files; unpack it and name the edge list")
    # Without the buffer, the decompressor would ask a store for 64 KiB at a time.
    codec = codec_of(path)
    return pa.input_stream(file, codec, BLOCK_BYTES if is_url(path) else 0) if codec else file


def _read_ahead(read: Callable[[], bytes], name: str, depth: int) -> Generator[bytes, None, None]:
    arrived: queue.Queue[bytes | Exception] = queue.Queue(depth)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            while not abandoned.is_set():
                arrived.put(piece := read())
                if not piece:
                    return
        except (
            Exception
        ) as error:  # each decompressor has its own types, and the consumer must not wait forever
            arrived.put(error)

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    try:
        piece: bytes | Exception = b"start"
        while piece:
            ready, size = [], 0
            while piece and (not size or (size < BLOCK_BYTES and not arrived.empty())):
                piece = arrived.get()
                if isinstance(piece, Exception):
                    raise InputError(f"{name}: cannot be read to its end ({piece})")
                ready.append(piece)
                size += len(piece)
            yield b"".join(ready)
    finally:
        abandoned.set()
        while not arrived.empty():
            arrived.get()
        # A thread inside Arrow must not outlive its file. One that waits on a silent pipe cannot be joined.
        if depth == 1:
            producer.join()
