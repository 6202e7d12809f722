"""Runs the hardware tests, the GPU benchmarks and compute-sanitizer, and writes a Markdown report.

The steps come most important first, and each has a timeout. The report is written as they run, so it keeps what
has been measured if the command is cut off.
"""

import argparse
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple, TextIO

from cpu_fallback.threads import thread_count

_MAX_PROCESSES = 16
_MAIN_TESTS = [f"tests/{name}" for name in ("engine", "triangle", "structure", "rank", "summary")]
_SANITIZED_TESTS = ["tests/engine", "tests/gpu_checks/test_long_rows.py"]


class Step(NamedTuple):
    timeout: int
    command: list[str]


def _list_steps(benchmark_options: list[str]) -> dict[str, Step]:
    python = [sys.executable, "-u", "-m"]
    pytest = [
        *python,
        "pytest",
        "-q",
        "--tb=short",
        "-m",
        "gpu",
        "-n",
        str(min(_MAX_PROCESSES, thread_count())),
    ]
    sanitizer = ["compute-sanitizer", "--error-exitcode=1", "--target-processes=all", "--print-limit=5"]
    sanitized_tests = [*pytest, "-p", "tests.gpu_checks.unpooled", *_SANITIZED_TESTS]

    def benchmark(timeout: int, *cases: str) -> Step:
        return Step(timeout, [*python, "benchmarks", *cases, "--device", "gpu", *benchmark_options])

    return {
        "info": Step(20, [*python, "gpu_graphmine", "info", "--device", "gpu"]),
        "compile": Step(90, [*python, "benchmarks.gpu_report", "--compile", os.devnull]),
        "main-tests": Step(90, [*pytest, *_MAIN_TESTS]),
        "triangles": benchmark(90, "large-triangles"),
        "streams": benchmark(60, "large-streams"),
        "pagerank": benchmark(60, "large-pagerank"),
        "summary": benchmark(40, "large-summary"),
        "memcheck": Step(90, [*sanitizer, *sanitized_tests]),
        "commands": benchmark(60, "large-commands"),
        "recommend": benchmark(70, "large-recommend"),
        "from-host": benchmark(120, "large-from-host"),
        "structure": benchmark(30, "large-build", "large-structure"),
        "other-tests": Step(90, [*pytest, "tests", *(f"--ignore={path}" for path in _MAIN_TESTS)]),
        "other-families": benchmark(90, "large-families"),
        "racecheck": Step(90, [*sanitizer, "--tool=racecheck", *sanitized_tests]),
    }


def _run_step(command: list[str], timeout: float, report: TextIO) -> str:
    """Append the command's output to the report, and return its verdict."""
    if timeout <= 0 or not shutil.which(command[0]):
        return "not run: no time was left" if timeout <= 0 else f"not run: `{command[0]}` is not on the PATH"
    # Each test process would otherwise start a BLAS thread for every core.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    root = Path(__file__).parents[1]
    with subprocess.Popen(
        command, cwd=root, env=environment, stdout=report, stderr=report, start_new_session=True
    ) as process:
        try:
            return "failed" if process.wait(timeout) else "passed"
        except subprocess.TimeoutExpired:
            return "timed out"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def _compile_routine(name: str) -> None:
    from gpu_graphmine.engine import choose_engine
    from gpu_graphmine.engine.precompile import compile_routine, find_routines

    compile_routine(find_routines()[name], choose_engine("gpu"))


def _compile_in_parallel() -> None:
    from gpu_graphmine.engine.precompile import find_routines

    with multiprocessing.get_context("spawn").Pool(min(_MAX_PROCESSES, thread_count())) as pool:
        pool.map(_compile_routine, find_routines(), chunksize=1)


def main() -> int:
    step_names = list(_list_steps([]))
    parser = argparse.ArgumentParser(
        "python -m benchmarks.gpu_report",
        description=__doc__,
        epilog="Other options, such as --peers, --data and --profile, go to `python -m benchmarks`.",
    )
    parser.add_argument("report", type=Path)
    parser.add_argument("--only", nargs="+", choices=step_names, default=step_names)
    parser.add_argument("--timeout", type=float, default=580, help="seconds for all steps together")
    parser.add_argument("--compile", action="store_true", help="only compile all kernels, on every core")
    args, benchmark_options = parser.parse_known_args()
    if args.compile:
        _compile_in_parallel()
        return 0
    steps, deadline, verdicts = _list_steps(benchmark_options), time.monotonic() + args.timeout, []
    args.report.write_text("# GPU report\n", encoding="utf-8")
    with args.report.open("a", encoding="utf-8", buffering=1) as report:
        for name in args.only:
            report.write(f"\n## {name}\n\n```\n")
            started = time.monotonic()
            verdicts.append(
                _run_step(steps[name].command, min(steps[name].timeout, deadline - started), report)
            )
            outcome = f"{name}: {verdicts[-1]} ({time.monotonic() - started:.0f} s)"
            report.write(f"```\n\n{outcome}\n")
            print(outcome, flush=True)
    return int(set(verdicts) != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
