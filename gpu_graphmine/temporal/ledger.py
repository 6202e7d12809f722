"""The exact code length of a growing summary. Each trial depends on those before, so this runs on the host.

A full structure claims that its cells are edges. A near one spells its cells out, in each of its steps, but
for those that an earlier one has. Each snapshot then lists its wrong claims, and the edges that nothing claims.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, cpu_engine
from gpu_graphmine.engine.bits import choice_bits, integer_bits
from gpu_graphmine.engine.hashing import below, mix
from gpu_graphmine.engine.intrinsics import F64, I64, I64Table, host_loop, inline, log, prefetch, u64
from gpu_graphmine.temporal.snapshots import Grid, cell_of
from gpu_graphmine.temporal.structures import (
    CHAIN,
    NEAR_CLIQUE,
    NEAR_CORE,
    SHAPES,
    SIGNATURES,
    Structures,
    shape_bits,
    time_bits,
)

EDGE, CLAIMED, SPELLED = 1, 2, 4
_COVERED, _SPELLED, _WRONG, _UNEXPLAINED, _EDGES = range(5)
_PHRASES = len(SHAPES) * len(SIGNATURES)
_SAMPLE, _FULLEST, _LG_E = 256, 0.7, 1.4426950408889634


class _Books(NamedTuple):
    grid: Grid
    cells: I64
    """A hash table of the cells that are edges or covered, each above the three bits of its state."""
    counts: I64Table
    """For each step, its covered and spelled cells, its wrong claims and its unexplained edges."""
    phrases: I64
    room: I64


class _Trials(NamedTuple):
    found: Structures
    phrases: I64
    bits: F64
    """Of naming each structure; then what it saved, if it was kept, and otherwise not a number."""
    header_bits: F64
    """What one more structure adds to the header, by the number kept of these."""
    least_new: float
    must_save: bool
    most: int
    changes: I64Table


class Ledger:
    def __init__(self, grid: Grid, edges: Array) -> None:
        counts = np.zeros((grid.steps, 4), np.int64)
        counts[:, _UNEXPLAINED] = np.bincount(edges % grid.steps, minlength=grid.steps)
        self._books = _Books(
            grid, edges << 3 | EDGE, counts, np.zeros(_PHRASES, np.int64), np.zeros(1, np.int64)
        )
        self._rehash(len(edges) // 2 + 1024)
        self.baseline_bits = float(integer_bits(1)) + _error_bits(self._books)

    def _rehash(self, more: int) -> None:
        old = self._books
        count = np.count_nonzero(old.cells)
        slots = int((count + more) / _FULLEST) + 2
        self._books = old._replace(cells=np.zeros(slots, np.int64), room=np.array([more]))
        _enter(self._books, old.cells)

    def cells(self, mask: int, state: int) -> Array:
        """The sorted cells whose state, under a mask, is the one given."""
        return cpu_engine().sort(self._books.cells[self._books.cells.astype(np.uint8) & mask == state] >> 3)

    def offer(self, found: Structures, least_new: float, must_save: bool, most: int) -> Array:
        """Try structures in order, and keep up to `most` whose edges are new by that share.

        Returns the bits that each saved, or not a number for one that was not kept.
        """
        grid, kept = self._books.grid, self._books.phrases.sum() + np.arange(len(found.shapes) + 1)
        signatures, bits = time_bits(found, grid)
        header = np.diff(
            integer_bits(kept + 1)
            + choice_bits(kept + _PHRASES - 1, _PHRASES - 1)
            + kept * np.log2(np.maximum(kept, 1))
        )
        naming, phrases = bits + shape_bits(found, grid), found.shapes * len(SIGNATURES) + signatures
        trials = _Trials(
            found, phrases, naming, header, least_new, must_save, most, np.zeros((grid.steps, 5), np.int64)
        )
        done = accepted = 0
        while done < len(phrases):
            done, accepted, wanted = _try_in_order(self._books, trials, done, accepted)
            if wanted:
                self._rehash(wanted + len(self._books.cells) // 2)
        return trials.bits


@inline
def _first_slot(books: _Books, cell: int) -> int:
    return below(mix(u64(cell)), len(books.cells))


@inline
def _slot_of(books: _Books, cell: int) -> int:
    slot = _first_slot(books, cell)
    while books.cells[slot] >> 3 != cell and books.cells[slot] != 0:
        slot = slot + 1 if slot + 1 < len(books.cells) else 0
    return slot


@host_loop
def _enter(books: _Books, words: I64) -> None:
    for at in range(len(words)):
        prefetch(books.cells, _first_slot(books, words[min(at + 16, len(words) - 1)] >> 3))
        if words[at] != 0:
            books.cells[_slot_of(books, words[at] >> 3)] = words[at]


@inline
def _x_lg_x(value: int) -> float:
    return value * log(max(value, 1)) * _LG_E


@inline
def _listing_bits(cells: int, ones: int) -> float:
    """How many of some cells are 1, and which."""
    zeros = (cells - ones) * np.log1p(ones / max(cells - ones, 1))
    return (log(cells + 1) + ones * log(max(cells, 1) / max(ones, 1)) + zeros) * _LG_E


@inline
def _step_bits(books: _Books, step: int, changes: I64Table, sign: int) -> float:
    covered = books.counts[step, _COVERED] + sign * changes[step, _COVERED]
    claimed = covered - books.counts[step, _SPELLED] - sign * changes[step, _SPELLED]
    wrong = books.counts[step, _WRONG] + sign * changes[step, _WRONG]
    unexplained = books.counts[step, _UNEXPLAINED] + sign * changes[step, _UNEXPLAINED]
    return _listing_bits(claimed, wrong) + _listing_bits(
        books.grid.nodes * (books.grid.nodes - 1) // 2 - covered, unexplained
    )


@host_loop
def _error_bits(books: _Books) -> float:
    bits = 0.0
    for step in range(books.grid.steps):
        bits += _step_bits(books, step, books.counts, 0)
    return bits


@inline
def _visit(books: _Books, trials: _Trials, item: int, writes: bool) -> int:
    """Count what a structure changes in each step, or with `writes` mark its cells. Returns its edges."""
    found, changes, edges = trials.found, trials.changes, 0
    shape, start, lefts, rights = (
        found.shapes[item],
        found.starts[item],
        found.lefts[item],
        found.rights[item],
    )
    is_near, size = shape == NEAR_CLIQUE or shape == NEAR_CORE, lefts + rights
    for one in range(lefts):
        for other in range(lefts if rights else one + 1, min(one + 2, size) if shape == CHAIN else size):
            for at in range(start + size, start + size + found.spans[item]):
                step = found.items[at]
                cell = cell_of(books.grid, found.items[start + one], found.items[start + other], step)
                later = found.items[start + min(other + 1 + 8 // found.spans[item], size - 1)]
                prefetch(
                    books.cells,
                    _first_slot(books, cell_of(books.grid, found.items[start + one], later, step)),
                )
                slot = _slot_of(books, cell)
                state = books.cells[slot] & 7
                edges += state & EDGE
                if writes:
                    books.room[0] -= state == 0
                    books.cells[slot] = cell << 3 | state | (SPELLED if is_near else CLAIMED)
                elif not state & SPELLED:
                    is_new, is_edge = not state & CLAIMED, state & EDGE
                    changes[step, _COVERED] += is_new
                    changes[step, _UNEXPLAINED] -= is_new * is_edge
                    changes[step, _WRONG] += (1 - is_edge) * (is_new - is_near)
                    changes[step, _SPELLED] += is_near
                    changes[step, _EDGES] += is_near * is_edge
    return edges


@inline
def _looks_old(books: _Books, trials: _Trials, item: int) -> bool:
    """Many seeds grow into one large structure. A sample of cells shows most repeats, at a fraction of the cost."""
    found, edges, unexplained = trials.found, 0, 0
    start, lefts, rights, span = found.starts[item], found.lefts[item], found.rights[item], found.spans[item]
    if found.shapes[item] == CHAIN or lefts * (rights or lefts // 2) * span < 4 * _SAMPLE:
        return False
    for draw in range(0, 3 * _SAMPLE, 3):
        one = found.items[start + below(mix(u64(draw + 1)), lefts)]
        other = found.items[start + (lefts if rights else 0) + below(mix(u64(draw + 2)), rights or lefts)]
        step = found.items[start + lefts + rights + below(mix(u64(draw + 3)), span)]
        state = books.cells[_slot_of(books, cell_of(books.grid, one, other, step))] & 7
        edges, unexplained = edges + (state & EDGE), unexplained + (state == EDGE)
    return unexplained < trials.least_new * edges - 1.5 * edges**0.5


@host_loop
def _try_in_order(books: _Books, trials: _Trials, first: int, accepted: int) -> tuple[int, int, int]:
    """Returns how far it came, how many it has kept, and the room that it lacks."""
    found, changes = trials.found, trials.changes
    for item in range(first, len(trials.phrases)):
        if accepted >= trials.most or _looks_old(books, trials, item):
            trials.bits[item] = np.nan
            continue
        steps, phrase = found.starts[item] + found.lefts[item] + found.rights[item], trials.phrases[item]
        for at in range(steps, steps + found.spans[item]):
            for column in range(changes.shape[1]):
                changes[found.items[at], column] = 0
        edges, new_edges, new_cells = _visit(books, trials, item, False), 0, 0
        saved = (
            _x_lg_x(books.phrases[phrase] + 1)
            - _x_lg_x(books.phrases[phrase])
            - trials.header_bits[accepted]
            - trials.bits[item]
        )
        for at in range(steps, steps + found.spans[item]):
            step = found.items[at]
            saved += _step_bits(books, step, changes, 0) - _step_bits(books, step, changes, 1)
            saved -= _listing_bits(changes[step, _SPELLED], changes[step, _EDGES])
            new_edges, new_cells = (
                new_edges - changes[step, _UNEXPLAINED],
                new_cells + changes[step, _COVERED],
            )
        if new_edges < trials.least_new * edges or (trials.must_save and saved <= 0.0):
            saved = np.nan
        elif new_cells - new_edges > books.room[0]:
            return item, accepted, new_cells
        else:
            _visit(books, trials, item, True)
            for at in range(steps, steps + found.spans[item]):
                for column in range(4):
                    books.counts[found.items[at], column] += changes[found.items[at], column]
            books.phrases[phrase], accepted = books.phrases[phrase] + 1, accepted + 1
        trials.bits[item] = saved
    return len(trials.phrases), accepted, 0
