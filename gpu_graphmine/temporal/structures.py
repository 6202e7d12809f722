"""Structures in flat arrays, and the bits that name their nodes and their steps."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.engine.bits import choice_bits, factorial_bits, integer_bits
from gpu_graphmine.engine.intrinsics import I32, I64
from gpu_graphmine.primitives.arrays import offsets_from_counts
from gpu_graphmine.temporal.snapshots import Grid

SHAPES = ("star", "full clique", "near clique", "full bipartite core", "near bipartite core", "chain")
STAR, CLIQUE, NEAR_CLIQUE, CORE, NEAR_CORE, CHAIN = range(6)
SIGNATURES = ("oneshot", "ranged", "periodic", "flickering", "constant")
_LEAST_PERIOD = 1.5


class Structures(NamedTuple):
    """Structure i is `items[starts[i]:]`: the nodes of one side, those of the other, and its rising steps.

    A star's first side is its hub. A clique and a chain have one side. Only a chain's nodes are in an order.
    """

    shapes: I64
    starts: I64
    lefts: I64
    rights: I64
    spans: I64
    items: I32

    @classmethod
    def packed(cls, shapes: Array, lefts: Array, rights: Array, spans: Array, items: Array) -> "Structures":
        columns = [
            np.broadcast_to(column, len(lefts)).astype(np.int64) for column in (shapes, lefts, rights, spans)
        ]
        starts = offsets_from_counts(cpu_engine(), columns[1] + columns[2] + columns[3])[:-1]
        return cls(columns[0], starts, columns[1], columns[2], columns[3], items.astype(np.int32))

    def take(self, rows: Array) -> "Structures":
        shapes, starts, lefts, rights, spans = (column[rows] for column in self[:5])
        return Structures.packed(
            shapes, lefts, rights, spans, self.items[stretches(starts, lefts + rights + spans)[1]]
        )


def joined(*parts: Structures) -> Structures:
    """Of packed ones."""
    shapes, _, lefts, rights, spans, items = map(np.concatenate, zip(*parts, strict=True))
    return Structures.packed(shapes, lefts, rights, spans, items)


def stretches(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """For each position in several stretches, the number of its stretch, and the position."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - offsets_from_counts(cpu_engine(), lengths)[:-1])[owners]


def shape_bits(found: Structures, grid: Grid) -> Array:
    nodes, lefts, rights = grid.nodes, found.lefts, found.rights
    sides = choice_bits(nodes, lefts) + choice_bits(nodes - lefts, rights)
    counts = integer_bits(lefts) * (found.shapes != STAR) + integer_bits(rights) * (rights > 0)
    return np.where(
        found.shapes == CHAIN, integer_bits(lefts - 1) + sides + factorial_bits(lefts), counts + sides
    )


def time_bits(found: Structures, grid: Grid) -> tuple[Array, Array]:
    """Each structure's signature, and its bits.

    Regular steps are the first, the last, and each one's deviation from even spacing. The table of those
    deviations is paid for; 0 is always in it, with the count that the others leave.
    """
    spans, firsts = found.spans, found.starts + found.lefts + found.rights
    owners, places = stretches(firsts, spans)
    begin, gaps = found.items[firsts].astype(np.int64), np.maximum(spans - 1, 1)
    length = found.items[firsts + spans - 1] - begin
    even = begin[owners] + (2 * (places - firsts[owners]) * length[owners] + gaps[owners]) // (
        2 * gaps[owners]
    )
    keys, counts = np.unique(
        owners * 2 * grid.steps + grid.steps + found.items[places] - even, return_counts=True
    )
    owners, deviations = keys // (2 * grid.steps), abs(keys % (2 * grid.steps) - grid.steps)
    each = counts * np.log2(spans[owners] / counts) + (deviations > 0) * (
        1 + integer_bits(deviations) + integer_bits(counts)
    )
    regular = (
        choice_bits(max(grid.steps, 2), 2)
        + np.bincount(owners, each, len(spans))
        + integer_bits(np.bincount(owners, minlength=len(spans)))
    )
    flickering = choice_bits(grid.steps, spans)
    cases = [spans == 1, spans == grid.steps, flickering < regular, length >= _LEAST_PERIOD * gaps]
    bits = np.select(
        cases[:2], [np.log2(grid.steps), 0.0], integer_bits(spans) + np.minimum(regular, flickering)
    )
    return np.select(cases, [0, 4, 3, 2], 1), bits
