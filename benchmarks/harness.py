"""What every benchmark case is made of: inputs, timing, checks, peers and a table of ratios."""

import importlib.util
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import gpu_graphmine as gm
from benchmarks import graphs
from benchmarks.gpu.profile import profile_kernels
from gpu_graphmine.cli.output import cell
from gpu_graphmine.engine import choose_engine

HAS_GRAPHBLAS = importlib.util.find_spec("graphblas") is not None
"""It has no wheel for our Python, so it is a peer only where it has been built."""
CASES: dict[str, Callable[["Bench"], None]] = {}


def case(function: Callable[["Bench"], None]) -> Callable[["Bench"], None]:
    """Register a case under its function's name. The docstring's first line is its description."""
    CASES[function.__name__.replace("_", "-")] = function
    return function


class Timing(NamedTuple):
    seconds: float
    result: Any


class WrongAnswer(Exception):
    pass


def check(condition: object, what: str) -> None:
    """No figure is reported for a wrong answer."""
    if not condition:
        raise WrongAnswer(what)


@dataclass
class Bench:
    data: Path | None = None
    peers: Path | None = None
    plots: Path | None = None
    device: Any = "cpu"
    repeats: int = 3
    graph_names: Sequence[str] = ()
    profile: bool = False
    rows: list[dict[str, Any]] = field(default_factory=list)

    def inputs(self, *usual: str) -> Iterator[tuple[str, graphs.Edges]]:
        """The rows of each graph named by --graph, or else of the case's usual ones.

        A name is a generator with its size, such as `rmat:18`, or the start of a file's name under --data.
        """
        for name in self.graph_names or usual:
            if ":" in name:
                yield name, graphs.generate(name)
            elif path := self.file(name):
                yield name, graphs.read_rows(path)

    def file(self, name: str) -> Path | None:
        found = sorted(self.data.glob(f"{name}*")) if self.data else []
        if not found:
            self.skip(f"{name}: no such file under --data")
        return found[0] if found else None

    def peer(self, pattern: str) -> Path | None:
        """A program that the user has put somewhere below --peers."""
        found = sorted(self.peers.rglob(pattern)) if self.peers else []
        if not found:
            self.skip(f"{pattern}: no such file under --peers")
        return found[0] if found else None

    def skip(self, reason: str) -> None:
        print(f"  skipped {reason}", flush=True)

    def time(self, job: Callable[[], Any], *, repeats: int | None = None, warm_up: bool = True) -> Timing:
        """The median time of a job, after one untimed run that compiles and fills caches."""
        seconds, result = [], None
        for _ in range(warm_up + (repeats or self.repeats)):
            del result
            started = time.perf_counter()
            result = job()
            if self.device == "gpu":
                choose_engine("gpu").xp.cuda.Device().synchronize()
            seconds.append(time.perf_counter() - started)
        if self.profile and warm_up:
            print(f"    {profile_kernels(job)}", flush=True)
        return Timing(statistics.median(seconds[warm_up:]), result)

    def run_program(self, *command: object, cwd: Path | None = None) -> Timing:
        """The wall time and standard output of one run of a program."""
        words = list(map(str, command))
        return self.time(
            lambda: subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout,
            repeats=1,
            warm_up=False,
        )

    def build(self, edges: graphs.Edges, directed: bool = False) -> Timing:
        return self.time(lambda: gm.Graph.from_edges(*edges, directed=directed, device=self.device))

    def report(self, **figures: Any) -> None:
        """Print one row of figures, and keep it for --json."""
        self.rows.append(figures)
        shown = (f"{name}={f'{v:.4g}' if isinstance(v, float) else cell(v)}" for name, v in figures.items())
        print("  " + "  ".join(shown), flush=True)

    def compare(self, graph: str, what: str, ours: float, peers: dict[str, float]) -> None:
        """Report seconds, and how many times faster we are than the fastest peer."""
        ratio = {"ratio": min(peers.values()) / ours} if peers else {}
        self.report(graph=graph, what=what, graphmine=ours, **peers, **ratio)

    def save_plot(self, figure: Any, name: str) -> None:
        if self.plots:
            self.plots.mkdir(parents=True, exist_ok=True)
            figure.savefig(self.plots / f"{name}.png", dpi=80, bbox_inches="tight")
