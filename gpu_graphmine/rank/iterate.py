"""The linear system of a walk, and an approximate solution that sweeps improve."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import (
    F32,
    F64,
    I32,
    LANES,
    WARP,
    F64Table,
    Tally,
    f64,
    i64,
    kernel,
    lane,
    lane_add,
)
from gpu_graphmine.primitives.arrays import sum_tallies
from gpu_graphmine.rank.block_sweeps import (
    SCRATCH_ROWS,
    BlockSweep,
    Teleports,
    sweep_block,
    sweep_block_float32,
)
from gpu_graphmine.rank.checks import Seeds
from gpu_graphmine.rank.sweeps import (
    CHANGE,
    SUM_COPIES,
    SUM_COUNT,
    Nodes,
    Sweep,
    Teleport,
    sweep_vector,
    sweep_vector_float32,
)
from gpu_graphmine.rank.tile_layout import MAX_WARP_TILE_GROUPS, Layout

# Sweeps come in dozens, and each wakes the threads anew: small graphs are quicker on one.
_ARCS_PER_STEP = 8
_RUNS_PER_THREAD, _RUNS_PER_GPU_WORKER = 16, 4
_CACHE_LINE = 64
_NODES_PER_STRIP = 32


class System(NamedTuple):
    """x = alpha P x + (the score that restarts) v, where no column of P sums to more than 1.

    `symmetric` says that P is the walk on an undirected graph, so that its eigenvalues are real.
    """

    layout: Layout
    alpha: float
    nodes: Nodes
    symmetric: bool
    uniform_strength: float
    """The score that restarts in a step from the uniform distribution."""


def build_system(layout: Layout, alpha: float, nodes: Nodes, symmetric: bool) -> System:
    """`nodes` is indexed by node id."""
    if layout.row_nodes is not None:
        nodes = Nodes(*(column[layout.row_nodes] for column in nodes))
    return System(layout, alpha, nodes, symmetric, float(nodes.restart_fraction.mean()))


class Iterate:
    """One column of values for each seed set, starting at the seeds. A single `None` stands for all nodes.

    With `is_float32`, the values have that type until `widen`, and their sweeps prove no error bound.
    """

    def __init__(self, system: System, seed_sets: Sequence[Seeds | None], is_float32: bool) -> None:
        layout = system.layout
        self.system, self.engine, self.width = system, layout.engine, len(seed_sets)
        self.is_float32 = is_float32
        engine, xp, size = self.engine, self.engine.xp, (layout.num_nodes + 1) * self.width
        # First touches of fresh memory cost as much as several sweeps, so float32 values use the scores' buffer.
        self._score_buffer = _allocate_aligned(engine, size)
        values = self._score_buffer.view(np.float32)[:size] if is_float32 else _allocate_aligned(engine, size)
        self.values = values.reshape(-1, self.width)
        self._all_tiles = xp.arange(len(layout.tile_costs))
        self._tile_sums = (
            None if engine.is_asynchronous else xp.zeros((len(self._all_tiles), SUM_COUNT * self.width))
        )
        long_row_shape = (len(layout.arcs.segment_counts), self.width)
        self._segment_state = xp.zeros(long_row_shape), xp.zeros(long_row_shape, np.int64)
        scratch_size = MAX_WARP_TILE_GROUPS if self.width == 1 else SCRATCH_ROWS * self.width
        self._scratch = engine.shared(scratch_size, np.float64)
        self._teleport: Any
        sets = [seeds for seeds in seed_sets if seeds is not None]
        self.first_strengths = self._start_at_seeds(sets) if sets else self._start_uniformly()

    def _start_uniformly(self) -> Array:
        xp, node_count = self.engine.xp, self.system.layout.num_nodes
        self._teleport = Teleport(xp.empty(0), 1 / node_count)
        xp.divide(1 / node_count, self.system.nodes.mass, out=self.values[:node_count, 0])
        return np.array([self.system.uniform_strength])

    def _start_at_seeds(self, sets: list[Seeds]) -> Array:
        engine, xp, layout, nodes = self.engine, self.engine.xp, self.system.layout, self.system.nodes
        host_members = np.concatenate([seeds.nodes for seeds in sets])
        host_probabilities = np.concatenate([seeds.shares for seeds in sets])
        host_columns = np.repeat(np.arange(self.width), [len(seeds.nodes) for seeds in sets])
        rows, probabilities, columns = map(engine.asarray, (host_members, host_probabilities, host_columns))
        if layout.node_rows is not None:
            rows = layout.node_rows[rows]
        self.values[rows, columns] = (probabilities / nodes.mass[rows]).astype(self.values.dtype)
        if self.width == 1:
            self._teleport = Teleport(xp.zeros(layout.num_nodes), 0.0)
            self._teleport.probabilities[rows] = probabilities
        else:
            members, host_slots = np.unique(host_members, return_inverse=True)
            slots = engine.asarray(host_slots, np.int32)
            self._teleport = Teleports(
                xp.full(layout.num_nodes, -1, np.int32), xp.zeros((len(members), self.width))
            )
            self._teleport.slots[rows] = slots
            self._teleport.probabilities[slots, columns] = probabilities
        return np.bincount(host_columns, host_probabilities * engine.to_host(nodes.restart_fraction[rows]))

    def sweep(
        self,
        strengths: Array,
        over_relaxation: float = 0.0,
        *,
        tiles: Array = None,
        known: Array = None,
        count: int = 1,
        follows_restarts: bool = False,
    ) -> Array:
        """Enqueue `count` sweeps of all tiles or some. `read_sums` takes the result.

        Only an asynchronous engine takes a `count` over 1, and only a synchronous one takes `tiles`.
        """
        engine, system, layout = self.engine, self.system, self.system.layout
        tiles = self._all_tiles if tiles is None else tiles
        known = self.values if known is None else known
        sums = self._tile_sums
        if self.width > 1:
            routine = sweep_block_float32 if self.is_float32 else sweep_block
        else:
            routine = sweep_vector_float32 if self.is_float32 else sweep_vector
        work = (
            (len(layout.arcs.sources) + 4 * layout.num_nodes)
            * self.width
            * len(tiles)
            // len(self._all_tiles)
        )
        run_count = _RUNS_PER_THREAD * engine.threads
        if sums is None:
            sums = engine.xp.zeros((count * SUM_COPIES, SUM_COUNT * self.width))
            run_count = _RUNS_PER_GPU_WORKER * engine.count_workers(routine, work, routine.lanes or WARP)
        run_length = -(-len(tiles) // run_count)
        settings = (
            tiles,
            run_length,
            system.alpha,
            over_relaxation,
            engine.asarray(strengths),
            follows_restarts,
        )
        common = Sweep(*settings, sums, *self._segment_state), layout.arcs, system.nodes, self._teleport
        args: tuple[Any, ...]
        if self.width > 1:
            scratch = self._scratch.reshape(len(self._scratch), SCRATCH_ROWS, self.width)
            args = BlockSweep(*common), known, self.values, scratch
        else:
            args = *common, known.ravel(), self.values.ravel(), self._scratch
        engine.launch_steps(
            routine, -(-len(tiles) // run_length), range(count), *args, work=work // _ARCS_PER_STEP
        )
        return sums

    def read_sums(self, sums: Array) -> Array:
        """The sums over all tiles on the host, indexed by `[sweep, kind, column]`."""
        rows_per_sweep = SUM_COPIES if self._tile_sums is None else len(sums)
        return self.engine.to_host(sums).reshape(-1, rows_per_sweep, SUM_COUNT, self.width).sum(axis=1)

    def widen(self) -> None:
        narrow_values, self.is_float32 = self.values.ravel(), False
        values = _allocate_aligned(self.engine, len(narrow_values))
        self.engine.launch(_widen_values, len(values), narrow_values, values, work=len(values) // 4)
        self.values = values.reshape(-1, self.width)

    def get_tile_changes(self) -> Array:
        """How far each tile was from the fixed point when last swept, over all columns."""
        assert self._tile_sums is not None
        return self._tile_sums.reshape(-1, SUM_COUNT, self.width)[:, CHANGE].sum(axis=1)

    def compute_scores(self) -> Array:
        """A row of scores for each column, summing to 1. Dropping negative scores never adds to the error."""
        engine, layout = self.engine, self.system.layout
        scores = self._score_buffer[: self.width * layout.num_nodes].reshape(self.width, -1)
        node_rows = engine.xp.empty(0, np.int32) if layout.node_rows is None else layout.node_rows
        totals, strip_count = (
            engine.tallies(self.width + 16, np.float64),
            -(-layout.num_nodes // _NODES_PER_STRIP),
        )
        arrays = (self.values, self.system.nodes.mass, node_rows, scores, totals)
        engine.launch(_write_scores, strip_count, *arrays, work=scores.size // 4)
        scores *= 1 / sum_tallies(totals)[: self.width, None]
        return scores


def _allocate_aligned(engine: Engine, size: int) -> Array:
    """Zeros that start on a cache line, so that a row of a block spans no extra line. CuPy aligns by itself."""
    buffer = engine.xp.zeros(size + _CACHE_LINE)
    offset = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize if isinstance(buffer, np.ndarray) else 0
    return buffer[offset : offset + size]


@kernel
def _widen_values(index: int, narrow_values: F32, values: F64) -> None:
    values[index] = f64(narrow_values[index])


@kernel(lanes=WARP)
def _write_scores(
    strip: int, values: F64Table, mass: F64, node_rows: I32, scores: F64Table, totals: Tally[F64]
) -> None:
    """Transpose a strip of nodes, which stays in cache from one column to the next."""
    first = strip * _NODES_PER_STRIP
    for column in range(values.shape[1]):
        total = 0.0
        for node in range(first + lane(), min(first + _NODES_PER_STRIP, scores.shape[1]), LANES):
            row = i64(node_rows[node]) if len(node_rows) > 0 else node
            score = max(values[row, column] * mass[row], 0.0)
            scores[column, node] = score
            total += score
        lane_add(totals, column, total)
