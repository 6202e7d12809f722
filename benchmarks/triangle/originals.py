"""The authors' Java programs, from ThinkD-2.0.jar, WRS-2.0.jar and a fastutil jar under --peers."""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Bench
from benchmarks.triangle.streams import Stream

_DRIVER = Path(__file__).with_name("JavaOriginals.java")
_PROGRAMS = {
    "thinkd-fast": ("thinkd.BatchFast", 1),
    "thinkd-acc": ("thinkd.BatchAcc", 1),
    "wrs": ("wrs.BatchDel", 0.1),
}


class Runs(NamedTuple):
    seconds: np.ndarray
    estimates: np.ndarray
    nbytes: int


class Originals(NamedTuple):
    bench: Bench
    class_path: str

    @staticmethod
    def find(bench: Bench) -> "Originals | None":
        jars = [bench.peer(name) for name in ("ThinkD-*.jar", "WRS-*.jar", "fastutil*.jar")]
        return Originals(bench, os.pathsep.join(map(str, jars))) if all(jars) else None

    def in_memory(self, stream: Stream, method: str, share: float, seeds: int, *flags: str) -> Runs:
        (size,) = stream.size(method, share).values()
        with tempfile.NamedTemporaryFile() as rows:
            np.stack(stream.columns(), axis=1).astype("<i4").tofile(rows.name)
            printed = self.bench.run_program(
                "java", *flags, "-cp", self.class_path, _DRIVER, rows.name, method, size, seeds
            ).result
        *runs, retained = (line.split()[1:] for line in printed.splitlines())
        return Runs(*np.array(runs, float).T, int(retained[0]))

    def retained_bytes(self, stream: Stream, method: str, share: float) -> int:
        """By default the heap is counted in regions and thread buffers of megabytes, with garbage left in."""
        flags = (
            "-XX:+UseSerialGC",
            "-XX:MarkSweepAlwaysCompactCount=1",
            "-XX:-UseTLAB",
            "-XX:SoftRefLRUPolicyMSPerMB=0",
        )
        # What garbage remains can only add to a reading.
        return min(self.in_memory(stream, method, share, 1, *flags).nbytes for _ in range(3))

    def from_file(self, stream: Stream, path: Path, method: str, share: float) -> float:
        """Seconds until the global and per-node counts are on disk."""
        (size,) = stream.size(method, share).values()
        program, last_argument = _PROGRAMS[method]
        command = ("java", "-cp", self.class_path, program, path, path.parent, size, last_argument)
        return self.bench.time(lambda: self.bench.run_program(*command), warm_up=False).seconds
