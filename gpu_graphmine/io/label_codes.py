"""Labels as 64-bit codes, for streams, whose labels cannot all be kept and numbered.

An integer is its own code, and so is text that spells one, so a column may turn to text in mid-stream.
Other text is hashed.
"""

import numpy as np

from gpu_graphmine.engine import Array, engine_of
from gpu_graphmine.engine.intrinsics import U8, U64, host_loop, u64
from gpu_graphmine.graph.columns import LabelColumn, is_text
from gpu_graphmine.graph.host_text import Strings, hash_string
from gpu_graphmine.io.tokenizer import scan_integer


def codes_of(column: LabelColumn) -> Array:
    if not is_text(column):
        return engine_of(column).asarray(column, np.int64).view(np.uint64)
    codes, done = np.empty(len(column), np.uint64), 0
    for chunk in filter(len, column.chunks):
        _hash_text(Strings.of(chunk), np.zeros(24, np.uint8), codes[done : done + len(chunk)])
        done += len(chunk)
    return codes


@host_loop
def _hash_text(strings: Strings, spelled: U8, codes: U64) -> None:
    text, offsets = strings
    for row in range(len(codes)):
        first, length = offsets[row], offsets[row + 1] - offsets[row]
        # It could be a number, so scan a copy that has an end.
        if 0 < length < len(spelled) and text[first] <= 57:
            for at in range(length):
                spelled[at] = text[first + at]
            spelled[length] = 0
            value, end = scan_integer(spelled, 0)
            if end == length:
                codes[row] = u64(value)
                continue
        codes[row] = hash_string(strings, row, u64(0))
