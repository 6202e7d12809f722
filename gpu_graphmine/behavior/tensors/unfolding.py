"""The matrix Y of one mode, a few rows at a time. It is never whole.

Row i of Y sums, over the entries in the mode's slice i, the value times the Kronecker product of the entry's
rows in the other modes' factors.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    F64,
    I64,
    LANES,
    WARP,
    F64Table,
    I32Table,
    I64Table,
    kernel,
    lane,
    prefetch,
)
from gpu_graphmine.io.events import summed

_BLOCKS_PER_WORKSPACE, _LOOK_AHEAD = 512, 8


class Slices(NamedTuple):
    """Some slices of one mode, with their entries."""

    numbers: I64
    indptr: I64
    others: I32Table
    values: F64

    @classmethod
    def of(cls, slices: Array, values: Array, mode: int) -> "Slices":
        slices, values = summed(slices, values, mode)
        starts = np.flatnonzero(np.diff(slices[:, mode], prepend=-1))
        others = slices.take(np.delete(np.arange(slices.shape[1]), mode), axis=1)
        return cls(slices[starts, mode].astype(np.int64), np.append(starts, len(values)), others, values)


def row_blocks(
    engine: Engine, part: Slices, factors: Array, ranks: Sequence[int]
) -> Iterator[tuple[Array, Array]]:
    """The slices' numbers and their rows of Y. `ranks` are those of the other modes."""
    width, count = math.prod(ranks), len(part.numbers)
    digits = engine.asarray(np.indices(ranks[:-1]).reshape(len(ranks) - 1, width // ranks[-1]).T, np.int64)
    height = max(engine.workspace_bytes // _BLOCKS_PER_WORKSPACE // (8 * width), 16)
    for first in range(0, count, height):
        block = engine.xp.zeros((min(height, count - first), width))
        work = len(part.values) * len(block) // count * (width // 4 + 1)
        engine.launch(_fill_row, len(block), first, part, factors, digits, ranks[-1], block, work=work)
        yield part.numbers[first : first + height], block


@kernel(lanes=WARP, fastmath=True)
def _fill_row(
    row: int, first: int, part: Slices, factors: F64Table, digits: I64Table, rank: int, block: F64Table
) -> None:
    """A lane takes one column in each mode but the last, and goes through all columns of the last."""
    last = digits.shape[1]
    for entry in range(part.indptr[first + row], part.indptr[first + row + 1]):
        for mode in range(last + 1):
            prefetch(factors, (part.others[min(entry + _LOOK_AHEAD, len(part.values) - 1), mode], 0))
        final = part.others[entry, last]
        for prefix in range(lane(), digits.shape[0], LANES):
            weight = part.values[entry]
            for mode in range(last):
                weight *= factors[part.others[entry, mode], digits[prefix, mode]]
            for column in range(rank):
                block[row, prefix * rank + column] += weight * factors[final, column]
