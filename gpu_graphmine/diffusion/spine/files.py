"""SPINE's own files: .sn has arcs, .probs arcs with probabilities, .out cascades, and .logL a likelihood curve."""

import dataclasses
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_graphmine.diffusion.cascades import Cascades
from gpu_graphmine.engine import Array
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Graph
from gpu_graphmine.graph.exports import arrow_array
from gpu_graphmine.io import read_graph
from gpu_graphmine.io.atomic import atomic_file
from gpu_graphmine.io.blocks import line_blocks
from gpu_graphmine.io.cells import BadCell, convert_cells
from gpu_graphmine.io.files import PathLike, codec_of, format_of
from gpu_graphmine.redaction import redact_urls

OUTSIDE = "omega"
"""The node that stands for all influence from outside the graph."""
GRAPH_FORMATS = (".sn", ".probs")


def read_spine(path: PathLike) -> Graph:
    """The directed graph of a .sn file, or of a .probs file with its probabilities as weights."""
    graph = read_graph(
        path,
        True,
        weight=2 if format_of(path) == ".probs" else None,
        source=0,
        target=1,
        header=False,
        build_device="cpu",
    )
    graph.outside_node = OUTSIDE
    return graph


def read_traces(path: PathLike) -> Cascades:
    import pyarrow.compute as pc

    name = redact_urls(os.fspath(path))
    try:
        text = b"".join(line_blocks(os.fspath(path), name)).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name}: this is not UTF-8 text; save it as UTF-8") from None
    lines = pc.utf8_trim_whitespace(pa.array(re.split(r"\r\n?|\n", text), pa.large_string()))
    numbers = np.flatnonzero(~pc.match_substring_regex(lines, r"^(#|$)").to_numpy(zero_copy_only=False)) + 1
    # The parent is a mere placeholder, and is empty where a cascade starts.
    cells = pc.extract_regex(lines.take(numbers - 1), r"^(?:[^\t]*\t)?(?P<node>[^\t]+)\t(?P<time>[^\t]+)$")
    if cells.null_count:
        line = numbers[cells.is_null().to_numpy(zero_copy_only=False).argmax()]
        raise InputError(f"{name}, line {line}: expected a parent, a node and a time, with tabs between them")
    try:
        times = convert_cells(cells.field("time"), "time")
    except BadCell as bad:
        raise InputError(f"{name}, line {numbers[bad.index]}: the time {bad.cause}") from None
    opens = pc.equal(cells.field("node"), OUTSIDE).to_numpy(zero_copy_only=False)
    if not opens[:1].any():
        raise InputError(f"{name}: does not begin with the line of {OUTSIDE}, which opens each cascade")
    cascades = Cascades.from_columns(np.cumsum(opens) - 1, cells.field("node"), times)
    if cascades.num_repeats:
        keys = np.cumsum(opens) << 32 | cells.field("node").dictionary_encode().indices.to_numpy()
        line = np.delete(numbers, np.unique(keys, return_index=True)[1])[0]
        raise InputError(f"{name}, line {line}: this node has already acted in this cascade")
    return dataclasses.replace(cascades, outside_node=OUTSIDE)


def write_traces(path: PathLike, cascades: Cascades) -> None:
    acts = np.flatnonzero(cascades.nodes != cascades.labels.find([OUTSIDE])[0])
    acts = acts[np.lexsort((cascades.times[acts], cascades.cascades[acts]))]
    if (cascades.times % 1).any() or cascades.times.min() < 0:
        raise InputError(f"{path}: SPINE's times are whole numbers from 0 on; write a table instead")
    opens = np.searchsorted(cascades.cascades[acts], np.arange(len(cascades)))
    nodes = np.insert(cascades.labels.take(cascades.nodes[acts]).astype(object), opens, OUTSIDE)
    parents = np.insert(np.full(len(acts), OUTSIDE, object), opens, "")
    write_columns(path, [parents, nodes, np.insert(cascades.times[acts].astype(np.int64), opens, 0)])


def write_columns(path: PathLike, columns: Sequence[Array]) -> None:
    """With tabs, and with no header or quotes, which SPINE would take for names."""
    import pyarrow.compute as pc

    cells: list[Any] = [arrow_array(column).cast(pa.string()) for column in columns]
    if any(pc.any(pc.match_substring_regex(column, r'[\t\r\n]|^[#"\s]|\s$')).as_py() for column in cells):
        raise InputError(
            f"{path}: SPINE's format cannot hold all of these labels; write a .csv or .parquet instead"
        )
    text = "".join(f"{line}\n" for line in pc.binary_join_element_wise(*cells, "\t").to_pylist()).encode()
    with atomic_file(path) as file:
        if codec := codec_of(path):
            packed = pa.BufferOutputStream()
            with pa.CompressedOutputStream(packed, codec) as stream:
                stream.write(text)
            text = packed.getvalue()
        file.write(text)
