"""How close the streaming counters come, and what that costs in bytes."""

import itertools
import tracemalloc

import numpy as np

import gpu_graphmine as gm
from benchmarks.harness import Bench, case, check
from benchmarks.triangle.originals import Originals
from benchmarks.triangle.streams import churning, count, event_log


@case
def stream_error(bench: Bench) -> None:
    """Global RMSE over 100 seeds, with auto given the bytes that the leaner Java original retains."""
    java = Originals.find(bench)
    for stream in itertools.chain(churning(bench, "ego-twitter"), event_log(bench)) if java else ():
        for share in (0.01, 0.1):
            rivals = ("thinkd-acc", "wrs")
            errors = {
                name: stream.error(java.in_memory(stream, name, share, 100).estimates) for name in rivals
            }
            memory, local = min(java.retained_bytes(stream, name, share) for name in rivals), True
            try:
                ours = stream.error(stream.estimates(100, "auto", memory=memory))
            except gm.InputError as refusal:
                bench.skip(f"per-node counts: {refusal}")
                ours, local = stream.error(stream.estimates(100, "auto", memory=memory, local=False)), False
            bench.report(
                graph=stream.name,
                share=share,
                bytes=memory,
                local=local,
                auto=ours,
                **errors,
                of_the_better=ours / min(errors.values()),
            )


@case
def stream_coverage(bench: Bench) -> None:
    """The share of 200 seeds whose 95% interval holds the truth."""
    clean = [*churning(bench, "ego-twitter", "communities:200000"), *event_log(bench)]
    runs = [(stream, method) for stream in clean for method in ("auto", "thinkd-acc", "wrs")]
    for stream, method in [*runs, *((raw, "auto") for raw in event_log(bench, raw=True))]:
        edges = count(stream.columns(), "exact", local=False).stored_edges
        for share in (0.01, 0.1):
            options = {"budget": int(share * edges), "local": False}
            counters = (count(stream.columns(), method, seed=seed, **options) for seed in range(200))
            estimates, low, high = np.array([(c.count, *c.interval()) for c in counters]).T
            covered = float(np.mean((low <= stream.truth) & (stream.truth <= high)))
            bench.report(
                graph=stream.name, method=method, share=share, covered=covered, error=stream.error(estimates)
            )


@case
def stream_bytes(bench: Bench) -> None:
    """Peak bytes for each stored edge without per-node counts, batch workspace included."""
    for stream in churning(bench, "communities:6000000", "rmat:19"):
        count([column[:500_000] for column in stream.columns()], "auto", memory="1MB", local=False)
        for memory in (32_000_000, 100_000_000):
            tracemalloc.start()
            counter = count(stream.columns(), "auto", memory=memory, local=False)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            check(peak <= memory, f"the counter took {peak} bytes of {memory}")
            edges = counter.stored_edges
            bench.report(graph=stream.name, memory=memory, edges=edges, peak_bytes_per_edge=peak / edges)
