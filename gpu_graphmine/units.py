"""Sizes and durations as people write them."""

import datetime
import math
import re
from typing import Any

_BYTES = {"": 1} | {
    prefix + binary: (1024 if binary else 1000) ** power
    for power, prefix in enumerate("kmgt", start=1)
    for binary in ("", "i")
}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_QUANTITY = re.compile(r"\s*(\d+\.?\d*(?:e\d+)?|\.\d+)\s*([a-z]*)\s*")


def parse_bytes(size: int | float | str) -> int:
    """`"256MB"` is 256,000,000 and `"256MiB"` is 268,435,456."""
    match = _QUANTITY.fullmatch(str(size).lower().replace("e+", "e"))
    if match is None or match[2].removesuffix("b") not in _BYTES:
        raise ValueError(f"memory must be a number of bytes or a size like 512MB or 2GiB, not {size!r}")
    return int(float(match[1]) * _BYTES[match[2].removesuffix("b")])


def parse_span(span: Any, name: str) -> tuple[float, bool]:
    """A positive length of time, and whether it is in seconds. A bare number is in the times' own unit."""
    if isinstance(span, datetime.timedelta):
        span = f"{span.total_seconds():f}s"
    match = _QUANTITY.fullmatch(str(span).replace("e+", "e"))
    if match is None or match[2] not in ("", *_SECONDS) or not 0 < float(match[1]) < math.inf:
        raise ValueError(
            f"{name} must be a positive number, or a duration like 90s, 15min, 6h, 7d or 2w, not {span!r}"
        )
    return float(match[1]) * _SECONDS.get(match[2], 1), bool(match[2])
