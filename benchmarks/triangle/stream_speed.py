"""How fast the streaming counters are."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import gpu_graphmine as gm
from benchmarks.harness import Bench, case, check
from benchmarks.triangle.originals import Originals
from benchmarks.triangle.streams import Stream, churning, count
from gpu_graphmine.generators import community_edges, with_deletions

_SHARES = (0.01, 0.1)
_RIVALS = {"thinkd-fast": "thinkd-fast", "thinkd-acc": "thinkd-acc", "wrs": "wrs", "auto": "thinkd-acc"}
_SURE = 1 - 1e-6


def _check_estimate(stream: Stream, counter: gm.TriangleCounter) -> None:
    low, high = counter.interval(_SURE)
    check(low <= stream.truth <= high, f"{counter} gives {counter.count}, not {stream.truth}")


@case
def stream_speed(bench: Bench) -> None:
    """Changes in memory, per-node counts kept, beside the Java originals after a warm-up run."""
    java = Originals.find(bench)
    for stream in churning(bench, "ego-twitter", "rmat:18"):
        columns = stream.columns(bench.device)
        for share in _SHARES:
            theirs = {}
            for method, rival in _RIVALS.items():
                if java and rival not in theirs:
                    theirs[rival] = np.median(
                        java.in_memory(stream, rival, share, 1 + bench.repeats).seconds[1:]
                    )
                ours = bench.time(lambda: count(columns, method, bench.device, **stream.size(method, share)))
                _check_estimate(stream, ours.result)
                peers = {f"java-{rival}": theirs[rival]} if java else {}
                bench.compare(stream.name, f"{method} at {share:.0%}", ours.seconds, peers)


@case
def stream_files(bench: Bench) -> None:
    """The command, from its start to per-node counts on disk, beside the Java programs."""
    java = Originals.find(bench)
    for stream in churning(bench, "ego-twitter", "rmat:18"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "changes.txt")
            style = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
            pyarrow.csv.write_csv(pa.table(stream.columns(), names=["u", "v", "sign"]), path, style)
            for method in ("thinkd-acc", "wrs"):
                for share in _SHARES:
                    command = [sys.executable, "-m", "gpu_graphmine", "stream", path, "--method", method]
                    command += ["--budget", stream.size(method, share)["budget"], "--device", bench.device]
                    command += ["--json", "-o", Path(folder, "counts.tsv")]
                    ours = bench.time(lambda: bench.run_program(*command).result)
                    low, high = json.loads(ours.result)["interval"]
                    check(abs(2 * stream.truth - low - high) < 3 * (high - low), f"{method} is far off")
                    peers = {"java": java.from_file(stream, path, method, share)} if java else {}
                    bench.compare(stream.name, f"{method} at {share:.0%}", ours.seconds, peers)


@case
def stream_exact(bench: Bench) -> None:
    """Exact dynamic counts: a whole stream, then the cost of updates of 100 changes to the graph it leaves."""
    for stream in churning(bench, "ego-twitter", "communities:100000", "communities:5000000"):
        columns = stream.columns(bench.device)
        seconds, counter = bench.time(lambda: count(columns, "exact", bench.device))
        check(counter.count == stream.truth, "the exact count is wrong")
        gone = np.flatnonzero(stream.signs < 0)[:10_000].reshape(-1, 100)

        def churn() -> None:
            for rows in gone:
                for sign in (1, -1):
                    counter.update(stream.src[rows], stream.dst[rows], sign)

        small = bench.time(churn).seconds / (2 * len(gone))
        check(counter.count == stream.truth, "updates that cancel changed the count")
        static = bench.time(lambda: gm.triangles(tuple(columns[:2]), device=bench.device)).seconds
        bench.report(
            graph=stream.name,
            changes_per_second=len(stream.src) / seconds,
            times_a_static_count=seconds / static,
            small_update=small,
        )


@case
def stream_billion(bench: Bench) -> None:
    """A billion changes in 256 MB without per-node counts: speed and memory for each tenth."""
    block = Stream("", *with_deletions(*community_edges(4_166_667), 0.2), 0)
    per_block = count(block.columns(), "exact", local=False).count
    stride, blocks = int(block.dst.max()) + 1, 10**9 // len(block.src)
    counter = gm.TriangleCounter(memory="256MB", local=False, device=bench.device)
    src, dst, signs = block.columns(bench.device)
    for tenth in range(1, 11):
        started, before = time.perf_counter(), counter.changes
        for _ in range(blocks // 10):  # each block is the same graph on new nodes
            counter.update(src, dst, signs)
            src += stride
            dst += stride
        bench.report(
            changes=counter.changes,
            changes_per_second=(counter.changes - before) / (time.perf_counter() - started),
            counter_mb=counter.nbytes / 1e6,
            process_peak_mb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
            error=counter.count / (per_block * tenth * (blocks // 10)) - 1,
        )
    _check_estimate(block._replace(truth=per_block * blocks), counter)
