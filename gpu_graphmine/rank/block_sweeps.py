"""The sweep of `sweeps.py` for a block of vectors, which reads each arc once for all of them.

A lane keeps to its own columns, so lanes never wait for each other.
"""

from typing import NamedTuple

from gpu_graphmine.engine.intrinsics import (
    I32,
    LANES,
    Array,
    F32Table,
    F64Table,
    Shared,
    f64,
    fabs,
    i64,
    inline,
    kernel,
    lane,
    prefetch,
    relaxed_load,
    relaxed_store,
)
from gpu_graphmine.rank.sweeps import (
    CHANGE,
    RESTARTED,
    SUM_COUNT,
    TOTAL,
    Nodes,
    Sweep,
    add_segment,
    get_strength,
    publish_sum,
)
from gpu_graphmine.rank.tile_layout import END_ENTRY, END_ROW, FIRST_ENTRY, FIRST_ROW, GROUP, LONG_ROW, Arcs

MAX_BLOCK_WIDTH = 64
# The rows of a worker's scratch table: the sums, then these. The last keeps CPU threads off one cache line.
_PULLED, _STRENGTH, _PADDING = range(SUM_COUNT, SUM_COUNT + 3)
SCRATCH_ROWS = _PADDING + 1
_PREFETCH_DISTANCE = 16


class Teleports(NamedTuple):
    """Row r restarts with `probabilities[slots[r]]`, or never if its slot is negative."""

    slots: I32
    probabilities: F64Table


class BlockSweep(NamedTuple):
    sweep: Sweep
    arcs: Arcs
    nodes: Nodes
    teleports: Teleports


@inline
def _get_sources(arcs: Arcs, entry: int) -> tuple[int, int, int, int]:
    sources = arcs.sources
    return i64(sources[entry]), i64(sources[entry + 1]), i64(sources[entry + 2]), i64(sources[entry + 3])


@inline
def _sum_values(known: Array, rows: tuple[int, int, int, int], column: int) -> float:
    low = relaxed_load(known, (rows[0], column)) + relaxed_load(known, (rows[1], column))
    return f64(low + (relaxed_load(known, (rows[2], column)) + relaxed_load(known, (rows[3], column))))


@inline
def _get_weights(arcs: Arcs, entry: int) -> tuple[float, float, float, float]:
    return arcs.weights[entry], arcs.weights[entry + 1], arcs.weights[entry + 2], arcs.weights[entry + 3]


@inline
def _sum_weighted_values(
    known: Array, rows: tuple[int, int, int, int], weights: tuple[float, float, float, float], column: int
) -> float:
    low = weights[0] * f64(relaxed_load(known, (rows[0], column)))
    low += weights[1] * f64(relaxed_load(known, (rows[1], column)))
    high = weights[2] * f64(relaxed_load(known, (rows[2], column)))
    return low + (high + weights[3] * f64(relaxed_load(known, (rows[3], column))))


@inline
def _prefetch_group(arcs: Arcs, known: Array, entry: int, values_per_line: int) -> None:
    """A group is more work than a CPU's reorder buffer spans, so it would wait for each group in turn."""
    later_entry = min(entry + _PREFETCH_DISTANCE, len(arcs.sources) - GROUP)
    for column in range(0, known.shape[1], values_per_line):
        for member in range(GROUP):
            prefetch(known, (i64(arcs.sources[later_entry + member]), column))


@inline
def _pull_range(
    arcs: Arcs, known: Array, first: int, end: int, scratch: F64Table, values_per_line: int
) -> None:
    """A CPU vectorizes over the columns. A GPU lane loops over the arcs, with its sum in a register."""
    width = known.shape[1]
    if LANES == 1:
        for entry in range(first, end, GROUP):
            _prefetch_group(arcs, known, entry, values_per_line)
            rows = _get_sources(arcs, entry)
            if len(arcs.weights) == 0:
                for column in range(width):
                    scratch[_PULLED, column] += _sum_values(known, rows, column)
            else:
                weights = _get_weights(arcs, entry)
                for column in range(width):
                    scratch[_PULLED, column] += _sum_weighted_values(known, rows, weights, column)
    elif lane() < width:
        pulled = 0.0
        if len(arcs.weights) == 0:
            for entry in range(first, end, GROUP):
                pulled += _sum_values(known, _get_sources(arcs, entry), lane())
        else:
            for entry in range(first, end, GROUP):
                pulled += _sum_weighted_values(
                    known, _get_sources(arcs, entry), _get_weights(arcs, entry), lane()
                )
        scratch[_PULLED, lane()] = pulled


@inline
def _relax_row(block: BlockSweep, values: Array, row: int, first: int, end: int, scratch: F64Table) -> None:
    """Update every `LANES`-th column of a row from `first` on, and clear what it has pulled."""
    sweep, nodes, teleports = block.sweep, block.nodes, block.teleports
    slot = i64(teleports.slots[row])
    if slot >= 0:
        for column in range(first, end, LANES):
            restart = scratch[_STRENGTH, column] * teleports.probabilities[slot, column]
            scratch[_PULLED, column] += restart / sweep.alpha
    gain, mass, restart_fraction = sweep.alpha * nodes.gain[row], nodes.mass[row], nodes.restart_fraction[row]
    factor = 1.0 + sweep.over_relaxation * f64(nodes.reciprocity[row])
    for column in range(first, end, LANES):
        value = f64(relaxed_load(values, (row, column)))
        gap = scratch[_PULLED, column] * gain - value
        value += factor * gap
        relaxed_store(values, (row, column), value)
        scratch[_PULLED, column] = 0.0
        scratch[CHANGE, column] += fabs(gap) * mass
        scratch[TOTAL, column] += value * mass
        scratch[RESTARTED, column] += value * mass * restart_fraction


@inline
def _sweep_run(
    run: int,
    block: BlockSweep,
    known: Array,
    values: Array,
    scratch: F64Table,
    step: int,
    values_per_line: int,
) -> None:
    sweep, arcs, width = block.sweep, block.arcs, values.shape[1]
    end = min((run + 1) * sweep.run_length, len(sweep.tiles))
    for column in range(lane(), width, LANES):
        scratch[_STRENGTH, column] = get_strength(sweep, step, column)
    for position in range(run * sweep.run_length, end):
        tile = sweep.tiles[position]
        long_row = arcs.tiles[tile, LONG_ROW]
        first_entry, end_entry = arcs.tiles[tile, FIRST_ENTRY], arcs.tiles[tile, END_ENTRY]
        for row in range(arcs.tiles[tile, FIRST_ROW], arcs.tiles[tile, END_ROW]):
            row_end = min(arcs.starts[row + 1], end_entry)
            _pull_range(arcs, known, first_entry, row_end, scratch, values_per_line)
            first_entry = row_end
            if long_row < 0:
                _relax_row(block, values, row, lane(), width, scratch)
            else:
                for column in range(lane(), width, LANES):
                    is_last, pulled = add_segment(sweep, arcs, long_row, column, scratch[_PULLED, column])
                    scratch[_PULLED, column] = pulled
                    if is_last:
                        _relax_row(block, values, row, column, column + 1, scratch)
        if LANES == 1 or position == end - 1:
            for kind in range(SUM_COUNT):
                for column in range(lane(), width, LANES):
                    publish_sum(sweep, step, run, tile, kind * width + column, scratch[kind, column])
                    scratch[kind, column] = 0.0


@kernel(lanes=MAX_BLOCK_WIDTH, fastmath=True)
def sweep_block(
    run: int, block: BlockSweep, known: F64Table, values: F64Table, scratch: Shared[F64Table], step: int
) -> None:
    _sweep_run(run, block, known, values, scratch, step, 8)


@kernel(lanes=MAX_BLOCK_WIDTH, fastmath=True)
def sweep_block_float32(
    run: int, block: BlockSweep, known: F32Table, values: F32Table, scratch: Shared[F64Table], step: int
) -> None:
    """A block's sweep is bound by memory traffic, which float32 values halve."""
    _sweep_run(run, block, known, values, scratch, step, 16)
