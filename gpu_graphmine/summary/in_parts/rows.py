"""The graph's rows on disk, in ranges of nodes, and their shuffle into groups of whole supernodes.

A row has the columns of a `Quotient`: in a directed graph, the odd ones are the arcs that come in.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine, run_job
from gpu_graphmine.engine.intrinsics import I32, I64, LANES, WARP, kernel, lane
from gpu_graphmine.io.direction import unknown_direction
from gpu_graphmine.parts.job import PartsJob
from gpu_graphmine.parts.scanning import Scanned, chunk_rows, drop_chunks, listings
from gpu_graphmine.parts.sizing import cut
from gpu_graphmine.parts.work import WorkFolder
from gpu_graphmine.primitives.arrays import distinct, offsets_from_counts
from gpu_graphmine.summary.quotient import LOW_HALF

NODE_VOLUME = 2
"""A row takes the memory of this many entries besides its own."""
_LOOP = LOW_HALF


class StoredRows(NamedTuple):
    directed: bool
    ranges: int
    lengths: Array
    loops: Array

    @property
    def edges(self) -> int:
        return int(self.lengths.sum(dtype=np.int64)) // 2


class SomeRows(NamedTuple):
    """The rows of some nodes, which are in rising order."""

    nodes: I32
    indptr: I64
    columns: I32

    def on(self, engine: Engine) -> "SomeRows":
        return SomeRows(*map(engine.asarray, self))


def stored_rows(job: PartsJob, scanned: Scanned, name: str, limit: int) -> StoredRows:
    if not job.work.has("rows"):
        rows, is_symmetric = _store(job, scanned, scanned.facts["directed"] is not False, limit)
        if scanned.facts["directed"] is None:
            if not is_symmetric:
                job.work.drop("scanned")  # the next run will have other options
                raise unknown_direction(name)
            rows, _ = _store(job, scanned, False, limit)
        job.work.put(
            "rows", {"directed": rows.directed, "ranges": rows.ranges}, lengths=rows.lengths, loops=rows.loops
        )
    drop_chunks(job.work, scanned)
    saved = job.work.get("rows")
    return StoredRows(**saved.facts, **saved.arrays)


def rows_in_range(work: WorkFolder, number: int) -> SomeRows:
    saved = work.get(f"rows-{number}")
    return SomeRows(np.arange(*saved.facts["nodes"], dtype=np.int32), **saved.arrays)


def _store(job: PartsJob, scanned: Scanned, directed: bool, limit: int) -> tuple[StoredRows, bool]:
    bounds = cut(listings(job.work) + NODE_VOLUME, limit)
    scatter = functools.partial(_scatter_arcs, job.work, job.device, bounds, int(directed))
    gather = functools.partial(_gather_arcs, job.work, job.device, bounds)
    lengths, loops, is_symmetric = np.zeros(scanned.nodes, np.int32), [np.empty(0, np.int32)], True
    results = job.runner.shuffle("Sorting the edges", scatter, scanned.chunks, gather, len(bounds) - 1)
    for number, own_lengths, own_loops, all_paired in results:
        lengths[bounds[number] : bounds[number + 1]] = own_lengths
        loops.append(own_loops)
        is_symmetric &= all_paired
    return StoredRows(directed, len(bounds) - 1, lengths, np.sort(np.concatenate(loops))), is_symmetric


def _scatter_arcs(
    work: WorkFolder, device: str, bounds: Array, shift: int, chunk: str
) -> Iterator[tuple[int, Array]]:
    def sorted_keys(engine: Engine) -> Array:
        src, dst = chunk_rows(engine, work, chunk)[0]
        loops = (src == dst) * _LOOP
        halves = [src << 32 | dst << shift | loops, dst << 32 | src << shift | shift | loops]
        return engine.to_host(distinct(engine, engine.xp.concatenate(halves)))

    keys = run_job(sorted_keys, device, 0)
    pieces = np.split(keys, np.searchsorted(keys, bounds[1:-1] << 32))
    return ((number, piece) for number, piece in enumerate(pieces) if len(piece))


def _gather_arcs(
    work: WorkFolder, device: str, bounds: Array, number: int, pieces: list[bytes]
) -> tuple[int, Array, Array, bool]:
    keys = np.frombuffer(bytearray().join(pieces), np.int64)
    pieces.clear()
    keys = run_job(lambda engine: engine.to_host(distinct(engine, engine.asarray(keys))), device, len(keys))
    is_loop = keys.astype(np.uint32) == _LOOP
    loops, keys = (keys[is_loop] >> 32).astype(np.int32), keys[~is_loop]
    nodes = bounds[number : number + 2].tolist()
    indptr = np.searchsorted(keys, np.arange(nodes[0], nodes[1] + 1) << 32)
    work.put(f"rows-{number}", {"nodes": nodes}, indptr=indptr, columns=keys.astype(np.int32))
    return number, np.diff(indptr).astype(np.int32), loops, np.array_equal(keys[::2] ^ 1, keys[1::2])


def scatter_rows(work: WorkFolder, plan: str, number: int) -> Iterator[tuple[int, Array]]:
    """Send each row of a range to the group that the array "groups" in the file `plan` names."""
    engine, rows = cpu_engine(), rows_in_range(work, number)
    groups = work.shared(plan)["groups"][rows.nodes]
    order = engine.order(groups)
    nodes, groups, lengths = rows.nodes[order], groups[order], np.diff(rows.indptr)[order].astype(np.int32)
    indptr, columns = offsets_from_counts(engine, lengths), np.empty_like(rows.columns)
    engine.launch(_reorder_rows, len(order), rows, order, indptr, columns, work=len(columns))
    for first, last in itertools.pairwise([*np.flatnonzero(np.diff(groups, prepend=-1)), len(groups)]):
        sections = [
            [last - first],
            nodes[first:last],
            lengths[first:last],
            columns[indptr[first] : indptr[last]],
        ]
        yield int(groups[first]), np.concatenate(sections, dtype=np.int32)


def gathered_rows(pieces: list[bytes]) -> SomeRows:
    """Empties `pieces`, to free them."""
    arrays = (np.frombuffer(piece, np.int32) for piece in pieces)
    sections = zip(*(_sections(array, int(array[0])) for array in arrays), strict=True)
    nodes, lengths, columns = map(np.concatenate, sections)
    pieces.clear()
    return SomeRows(nodes, offsets_from_counts(cpu_engine(), lengths), columns)


def _sections(piece: Array, rows: int) -> tuple[Array, Array, Array]:
    return piece[1 : 1 + rows], piece[1 + rows : 1 + 2 * rows], piece[1 + 2 * rows :]


@kernel(lanes=WARP)
def _reorder_rows(place: int, rows: SomeRows, order: I64, indptr: I64, columns: I32) -> None:
    first = rows.indptr[order[place]]
    for entry in range(lane(), indptr[place + 1] - indptr[place], LANES):
        columns[indptr[place] + entry] = rows.columns[first + entry]
