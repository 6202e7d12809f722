"""Exact triangle counts of a graph that is larger than memory.

Nodes get one of C colours, and each edge lies, pointing to its end of higher degree, in one of C x C blocks.
A triangle whose corners have the colours a, b and c, from the lowest on, needs the blocks ab, ac and bc alone.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine, run_job
from gpu_graphmine.graph import NodeValues
from gpu_graphmine.parts.edges import EdgeSource, graph_labels
from gpu_graphmine.parts.job import PartsJob
from gpu_graphmine.parts.scanning import Scanned, chunk_rows, drop_chunks, listings, scan
from gpu_graphmine.parts.work import WorkFolder
from gpu_graphmine.primitives.arrays import distinct
from gpu_graphmine.triangle.exact import close_wedges, list_row_scans
from gpu_graphmine.triangle.orientation import OrientedRows

_BYTES_PER_EDGE = 40
_TASKS_PER_WORKER = 4
_LEAST_COLOURS_ON_A_CLUSTER = 3


class CountedTriangles(NamedTuple):
    total: int
    per_node: NodeValues
    edges: int


class _Colouring(NamedTuple):
    """Each stripe of C consecutive nodes has all colours, from a pseudo-random one on."""

    colours: int
    stripes: int

    def of(self, nodes: Array) -> tuple[Array, Array]:
        """The colour and the stripe of int64 nodes."""
        stripes = nodes // self.colours
        return (nodes + (stripes * 0x9E3779B1 >> 20)) % self.colours, stripes


def triangles_in_parts(job: PartsJob, source: EdgeSource) -> CountedTriangles:
    scanned = scan(job, source)
    if not job.work.has("blocks"):
        job.work.put("blocks", _store_blocks(job, scanned))
    drop_chunks(job.work, scanned)
    facts = job.work.get("blocks").facts
    colouring = _Colouring(*facts["colouring"])
    counts, device = _count(job, colouring, facts["edges"])
    per_node = NodeValues(
        graph_labels(job.work, scanned), counts[colouring.of(np.arange(scanned.nodes))], device
    )
    return CountedTriangles(int(counts.sum()) // 3, per_node, facts["edges"])


def _store_blocks(job: PartsJob, scanned: Scanned) -> dict[str, object]:
    blocks = scanned.rows / job.budget.items_at_once(scanned.nodes, scanned.are_text, _BYTES_PER_EDGE)
    if job.runner.workers:
        blocks = max(blocks, _TASKS_PER_WORKER * job.runner.workers, _LEAST_COLOURS_ON_A_CLUSTER**2)
    colours = max(math.ceil(math.sqrt(blocks)), 1)
    colouring = _Colouring(colours, max(-(-scanned.nodes // colours), 1))
    scatter = functools.partial(_scatter_edges, job.work, colouring)
    gather = functools.partial(_gather_block, job.work, job.device, colouring)
    edges = sum(job.runner.shuffle("Sorting the edges", scatter, scanned.chunks, gather, colours**2))
    return {"colouring": colouring, "edges": edges}


def _scatter_edges(work: WorkFolder, colouring: _Colouring, chunk: str) -> Iterator[tuple[int, Array]]:
    engine, (colours, stripes), degrees = cpu_engine(), colouring, listings(work)
    src, dst = chunk_rows(engine, work, chunk)[0]
    rise = degrees[dst] - degrees[src]
    is_upward, is_edge = (rise > 0) | ((rise == 0) & (src < dst)), src != dst
    src, dst = np.where(is_upward, src, dst)[is_edge], np.where(is_upward, dst, src)[is_edge]
    (src_colours, src), (dst_colours, dst) = colouring.of(src), colouring.of(dst)
    keys = distinct(engine, ((src_colours * colours + dst_colours) * stripes + src) * stripes + dst)
    pieces = np.split(keys, np.searchsorted(keys, np.arange(1, colours**2) * stripes**2))
    return ((block, piece) for block, piece in enumerate(pieces) if len(piece))


def _gather_block(
    work: WorkFolder, device: str, colouring: _Colouring, block: int, pieces: list[bytes]
) -> int:
    keys, stripes = np.frombuffer(bytearray().join(pieces), np.int64), colouring.stripes
    pieces.clear()
    keys = run_job(lambda engine: engine.to_host(distinct(engine, engine.asarray(keys))), device, len(keys))
    indptr = np.searchsorted(keys, (block * stripes + np.arange(stripes + 1)) * stripes)
    keys %= stripes
    work.put(f"block-{block}", {}, indptr=indptr, indices=keys.astype(np.int32))
    return len(keys)


def _count(job: PartsJob, colouring: _Colouring, edges: int) -> tuple[Array, str]:
    """The counts by colour and stripe. The checkpoint moves on after each wave of tasks."""
    counts, done, device = np.zeros(tuple(colouring), np.int64), 0, "cpu"
    if job.work.has("counts"):
        saved = job.work.get("counts")
        counts, done, device = saved.arrays["counts"], saved.facts["tasks"], saved.facts["device"]
    pairs = list(itertools.product(range(colouring.colours), repeat=2))
    task = functools.partial(_count_above, job.work, job.device, colouring, edges)
    while wave := pairs[done : done + max(colouring.colours, 4 * _TASKS_PER_WORKER * job.runner.workers)]:
        done += len(wave)
        for found, used in job.runner.map(f"Counting, up to part {done} of {len(pairs)}", task, wave):
            counts, device = np.add(counts, found, out=counts), max(device, used)
        if done < len(pairs):
            job.work.put("counts", {"tasks": done, "device": device}, counts=counts)
    return counts, device


def _count_above(
    work: WorkFolder, device: str, colouring: _Colouring, edges: int, pair: tuple[int, int]
) -> tuple[Array, str]:
    """The triangles whose lowest and middle corners have the two colours."""
    (lowest, middle), (colours, stripes) = pair, colouring

    def count(engine: Engine) -> tuple[Array, str]:
        def block(tails: int, heads: int) -> OrientedRows:
            arrays = work.get(f"block-{tails * colours + heads}").arrays
            return OrientedRows(*(engine.asarray(arrays[name]) for name in OrientedRows._fields))

        counts, to_middle = (
            np.zeros(tuple(colouring), np.int64),
            list_row_scans(engine, block(lowest, middle)),
        )
        at_lowest, at_middle = engine.tallies(stripes, np.int64), engine.tallies(stripes, np.int64)
        for highest in range(colours):
            at_highest = engine.tallies(stripes, np.int64)
            sides = to_middle, block(lowest, highest), block(middle, highest)
            close_wedges(engine, *sides, at_lowest, at_middle, at_highest)
            counts[highest] += engine.to_host(at_highest.sum(axis=0))
            del sides
        counts[lowest] += engine.to_host(at_lowest.sum(axis=0))
        counts[middle] += engine.to_host(at_middle.sum(axis=0))
        return counts, engine.name

    return run_job(count, device, edges)
