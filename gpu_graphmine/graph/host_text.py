"""Numbers Arrow strings by their hashes, on all cores. Arrow's own dictionary encoder uses one."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine, on_host_threads
from gpu_graphmine.engine.hashing import GOLDEN, mix
from gpu_graphmine.engine.intrinsics import I32, I64, U8, U64, Bits, host_loop, inline, prefetch, u64
from gpu_graphmine.graph.labels import Labels
from gpu_graphmine.primitives.hash_table import assign_slots

_PIECE_ROWS = 1 << 18
_LOOK_AHEAD = 8


class Strings(NamedTuple):
    text: U8
    offsets: I64

    @staticmethod
    def of(chunk: Any) -> "Strings":
        """The buffers of a filled Arrow array of large strings."""
        _, offsets, text = chunk.buffers()
        offsets = np.frombuffer(offsets, np.int64)[chunk.offset : chunk.offset + len(chunk) + 1]
        return Strings(np.frombuffer(text or b"", np.uint8), offsets)


def number_host_text(columns: Sequence[Any]) -> tuple[Labels, Array]:
    """The labels in order of first appearance, and the int32 numbers of one column after another."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    pieces = [
        Strings.of(chunk[at : at + _PIECE_ROWS])
        for chunk in chunks
        for at in range(0, len(chunk), _PIECE_ROWS)
    ]
    attempts = (_number_unless_colliding(pieces, np.uint64(seed)) for seed in itertools.count())
    return next(filter(None, attempts))


def _number_unless_colliding(pieces: list[Strings], seed: Bits) -> tuple[Labels, Array] | None:
    import pyarrow as pa

    codes = [np.empty(len(piece.offsets) - 1, np.uint64) for piece in pieces]
    on_host_threads(lambda at: _hash_rows(pieces[at], seed, codes[at]), len(pieces))
    table, numbers = assign_slots(cpu_engine(), codes)
    parts = np.split(numbers, np.cumsum(list(map(len, codes[:-1])), dtype=np.int64))
    codes.clear()

    # Only the pages that are written take memory.
    most_bytes = sum(int(piece.offsets[-1] - piece.offsets[0]) for piece in pieces)
    known = Strings(np.empty(most_bytes, np.uint8), np.zeros(len(table) + 1, np.int64))
    number_of_slot, count = np.full(len(table), -1, np.int32), 0
    for piece, part in zip(pieces, parts, strict=True):
        count = _number_by_appearance(piece, part, number_of_slot, known, count)

    agreements: list[bool] = []
    on_host_threads(lambda at: agreements.append(_all_agree(pieces[at], parts[at], known)), len(pieces))
    if not all(agreements):
        return None
    labels = pa.LargeStringArray.from_buffers(count, pa.py_buffer(known.offsets), pa.py_buffer(known.text))
    return Labels(labels.to_numpy(zero_copy_only=False)), numbers


@inline
def hash_string(strings: Strings, row: int, seed: Bits) -> Bits:
    first, last = strings.offsets[row], strings.offsets[row + 1]
    code = mix(u64(last - first + 1) * GOLDEN + seed)
    while first < last:
        word = u64(0)
        for at in range(first, min(first + 8, last)):
            word = (word << u64(8)) | u64(strings.text[at])
        code, first = mix(code ^ word) + GOLDEN, first + 8
    return code


@host_loop
def _hash_rows(strings: Strings, seed: Bits, codes: U64) -> None:
    for row in range(len(codes)):
        codes[row] = hash_string(strings, row, seed)


@host_loop
def _number_by_appearance(
    strings: Strings, slots: I32, number_of_slot: I32, known: Strings, count: int
) -> int:
    """Replace each slot by its number, and add new labels to the `count` known ones. Returns the new count."""
    for row in range(len(slots)):
        prefetch(number_of_slot, slots[min(row + 4 * _LOOK_AHEAD, len(slots) - 1)])
        if number_of_slot[slots[row]] < 0:
            number_of_slot[slots[row]], end = count, known.offsets[count]
            for at in range(strings.offsets[row], strings.offsets[row + 1]):
                known.text[end], end = strings.text[at], end + 1
            count += 1
            known.offsets[count] = end
        slots[row] = number_of_slot[slots[row]]
    return count


@host_loop
def _all_agree(strings: Strings, numbers: I32, known: Strings) -> bool:
    last_row = len(numbers) - 1
    for row in range(len(numbers)):
        prefetch(known.offsets, numbers[min(row + 2 * _LOOK_AHEAD, last_row)])
        later = known.offsets[numbers[min(row + _LOOK_AHEAD, last_row)]]
        if later < len(known.text):
            prefetch(known.text, later)
        own, other = strings.offsets[row], known.offsets[numbers[row]]
        length = strings.offsets[row + 1] - own
        if length != known.offsets[numbers[row] + 1] - other:
            return False
        for at in range(length):
            if strings.text[own + at] != known.text[other + at]:
                return False
    return True
