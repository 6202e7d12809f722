"""Checks a counter's options against its method, and creates the method."""

import operator
from typing import Any

from gpu_graphmine.engine import Engine
from gpu_graphmine.triangle.stream.budget import LEAST_MEMORY, fixed_bytes
from gpu_graphmine.triangle.stream.esd import Esd
from gpu_graphmine.triangle.stream.hash_sampling import HashSampling
from gpu_graphmine.triangle.stream.method import Method, Settings
from gpu_graphmine.triangle.stream.published import Published, TriestFD
from gpu_graphmine.triangle.stream.window import WindowSampling
from gpu_graphmine.units import parse_bytes, parse_span

DEFAULT_MEMORY = "1GB"
_DEFAULT_ALPHA = 0.1
_LEAST_BUDGET = 3
_LARGEST_BUDGET = 2**62
# The host's sampler, and a store with room for a batch as large as the sample.
_PUBLISHED_EDGE_BYTES = 400
_OPTIONS = {
    "auto": ("memory", "budget", "window"),
    "exact": ("window",),
    "thinkd-acc": ("budget", "memory"),
    "thinkd-fast": ("rate",),
    "wrs": ("budget", "memory", "alpha"),
    "mascot": ("rate",),
    "triest-impr": ("budget", "memory"),
    "triest-fd": ("budget", "memory"),
    "esd": ("rate",),
}


def checked_settings(method: str, seed: int, local: bool, **given: Any) -> Settings:
    if method not in _OPTIONS:
        raise ValueError(f"method must be one of {', '.join(_OPTIONS)}, not {method!r}")
    options = {name: value for name, value in given.items() if value is not None}
    for name in options:
        if name not in _OPTIONS[method]:
            raise ValueError(f"the method {method} takes {' or '.join(_OPTIONS[method])}, but not {name}")
    if "memory" in options and "budget" in options:
        raise ValueError("give memory (bytes) or budget (edges), not both")
    if "rate" in _OPTIONS[method]:
        if not 0 < options.get("rate", 0) <= 1:
            raise ValueError(f"the method {method} needs a rate above 0 and at most 1, not {given['rate']}")
        options["rate"] = float(options["rate"])
    if "budget" in options:
        if options["budget"] < _LEAST_BUDGET or options["budget"] % 1:
            raise ValueError(
                f"budget must be a whole number of edges from {_LEAST_BUDGET}, not {options['budget']}"
            )
        options["budget"] = min(int(options["budget"]), _LARGEST_BUDGET)
    elif "memory" in _OPTIONS[method]:
        memory = options["memory"] = parse_bytes(options.get("memory", DEFAULT_MEMORY))
        if memory < LEAST_MEMORY:
            raise ValueError(f"memory must be at least {LEAST_MEMORY // 1000}kB, not {given['memory']}")
        if method != "auto":  # a reservoir cannot shrink later, so per-node counters get half from the start
            options["budget"] = (memory - fixed_bytes(memory)) // (2 if local else 1) // _PUBLISHED_EDGE_BYTES
    if method == "wrs":
        alpha = options["alpha"] = float(options.get("alpha", _DEFAULT_ALPHA))
        if not 0 <= alpha < 1 or options["budget"] - int(alpha * options["budget"]) < 2:
            raise ValueError(
                f"alpha must be from 0 to below 1 and leave two edges for the reservoir, not {alpha}"
            )
    if "window" in options:
        options["window"], options["window_in_seconds"] = parse_span(options["window"], "window")
    return Settings(method, operator.index(seed), bool(local) and method != "esd", **options)


def differing_option(settings: Settings, given: dict[str, Any]) -> str | None:
    """The first of some options that is not as in `settings`."""
    parsers = {"memory": parse_bytes, "window": lambda span: parse_span(span, "window")[0]}
    for name, value in given.items():
        if (parsers[name](value) if name in parsers else value) != getattr(settings, name):
            return name
    return None


def create_method(engine: Engine, settings: Settings) -> Method:
    if settings.method in ("auto", "exact"):
        return (HashSampling if settings.window is None else WindowSampling)(engine, settings)
    return {"triest-fd": TriestFD, "esd": Esd}.get(settings.method, Published)(engine, settings)
