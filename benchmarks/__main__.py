"""Runs benchmark cases beside their peers, checks every answer, and prints times and ratios."""

import argparse
import fnmatch
import importlib
import itertools
import json
import pkgutil
from pathlib import Path

import benchmarks
from benchmarks.graphs import GENERATORS
from benchmarks.harness import CASES, Bench
from gpu_graphmine.engine import choose_engine


def main() -> None:
    for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks."):
        if module.name != "benchmarks.__main__":
            importlib.import_module(module.name)
    listing = "\n".join(f"  {name:28}{(run.__doc__ or '').splitlines()[0]}" for name, run in CASES.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"cases:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "cases", nargs="+", metavar="CASE", help="see below; a pattern such as 'large-*'; or all"
    )
    generated = ", ".join(f"{name}:N" for name in GENERATORS)
    parser.add_argument(
        "--graph", action="append", default=[], help=f"a file's name under --data, or {generated}"
    )
    parser.add_argument("--data", type=Path, help="a folder of graph files")
    parser.add_argument("--peers", type=Path, help="a folder with the peers that are not Python packages")
    parser.add_argument("--plots", type=Path, help="a folder for the plots")
    parser.add_argument("--json", type=Path, help="a file for all figures")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs, of which the median counts")
    parser.add_argument("--profile", action="store_true", help="list the slowest GPU kernels of each job")
    args = parser.parse_args()

    chosen = [fnmatch.filter(CASES, "*" if pattern == "all" else pattern) for pattern in args.cases]
    if not all(chosen):
        parser.error(f"no case is called {args.cases[chosen.index([])]}")

    figures = {}
    print(f"{choose_engine(args.device).describe()}; times in seconds; ratio = fastest peer / graphmine")
    for name in itertools.chain(*chosen):
        print(name, flush=True)
        bench = Bench(
            args.data,
            args.peers and args.peers.resolve(),
            args.plots,
            args.device,
            args.repeats,
            args.graph,
            args.profile,
        )
        CASES[name](bench)
        figures[name] = bench.rows
    if args.json:
        args.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
