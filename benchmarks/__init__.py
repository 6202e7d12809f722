"""Benchmarks beside peers. Run `python -m benchmarks --help` in a checkout."""
