"""Rejects, before any work, an output that would destroy data or be read back as input."""

import contextlib
import os

from gpu_graphmine.errors import InputError
from gpu_graphmine.io import storage
from gpu_graphmine.io.blocks import STANDARD_INPUT
from gpu_graphmine.io.parts import list_parts, would_be_listed


def check_not_input(output: storage.PathLike, input_path: storage.PathLike) -> None:
    """`input_path` is a file, a directory, a glob, or "-" for standard input. `output` may be a directory."""
    output, input_path = os.fspath(output), os.fspath(input_path)
    if input_path == STANDARD_INPUT:
        is_replaced, is_listed = storage.is_open_as(output, 0), False
    else:
        is_replaced = is_listed = False
        with contextlib.suppress(InputError):  # a bad URL or an empty directory is reported when it is read
            is_listed = would_be_listed(output, input_path)
            is_replaced = any(
                storage.is_same_file(output, file) for file in list_parts(input_path) or [input_path]
            )
    if is_replaced:
        raise InputError(f"{output}: this is an input or another output of the job; write to another file")
    if is_listed:
        raise InputError(f"{output}: this would be read as a part of {input_path}; write outside it")
