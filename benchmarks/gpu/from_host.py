"""Whole jobs from host arrays or files to the answer, on each value of `device`."""

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import gpu_graphmine as gm
from benchmarks.harness import Bench, case, check
from benchmarks.large_graphs import rows_of
from gpu_graphmine.engine import choose_engine, to_host

_USER_COUNT, _CPU_USER_COUNT = 2048, 256


def _generate_host_rows(bench: Bench, name: str) -> tuple[Any, ...]:
    return tuple(map(to_host, rows_of(choose_engine(bench.device), name)))


def _compare_devices(
    bench: Bench, name: str, what: str, job: Callable[[str], Any], tolerance: float = 0
) -> None:
    """`job(device)` returns numbers, which must agree within `tolerance` in all."""
    ours = bench.time(lambda: job(bench.device), repeats=1)
    auto, cpu = (bench.time(lambda: job(device), repeats=1, warm_up=False) for device in ("auto", "cpu"))
    check(np.abs(np.subtract(ours.result, cpu.result)).sum() <= tolerance, f"the devices differ: {what}")
    times = {bench.device: ours.seconds, "auto": auto.seconds, "cpu": cpu.seconds}
    bench.report(graph=name, what=what, **times, ratio=cpu.seconds / ours.seconds)


@case
def large_from_host(bench: Bench) -> None:
    """Triangles, PageRank and a summary from two host columns, beside the CPU engine on all its threads."""
    for name in bench.graph_names or ("communities:30000", "communities:1000000", "communities:100000000"):
        rows = _generate_host_rows(bench, name)
        _compare_devices(bench, name, "triangles", lambda device: gm.triangles(rows, device=device).array)
        _compare_devices(
            bench,
            name,
            "pagerank",
            lambda device: gm.pagerank(rows, directed=False, device=device).array,
            2e-6,
        )
        _compare_devices(
            bench, name, "summary", lambda device: gm.summarize(rows, directed=False, device=device).size
        )


def _measure_overlap(lists: Any, other_lists: Any) -> float:
    pairs = [(set(one), set(other)) for one, other in zip(lists, other_lists, strict=False)]
    return sum(len(one & other) for one, other in pairs) / max(sum(len(other) for _, other in pairs), 1)


@case
def large_recommend(bench: Bench) -> None:
    """Users per second for the top 20, beside the CPU engine on all its threads and fewer users."""
    for name in bench.graph_names or ("communities:100000000",):
        graph = gm.Graph.from_edges(*_generate_host_rows(bench, name), build_device=bench.device)
        users, rates, lists = np.random.default_rng(0).choice(graph.nodes(), _USER_COUNT), {}, {}
        for device, count in {bench.device: _USER_COUNT, "cpu": _CPU_USER_COUNT}.items():
            gm.recommend(graph, users[:8], tol=0.9, device=device)
            job = lambda: gm.recommend(graph, users[:count], device=device)  # noqa: E731
            seconds, lists[device] = bench.time(job, repeats=1, warm_up=False)
            rates[device] = count / seconds
        overlap = _measure_overlap(lists[bench.device], lists["cpu"])
        check(overlap >= 0.99, f"only {overlap:.1%} of the recommendations agree")
        bench.report(graph=name, **rates, ratio=rates[bench.device] / rates["cpu"], overlap=overlap)


@case
def large_commands(bench: Bench) -> None:
    """`stream`, `summarize` and `recommend` on real files, each in a new process, beside `--device cpu`."""
    for name, arguments, key in [
        ("ego-twitter", ["stream"], "triangles"),
        ("cnr-2000", ["summarize", "--directed"], "relative_size"),
        ("movielens-small-ratings", ["recommend", "--bipartite"], "recommendations"),
    ]:
        if not (path := bench.file(name)):
            continue
        command = (sys.executable, "-m", "gpu_graphmine", *arguments, path.resolve(), "--json", "--device")
        runs = {device: bench.run_program(*command, device) for device in (bench.device, "cpu")}
        ours, cpu = (json.loads(runs[device].result) for device in (bench.device, "cpu"))
        agreement = float(ours[key] == cpu[key])
        if key == "recommendations":
            items = (
                [[str(item) for item, _ in top] for top in output[key].values()] for output in (ours, cpu)
            )
            agreement = _measure_overlap(*items)
        check(ours["device"] == bench.device and agreement >= 0.99, f"the devices differ on {name}")
        bench.report(
            graph=name,
            what=arguments[0],
            **{key: run.seconds for key, run in runs.items()},
            agreement=agreement,
        )
