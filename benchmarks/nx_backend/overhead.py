"""What the backend costs those whom it cannot help."""

import re
import subprocess
import sys
import tempfile

import networkx as nx

import gpu_graphmine as gm
from _graphmine_networkx import FUNCTIONS
from benchmarks.harness import Bench, case
from benchmarks.nx_backend.calls import forget_conversion, random_pairs, time_call

_MOST_TURNS = 60
_SHAPES = {
    "empty": nx.empty_graph,
    "path": nx.path_graph,
    "star": lambda size: nx.star_graph(min(size, 300)),
    "clique": lambda size: nx.complete_graph(round(size**0.5) + 1),
    "random": lambda size: nx.gnm_random_graph(size // 3 + 2, size, seed=0),
    "directed": lambda size: nx.gnm_random_graph(size // 3 + 2, size, seed=0, directed=True),
    "text": lambda size: nx.relabel_nodes(nx.gnm_random_graph(size // 3 + 2, size, seed=0), str),
    "view": lambda size: nx.gnm_random_graph(size, 2 * size, seed=0).subgraph(range(size // 2)),
}


def _calls(graph: nx.Graph):
    node, pairs = next(iter(graph)), random_pairs(graph, len(graph))
    needed = {"k_corona": (2,), "k_truss": (3,), "node_connected_component": (node,)}
    needed |= dict.fromkeys(FUNCTIONS["link_prediction"], (pairs,))
    for names in FUNCTIONS.values():
        yield from ((name, needed.get(name, ())) for name in names)
    yield from [("triangles", (node,)), ("clustering", (list(graph)[::4],)), ("clustering", (None, "weight"))]
    yield from [("jaccard_coefficient", (pairs[:1],)), ("pagerank", (0.99, {node: 1}, 10_000))]


def _set_priority(backends: list[str]) -> None:
    nx.config.backend_priority.algos = nx.config.backend_priority.generators = backends


def _best_times(name: str, graph: nx.Graph, args: tuple, repeats: int) -> dict[str, float]:
    """The sides take turns, so that both meet the same machine. A near miss gets more turns, to outlast noise."""
    times: dict[str, list[float]] = {"networkx": [], "first": [], "later": []}
    best: dict[str, float] = {}
    for turn in range(_MOST_TURNS):
        if turn >= repeats and _share_of_limit(best) < 1:
            break
        _set_priority([])
        times["networkx"].append(time_call(name, graph, *args).seconds)
        _set_priority(["graphmine"])
        times["first"].append(time_call(name, graph, *args, before=forget_conversion).seconds)
        gm.as_graph(graph, weight=None)
        times["later"].append(time_call(name, graph, *args).seconds)
        best.update({side: min(seconds) for side, seconds in times.items()})
    _set_priority([])
    return best


def _share_of_limit(times: dict[str, float]) -> float:
    return max(times["first"], times["later"]) / (1.1 * times["networkx"] + 0.0002)


@case
def networkx_never_slower(bench: Bench) -> None:
    """With the priority set, the calls that come closest to taking 10% + 0.2 ms more than NetworkX alone."""
    nx.config.warnings_to_ignore.add("cache")
    rows = []
    for shape, build in _SHAPES.items():
        for size in (10, 100, 300, 1000, 3000):
            graph = build(size)
            for name, args in _calls(graph):
                try:
                    time_call(name, graph, *args, backend="graphmine")
                except nx.NetworkXNotImplemented:
                    continue
                times = _best_times(name, graph, args, bench.repeats)
                share = _share_of_limit(times)
                rows.append(
                    {"function": name, "shape": shape, "size": size, **times, "share_of_limit": share}
                )
    rows.sort(key=lambda row: -row["share_of_limit"])
    for row in rows[:8]:
        bench.report(**row)
    bench.report(calls=len(rows), over_the_limit=sum(row["share_of_limit"] > 1 for row in rows))


_FIRST_CALL = """
import time, networkx as nx
started = time.perf_counter()
nx.{}(nx.karate_club_graph(), backend="graphmine")
print(time.perf_counter() - started)
"""


@case
def networkx_startup(bench: Bench) -> None:
    """What the package adds to `import networkx`, and the one-time cost of compiling or loading kernels."""
    command = [sys.executable, "-X", "importtime", "-c", "import _graphmine_networkx"]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    microseconds = int(re.findall(r"(\d+) \| _graphmine_networkx", listing)[0])
    bench.report(what="added to import networkx", seconds=microseconds / 1e6)
    for name in ("triangles", "pagerank", "core_number"):
        with tempfile.TemporaryDirectory() as cache:
            command = ["env", f"NUMBA_CACHE_DIR={cache}", sys.executable, "-c", _FIRST_CALL.format(name)]
            compiling, loading = (float(bench.run_program(*command).result) for _ in range(2))
        bench.report(what=f"first {name}", compiling=compiling, from_disk=loading)
