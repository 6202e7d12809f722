"""A run of changes as kernels see it, and the 64-bit keys that stand for nodes and edges."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import mix
from gpu_graphmine.engine.intrinsics import I8, U64, Bits, i64, inline, u64

TOP_RANK = 2**63 - 1


class Changes(NamedTuple):
    src: U64
    dst: U64
    signs: I8
    """Empty if all are insertions."""
    are_keys: bool
    """Whether the ends are keys already. Otherwise they are label codes, hashed where they are used."""

    @property
    def size(self) -> int:
        return len(self.src)

    def part(self, first: int, last: int | None = None) -> "Changes":
        return Changes(self.src[first:last], self.dst[first:last], self.signs[first:last], self.are_keys)

    def reversed(self) -> "Changes":
        """The same edges with the opposite signs."""
        return self._replace(signs=-self.signs if len(self.signs) else np.full(self.size, -1, np.int8))

    def on(self, engine: Engine) -> "Changes":
        return Changes(
            engine.asarray(self.src), engine.asarray(self.dst), engine.asarray(self.signs), self.are_keys
        )


def deletions(engine: Engine, src: Array, dst: Array) -> Changes:
    return Changes(src, dst, engine.xp.full(len(src), -1, np.int8), True)


@inline
def ends_of(changes: Changes, change: int) -> tuple[Bits, Bits]:
    """The keys of a change's nodes. A key is a bijection of its code, so integer labels never collide."""
    if changes.are_keys:
        return changes.src[change], changes.dst[change]
    return mix(changes.src[change]), mix(changes.dst[change])


@inline
def sign_of(changes: Changes, change: int) -> int:
    return i64(changes.signs[change]) if len(changes.signs) > 0 else 1


@inline
def rank_of(seed: Bits, u: Bits, v: Bits) -> int:
    """An edge's place, from 0 to TOP_RANK, in the seed's random order of all possible edges."""
    return i64(mix((u + v) ^ seed) >> u64(1))
