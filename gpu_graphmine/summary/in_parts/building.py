"""From an edge file to a summary file, holding only per-node arrays and one group of rows."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine, run_job
from gpu_graphmine.errors import InputError
from gpu_graphmine.io.saved import LateBytes, write_saved
from gpu_graphmine.io.saved_labels import pack_labels
from gpu_graphmine.io.storage import PathLike
from gpu_graphmine.parts.edges import EdgeSource, graph_labels
from gpu_graphmine.parts.job import PartsJob
from gpu_graphmine.parts.scanning import scan
from gpu_graphmine.parts.sizing import cut
from gpu_graphmine.parts.work import WorkFolder
from gpu_graphmine.redaction import redact_urls
from gpu_graphmine.summary.building import MOST_NODES
from gpu_graphmine.summary.encoding import Rows, members_of
from gpu_graphmine.summary.in_parts import block_file
from gpu_graphmine.summary.in_parts.blocks import Block, encode_block
from gpu_graphmine.summary.in_parts.rounds import PASSES, find_leaders, rounds_for, volumes_of
from gpu_graphmine.summary.in_parts.rows import StoredRows, gathered_rows, scatter_rows, stored_rows
from gpu_graphmine.summary.summary import KIND

# Larger groups would make the summary a percent or two smaller, but leave the file cache nothing.
_SHARE_OF_EDGES, _ALWAYS_WORTH_HOLDING = 0.04, 2_000_000
_GROUPS_PER_WORKER, _LEAST_GROUP = 8, 1000


class WrittenSummary(NamedTuple):
    """The counts are those of `Summary` and of its `save`."""

    nodes: int
    edges: int
    loops: int
    supernodes: int
    superedges: int
    additions: int
    removals: int
    relative_size: float
    directed: bool
    total_bytes: int
    label_bytes: int
    bits_per_edge: float
    part_edges: int
    """The most edges that one process held, unless a single node has more."""
    device: str
    not_kept: tuple[str, ...]


def summarize_in_parts(
    job: PartsJob, source: EdgeSource, output: PathLike, thresholds: Sequence[float], seed: int
) -> WrittenSummary:
    scanned = scan(job, source)
    if scanned.nodes > MOST_NODES:
        raise InputError(f"a summary takes at most {MOST_NODES:,} nodes")
    affordable = job.budget.items_at_once(scanned.nodes, scanned.are_text)
    rows = stored_rows(
        job, scanned, redact_urls(source.path), _group_limit(job, affordable, scanned.rows // 2)
    )
    if not job.work.has("limit"):  # a resumed job may have other workers, and must cut the same groups
        job.work.put("limit", {"entries": _group_limit(job, affordable, rows.edges)})
    limit = job.work.get("limit").facts["entries"]
    leaders = find_leaders(job, rows, rounds_for(thresholds), limit, seed)

    supernodes = (np.cumsum(leaders == np.arange(len(leaders), dtype=np.int32), dtype=np.int32) - 1)[leaders]
    del leaders
    members = members_of(cpu_engine(), supernodes, int(supernodes.max(initial=-1)) + 1)
    count, (nodes_index, nodes) = len(members.indptr) - 1, block_file.pack_nodes(members, rows.loops)
    groups = _write_plan(job.work, rows, supernodes, members, limit)
    del supernodes, members
    scatter = functools.partial(scatter_rows, job.work, "encoding")
    gather = functools.partial(_encode, job.work, job.device, rows.directed)
    blocks = sorted(job.runner.shuffle("Encoding", scatter, range(rows.ranges), gather, groups))

    labels = pack_labels(graph_labels(job.work, scanned))
    facts = {"directed": rows.directed, "edges": rows.edges, "method": "auto", "epsilon": 0.0}
    facts |= {"nodes": nodes_index, "blocks": [block.index_of_planes for block in blocks]}
    late = {
        f"block-{b.number}": LateBytes(b.size, functools.partial(_fetch, job.work, b.number)) for b in blocks
    }
    total = write_saved(output, KIND, block_file.VERSION, facts, {"labels": labels, "nodes": nodes, **late})
    links, additions, removals = (sum(block.counts[kind] for block in blocks) for kind in range(3))
    return WrittenSummary(
        nodes=scanned.nodes,
        edges=rows.edges,
        loops=len(rows.loops),
        supernodes=count,
        superedges=links,
        additions=additions,
        removals=removals,
        relative_size=(links + additions + removals) / max(rows.edges, 1),
        directed=rows.directed,
        total_bytes=total,
        label_bytes=len(labels),
        bits_per_edge=8 * total / max(rows.edges, 1),
        part_edges=min(limit, rows.edges),
        device=max((block.device for block in blocks), default="cpu"),
        not_kept=tuple(scanned.facts["unused"]),
    )


def _group_limit(job: PartsJob, affordable: int, edges: int) -> int:
    if job.budget.part_edges:
        return affordable
    for_workers = 2 * edges // (_GROUPS_PER_WORKER * job.runner.workers) if job.runner.workers else affordable
    return min(
        affordable, max(int(_SHARE_OF_EDGES * edges), _ALWAYS_WORTH_HOLDING), max(for_workers, _LEAST_GROUP)
    )


def _write_plan(work: WorkFolder, rows: StoredRows, supernodes: Array, members: Rows, limit: int) -> int:
    """A block is a range of supernodes. Returns the number of blocks."""
    bounds = cut(volumes_of(rows, supernodes, len(members.indptr) - 1), limit)
    groups = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))[supernodes]
    work.put("encoding", {}, groups=groups, supernodes=supernodes, **members._asdict())
    return len(bounds) - 1


class _Encoded(NamedTuple):
    number: int
    index_of_planes: Any
    size: int
    counts: list[int]
    device: str


def _encode(work: WorkFolder, device: str, directed: bool, number: int, pieces: list[bytes]) -> _Encoded:
    rows, plan = gathered_rows(pieces), work.shared("encoding")

    def encode(engine: Engine) -> tuple[Block, str]:
        supernodes, *members = (engine.asarray(plan[name]) for name in ("supernodes", *Rows._fields))
        block = encode_block(engine, rows.on(engine), supernodes, Rows(*members), directed)
        return Block(*map(engine.to_host, block)), engine.name

    block, used = run_job(encode, device, PASSES * len(rows.columns))
    index, packed = block_file.pack_block(block)
    work.put(f"block-{number}", {}, packed=packed)
    return _Encoded(number, index, len(packed), list(map(len, block)), used)


def _fetch(work: WorkFolder, number: int) -> Array:
    return work.get(f"block-{number}").arrays["packed"]
