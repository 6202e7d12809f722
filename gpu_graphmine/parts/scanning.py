"""Reads the input once, into chunks of node numbers. Only the labels are ever gathered in one place.

Each chunk numbers its own labels. Their union then gives each chunk a table from its numbers to the graph's.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpu_graphmine.engine import Array, Engine, cpu_engine
from gpu_graphmine.graph import Labels
from gpu_graphmine.graph.columns import LabelColumn, is_text, label_column
from gpu_graphmine.graph.host_text import Strings
from gpu_graphmine.graph.numbering import check_node_count, number_labels
from gpu_graphmine.io.table import same_kind
from gpu_graphmine.parts.job import PartsJob
from gpu_graphmine.parts.sizing import Budget
from gpu_graphmine.parts.source import Reader, Source, evened
from gpu_graphmine.parts.work import WorkFolder
from gpu_graphmine.primitives.arrays import distinct

_SHARES_PER_WORKER = 4


class Scanned(NamedTuple):
    sizes: list[int]
    """The labels in each space. Their numbers run on from one space to the next."""
    are_text: bool
    rows: int
    chunks: list[str]
    facts: dict[str, Any]

    @property
    def nodes(self) -> int:
        return sum(self.sizes)


def scan(job: PartsJob, source: Source) -> Scanned:
    if not job.work.has("scanned"):
        job.work.put("scanned", _scan(job, source)._asdict())
    return Scanned(**job.work.get("scanned").facts)


def labels_of(work: WorkFolder) -> list[Labels]:
    saved = work.get("labels")
    columns = (_column(saved.arrays, space) for space in range(saved.facts["spaces"]))
    return [Labels(column.to_numpy() if is_text(column) else column) for column in columns]


def listings(work: WorkFolder) -> Array:
    """How often the rows name each node, which bounds its degree."""
    return work.shared("listings")["counts"]


def chunk_rows(engine: Engine, work: WorkFolder, chunk: str) -> tuple[Array, Array | None]:
    """An int64 row of numbers for each of a chunk's columns, and its values on the host."""
    numbers, arrays = (
        engine.asarray(work.get(f"{chunk}.numbers").arrays["numbers"], np.int64),
        work.get(chunk).arrays,
    )
    return numbers[engine.asarray(arrays["columns"])], arrays.get("values")


def drop_chunks(work: WorkFolder, scanned: Scanned) -> None:
    work.drop(*(chunk + ending for chunk in scanned.chunks for ending in ("", ".labels", ".numbers")))


def _scan(job: PartsJob, source: Source) -> Scanned:
    shares = min(len(source.files()), _SHARES_PER_WORKER * job.runner.workers or 1)
    task = functools.partial(_scan_share, job.work, job.budget, source, shares)
    found = sorted(job.runner.map("Reading", task, range(shares)))
    reader, chunks = found[0][1], [chunk for _, _, own in found for chunk in own]
    spaces = [_union(job, chunks, space, reader.listed) for space in range(len(reader.spaces))]
    sizes, are_text = list(map(len, spaces)), any(map(is_text, spaces))
    check_node_count(sum(sizes))
    job.budget.items_at_once(sum(sizes), are_text)
    counts = _number_chunks(job, chunks, spaces)
    job.work.put("listings", {}, counts=counts)
    job.work.put("labels", {"spaces": len(spaces)}, **_stored(spaces))
    return Scanned(sizes, are_text, int(counts.sum()) // sum(map(len, reader.spaces)), chunks, reader.facts)


def _scan_share(
    work: WorkFolder, budget: Budget, source: Source, shares: int, share: int
) -> tuple[int, Reader, list[str]]:
    reader, chunks = source.open(share, shares), list[str]()
    for run in evened(reader.runs, budget):
        table, spaces = np.empty((len(run.columns), len(run.columns[0])), np.int32), list[LabelColumn]()
        for columns in reader.spaces:
            labels, numbers = number_labels(cpu_engine(), same_kind(*(run.columns[at] for at in columns)))
            table[columns] = np.add(numbers, sum(map(len, spaces)))
            spaces.append(label_column(labels.array, "labels"))
        counts = np.bincount(table.ravel(), minlength=sum(map(len, spaces))).astype(np.int32)
        chunks.append(f"chunk-{share}-{len(chunks)}")
        work.put(chunks[-1], {}, columns=table, **({} if run.values is None else {"values": run.values}))
        work.put(f"{chunks[-1]}.labels", {}, counts=counts, **_stored(spaces))
    return share, reader._replace(runs=()), chunks


def _stored(spaces: list[LabelColumn]) -> dict[str, Array]:
    arrays = {}
    for space, labels in enumerate(spaces):
        if is_text(labels):
            arrays[f"text{space}"], arrays[f"offsets{space}"] = Strings.of(labels.combine_chunks())
        else:
            arrays[f"integers{space}"] = labels
    return arrays


def _column(arrays: Mapping[str, Array], space: int) -> LabelColumn:
    if f"integers{space}" in arrays:
        return arrays[f"integers{space}"]
    offsets, text = arrays[f"offsets{space}"], arrays[f"text{space}"]
    return pa.chunked_array(
        [pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, text)))]
    )


def _groups(work: WorkFolder, chunks: list[str], size: list[int]) -> Iterator[dict[str, Mapping[str, Array]]]:
    """Chunks with half of `size[0]` labels among them, so that a pass over all known labels is paid for."""
    group: dict[str, Mapping[str, Array]] = {}
    for chunk in chunks:
        group[chunk] = work.get(f"{chunk}.labels").arrays
        if 2 * sum(len(arrays["counts"]) for arrays in group.values()) >= size[0] or chunk == chunks[-1]:
            yield group
            group = {}


def _union(job: PartsJob, chunks: list[str], space: int, listed_nodes: int) -> LabelColumn:
    """Integers in rising order, or text in the order of the chunks."""
    job.budget.items_at_once(listed_nodes, False)
    known, size = np.arange(1, listed_nodes + 1), [listed_nodes]
    for group in _groups(job.work, chunks, size):
        columns = same_kind(known, *(_column(arrays, space) for arrays in group.values()))
        if is_text(columns[0]):
            known = label_column(number_labels(cpu_engine(), columns)[0].array, "labels")
        else:
            known = distinct(cpu_engine(), np.concatenate(columns))
        size[0] = len(known)
        job.budget.items_at_once(len(known), is_text(known))
    return known


def _number_chunks(job: PartsJob, chunks: list[str], spaces: list[LabelColumn]) -> Array:
    """Write each chunk's table of numbers. Returns the listings."""
    counts = np.zeros(sum(map(len, spaces)), np.int64)
    for group in _groups(job.work, chunks, [len(counts)]):
        tables, offset = [], 0
        for space, known in enumerate(spaces):
            columns = same_kind(known, *(_column(arrays, space) for arrays in group.values()))
            if is_text(known):
                numbers = number_labels(cpu_engine(), columns)[1][1:]
            else:
                numbers = [np.searchsorted(known, column).astype(np.int32) for column in columns[1:]]
            tables.append([own + offset for own in numbers])
            offset += len(known)
        for (chunk, arrays), *own in zip(group.items(), *tables, strict=True):
            table = np.concatenate(own)
            counts[table] += arrays["counts"]
            job.work.put(f"{chunk}.numbers", {}, numbers=table)
    return counts
