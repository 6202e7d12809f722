"""A binary min-heap of numbered items whose keys only fall, for host loops. Equal keys go by number.

Several heaps may share the arrays, each with a stretch of `items` that begins at `first`.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine.intrinsics import F64, I32, inline


class Heaps(NamedTuple):
    keys: F64
    items: I32
    places: I32
    """Of each item in `items`, or -1 once it has been taken."""

    @classmethod
    def with_room(cls, items: int) -> "Heaps":
        return cls(np.zeros(items), np.empty(items, np.int32), np.empty(items, np.int32))


@inline
def _is_before(heaps: Heaps, one: int, other: int) -> bool:
    return heaps.keys[one] < heaps.keys[other] or (heaps.keys[one] == heaps.keys[other] and one < other)


@inline
def lift(heaps: Heaps, first: int, item: int, place: int) -> None:
    """Put an item at a free place, or as far above it as its key belongs."""
    while place > first and _is_before(heaps, item, heaps.items[first + ((place - first - 1) >> 1)]):
        above = first + ((place - first - 1) >> 1)
        heaps.items[place], heaps.places[heaps.items[above]] = heaps.items[above], place
        place = above
    heaps.items[place], heaps.places[item] = item, place


@inline
def take_least(heaps: Heaps, first: int, size: int) -> int:
    """The gap sinks to the bottom, and the last item rises from there, which it seldom does far."""
    least, place, last = heaps.items[first], first, first + size - 1
    while 2 * place - first + 1 < last:
        child = 2 * place - first + 1
        if child + 1 < last and _is_before(heaps, heaps.items[child + 1], heaps.items[child]):
            child += 1
        heaps.items[place], heaps.places[heaps.items[child]] = heaps.items[child], place
        place = child
    lift(heaps, first, heaps.items[last], place)
    heaps.places[least] = -1
    return least
