"""Hive partitioning: columns whose values are in directory names such as `day=3`."""

import re
from typing import Any
from urllib.parse import unquote

import numpy as np

from gpu_graphmine.io.storage import split_options
from gpu_graphmine.io.table import Kind, is_canonical_integer

_NULL = "__HIVE_DEFAULT_PARTITION__"


def parse_partition(part_path: str, table_path: str) -> dict[str, str]:
    """The keys and values in the directories of `part_path` below the directory or glob `table_path`."""
    root = re.split(r"[*?[]", split_options(table_path)[0])[0]
    root = root.rpartition("/")[0] if re.search(r"[*?[]", split_options(table_path)[0]) else root
    directories = re.split(r"[/\\]", split_options(part_path)[0][len(root) :])[:-1]
    pairs = (directory.split("=", 1) for directory in directories if "=" in directory)
    return {unquote(key): "" if value == _NULL else unquote(value) for key, value in pairs}


def repeat_value(value: str, row_count: int, kind: Kind) -> Any:
    """A partition's column for one batch. Raises BadCell."""
    import pyarrow as pa

    from gpu_graphmine.io.cells import convert_cells

    is_integer = is_canonical_integer(value)
    cell = np.array([int(value)]) if is_integer else pa.array([value or None], pa.large_string())
    return convert_cells(cell, kind).take(np.zeros(row_count, np.int64))
