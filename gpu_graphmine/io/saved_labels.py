"""Labels as bytes, for saved objects."""

import json
import zlib
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.graph import BipartiteLabels, Labels
from gpu_graphmine.graph.labels import object_array

_INTEGERS, _JSON, _SIDES = b"I", b"J", b"B"


def pack_labels(labels: Labels) -> Array:
    """A compressed uint8 array. Labels may be integers, strings, floats, booleans, or tuples of those."""
    return np.frombuffer(zlib.compress(_encode(labels)), np.uint8)


def unpack_labels(packed: Array) -> Labels:
    return _decode(zlib.decompress(packed))


def _encode(labels: Labels) -> bytes:
    if isinstance(labels, BipartiteLabels):
        first = _encode(labels.first)
        return (
            _SIDES + json.dumps([*labels.sides, len(first)]).encode() + b"\n" + first + _encode(labels.second)
        )
    if labels.are_integers:
        # Gaps, one byte plane after another: sorted labels shrink to almost nothing.
        gaps = np.diff(labels.host, prepend=0).astype("<i8")
        return _INTEGERS + gaps.view(np.uint8).reshape(-1, 8).T.tobytes()
    return _JSON + json.dumps(labels.host.tolist(), separators=(",", ":"), default=_plain).encode()


def _plain(label: Any) -> Any:
    if isinstance(label, np.number | np.bool_):
        return label.item()
    raise TypeError(f"the label {label!r} cannot be saved; use numbers, strings or tuples of them")


def _decode(data: bytes) -> Labels:
    form, body = data[:1], data[1:]
    if form == _SIDES:
        line, _, body = body.partition(b"\n")
        first_side, second_side, cut = json.loads(line)
        return BipartiteLabels((first_side, second_side), _decode(body[:cut]), _decode(body[cut:]))
    if form == _INTEGERS:
        gaps = np.frombuffer(body, np.uint8).reshape(8, -1).T.copy().view("<i8")
        return Labels(np.cumsum(gaps.reshape(-1), dtype=np.int64))
    values = json.loads(body)
    return Labels(
        object_array(map(_hashable, values) if list in set(map(type, values)) else values, len(values))
    )


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
