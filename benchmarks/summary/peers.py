"""Runs the summarizers that a user has built below --peers, and reads their reports."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.graphs import Edges
from benchmarks.harness import Bench
from gpu_graphmine.engine import cpu_engine


class PeerRun(NamedTuple):
    seconds: float
    relative_size: float


@contextmanager
def edge_file(edges: Edges, signed: bool = False) -> Iterator[Path]:
    """Tab-separated rows in a folder of their own. SWeG-K wants a third column that says "insert"."""
    columns = [*edges, np.ones(len(edges[0]), np.int8)][: 2 + signed]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.txt"
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
        pyarrow.csv.write_csv(pa.table(columns, names=list("uvs")[: len(columns)]), path, options)
        yield path


def run_mags(bench: Bench, program: Path, path: Path) -> PeerRun:
    """Merging and encoding, without reading. These programs count a loop superedge as one half."""
    threads = [cpu_engine().threads] if program.name.startswith("p") else []
    report = bench.run_program(program, path, *threads).result
    seconds = sum(map(float, re.findall(r"(?:merge|encoding): ([\d.]+)", report)))
    cost, arcs = map(int, re.findall(r"relative size: (\d+)/(\d+)", report)[0])
    return PeerRun(seconds, cost / arcs)


def sweg_classpath(bench: Bench) -> str | None:
    main, library = bench.peer("sweg/Run.class"), bench.peer("fastutil*.jar")
    return f"{main.parents[1]}{os.pathsep}{library}" if main and library else None


def run_sweg_k(bench: Bench, classpath: str, path: Path) -> PeerRun:
    """Reading, merging and encoding, as it times them itself: without starting Java or writing."""
    (path.parent / "output").mkdir(exist_ok=True)
    report = bench.run_program(
        "java", "-cp", classpath, "sweg.Run", path, "out", "sweg", cwd=path.parent
    ).result
    seconds, size = (
        re.findall(rf"{start}.*: ([\d.]*\d)", report)[0] for start in ("Execution", "compression_rate")
    )
    return PeerRun(float(seconds), float(size))
