"""`--record`: what a run was asked, what it ran on and what it cost, for jobs that nobody watches."""

import datetime
import importlib.metadata
import json
import platform
import sys
import time
from collections.abc import Mapping
from typing import Any

from gpu_graphmine import __version__

_LIBRARIES = "numpy numba scipy networkx pyarrow dask cupy-cuda12x cupy-cuda13x cupy".split()


def versions() -> dict[str, str]:
    found = {"gpu_graphmine": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        for distribution in importlib.metadata.distributions(name=library):
            found.setdefault(library, distribution.version)
    return found


class RunRecord:
    def __init__(self, path: str, command: str, options: Mapping[str, Any]) -> None:
        self._path, self._command, self._options = path, command, dict(options)
        self._started, self._clock = datetime.datetime.now(datetime.UTC), time.perf_counter()

    def write(self, exit_code: int, error: str | None, result: Mapping[str, Any]) -> None:
        from gpu_graphmine.engine import cpu_engine, devices
        from gpu_graphmine.io.atomic import atomic_file
        from gpu_graphmine.redaction import redact_urls

        def public(value: Any) -> Any:
            return redact_urls(value) if isinstance(value, str) else value

        gpu = devices.find_gpu() if result.get("device") == "gpu" else "none was used"
        facts = {
            "command": self._command,
            "options": {name: public(value) for name, value in self._options.items()},
            "seed": self._options["seed"] or 0 if "seed" in self._options else None,
            "exit_code": exit_code,
            "error": public(error),
            "result": {name: fact for name, fact in result.items() if not isinstance(fact, list | dict)},
            "device": result.get("device"),
            "hardware": (cpu_engine() if isinstance(gpu, str) else gpu).describe(),
            "versions": versions(),
            "started": self._started.isoformat(timespec="seconds"),
            "seconds": round(time.perf_counter() - self._clock, 3),
            "cpu_seconds": round(time.process_time(), 3),
            "peak_memory_bytes": peak_memory(),
            "gpu_pool_bytes": None
            if isinstance(gpu, str)
            else gpu.xp.get_default_memory_pool().total_bytes(),
        }
        with atomic_file(self._path) as file:
            file.write(json.dumps(facts, indent=1).encode() + b"\n")


def peak_memory() -> int | None:
    """The most bytes that this process has had resident."""
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":  # where `getrusage` starts from the peak of the process that began this one
        with open("/proc/self/status") as status:
            return next((1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM")), None)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
