"""`graphmine demo`."""

import sys
from typing import Annotated

from typer import Option

from gpu_graphmine.cli.options import Common, Seed
from gpu_graphmine.cli.output import note, print_json, print_table


def demo(
    common: Common,
    changes: Annotated[int, Option(min=1000, help="The length of the stream.")] = 1_000_000,
    seed: Seed = 0,
) -> None:
    """Count, summarize and rank a generated stream, and check each answer against the exact one."""
    from gpu_graphmine.demo import Check, run_demo
    from gpu_graphmine.io.writing import write_table

    if not common.json:
        note(
            f"working on {changes:,} changes; the first run also compiles the kernels, and its times show it"
        )
    checks = list(run_demo(changes, seed, common.device))
    if common.output:
        write_table(
            common.output, {name: [getattr(check, name) for check in checks] for name in Check._fields}
        )
    passed = all(check.passed for check in checks)
    if common.json:
        device = "gpu" if any(check.device == "gpu" for check in checks) else "cpu"
        jobs = [check._asdict() for check in checks]
        print_json({"changes": changes, "passed": passed, "jobs": jobs, "device": device})
    else:
        rows = [
            (c.job, c.device, round(c.seconds, 2), c.result, "ok" if c.passed else "WRONG") for c in checks
        ]
        print_table(["job", "device", "seconds", "result", "check"], rows)
    if not passed:
        sys.exit(1)


COMMANDS = [demo]
