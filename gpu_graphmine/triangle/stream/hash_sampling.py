"""The methods "auto" and "exact": an edge is stored exactly when its rank is at most a limit.

The sample is then a function of the set of live edges, whatever repeats or void deletions led to it. The
limit starts above every rank, and falls whenever more than the budget is stored at a check.

A change that closes wedges of weight W adds `W x (trust + (effective - trust) / q)` if its edge ranks within
the limit, and `W x trust` if not; q is the share of ranks within the limit. That is unbiased for any trust.
On a clean stream, trust 1 makes it ThinkD's estimate. An edge that comes r times is best served by 1 / r, so
trust is set from a sketch of all changes, which owes nothing to the sample and so adds no bias.
"""

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import I32, U8, U64, Bits, i64, kernel, popcount, u8, u64
from gpu_graphmine.primitives.arrays import offsets_from_counts
from gpu_graphmine.synchronization import defer_interrupt
from gpu_graphmine.triangle.stream import budget
from gpu_graphmine.triangle.stream.changes import TOP_RANK, Changes, ends_of, rank_of, sign_of
from gpu_graphmine.triangle.stream.index import ABSENT, MOST_RECORDS, SAMPLED, Sizes
from gpu_graphmine.triangle.stream.method import Method, Reading, Settings
from gpu_graphmine.triangle.stream.node_table import NodeTable
from gpu_graphmine.triangle.stream.recount import estimate_peak_bytes, recount_triangles, store_node_counts
from gpu_graphmine.triangle.stream.sums import MULTIPLICITIES, NET_INSERTIONS
from gpu_graphmine.triangle.stream.wedge_counting import sketch_multiplicities

_BLOCK = 64
_MIN_DEFERRED_CHANGES = 1 << 12
_MAX_PENDING_BATCHES = 1 << 10
# A recount, with the index that later changes need, costs as much as one change for this many stored edges.
_EDGES_PER_CHANGE_AT_BREAK_EVEN = 12
_PENDING_CHANGE_BYTES = 64  # of the workspace, which leaves the recount its share
_FIRST_BATCH = 1 << 16
_FIRST_REPEAT_CHECK = 4096
# Five standard errors of the sketch. Below this, a lower trust would gain next to nothing anyway.
_REPEAT_NOISE = 1.3
# Most triangles close while the limit is still higher, and repeats cancel in part. Calibrated on three real logs.
_POISSON_SHARE = 0.25


class HashSampling(Method):
    _FACTS: tuple[str, ...] = ("limit", "capacity", "until_check", "peak_net", "peak_excess")

    def __init__(self, engine: Engine, settings: Settings) -> None:
        super().__init__(engine, settings, budget.sum_copies(settings.memory))
        self.limit = TOP_RANK
        self.capacity = settings.budget or MOST_RECORDS
        self.store_bytes: int | None = None
        self.until_check = budget.headroom(self.capacity)
        """Changes within the limit that may still come before the sample's size is checked."""
        self.peak_net = self.peak_excess = 0.0
        self._pending: list[Changes] = []
        """Deferred changes. While all edges are stored, many changes cost less as one recount."""
        self._pending_count = 0

    @property
    def exact(self) -> bool:  # type: ignore[override]
        return self.limit == TOP_RANK

    @property
    def probability(self) -> float:
        return (self.limit + 1) / (TOP_RANK + 1)

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(array.nbytes for changes in self._pending for array in changes[:3])

    def confine(self, store_bytes: int, nodes: NodeTable) -> None:
        """Shrink to fit a number of bytes, which may only fall."""
        self.store_bytes = store_bytes
        capacity = budget.edges_within(store_bytes, timed=self.settings.window is not None)
        if self._pending and not self._has_space_to_defer(0, capacity, nodes):
            self.flush(nodes)
        if capacity < self.capacity:
            self.capacity = capacity
            self._check_size(nodes)
        if self.store.sizes.nbytes > store_bytes or self.store.sizes.records > self._get_max_records():
            self.store.rebuild(self._sizes(0))

    def advance(self, changes: Changes, times: Array | None, nodes: NodeTable) -> int:
        next_repeat_check = max(_FIRST_REPEAT_CHECK, 1 << self.position.bit_length())
        is_deferred = self._prepare_deferral(changes.size, nodes)
        if not is_deferred and not self.store.room:
            self.store.rebuild(self._sizes(int(self.probability * changes.size)))
        changes = changes.part(0, next_repeat_check - self.position)
        if is_deferred:
            taken = self._defer(changes)
        else:
            max_staged = min(self.store.room, self.until_check)
            changes = changes.part(0, int(1.02 * max_staged / self.probability) + _BLOCK)
            moments, taken = self._stage(changes, max_staged)
            self._apply(changes.part(0, taken), moments, times, nodes)
            self.until_check -= len(moments)
            del moments
        self.position += taken
        if self.position == next_repeat_check:
            self.peak_net, self.peak_excess = self._repeats()
        if not self.until_check:
            self._check_size(nodes)
        return taken

    def flush(self, nodes: NodeTable) -> None:
        if not self._pending:
            return
        result = None
        if self._pending_count >= max(
            _MIN_DEFERRED_CHANGES, self.store.live // _EDGES_PER_CHANGE_AT_BREAK_EVEN
        ):
            self.store.release_index()
            result = recount_triangles(self.store, self._pending)
        with defer_interrupt():
            self.is_interrupted = True
            if result is None:
                for changes in self._pending:
                    self._apply_deferred(changes, nodes)
            else:
                self.store = result.store
                store_node_counts(self.engine, result, nodes)
                self.sums.set_exact_total(int(result.counts.sum()) // 3)
            self._pending, self._pending_count, self.is_interrupted = [], 0, False

    def _prepare_deferral(self, change_count: int, nodes: NodeTable) -> bool:
        """Whether the next changes are to be deferred. If not, none is pending any longer."""
        if not self.exact or self.settings.window is not None:
            return False
        max_pending = max(self.engine.workspace_bytes // _PENDING_CHANGE_BYTES, 2 * self.store.live)
        is_full = self._pending_count >= max_pending or len(self._pending) >= _MAX_PENDING_BATCHES
        if self._pending and not is_full and self._has_space_to_defer(change_count, self.capacity, nodes):
            return True
        self.flush(nodes)
        return change_count >= _MIN_DEFERRED_CHANGES and self._has_space_to_defer(
            change_count, self.capacity, nodes
        )

    def _has_space_to_defer(self, change_count: int, capacity: int, nodes: NodeTable) -> bool:
        """Whether no size check could lower the limit, and a recount would stay within the memory."""
        edge_count = self.store.used + self._pending_count + change_count
        node_count = min(2 * edge_count, len(nodes.codes) or 2 * edge_count)
        needed_bytes = self.store.sizes.nbytes + estimate_peak_bytes(self.engine, edge_count, node_count)
        max_bytes = min(self.engine.memory_bytes // 2, self.store_bytes or self.engine.memory_bytes)
        return edge_count <= capacity and needed_bytes <= max_bytes

    def _defer(self, changes: Changes) -> int:
        """Advance all state but the store and the counts, exactly as applying the changes would."""
        if self.settings.method != "exact":
            self.engine.launch(sketch_multiplicities, changes.size, changes, self.seed, self.sums.tallies)
        self._pending.append(Changes(changes.src.copy(), changes.dst.copy(), changes.signs.copy(), False))
        self._pending_count += changes.size
        overshoot = int(self.engine.xp.count_nonzero(changes.src != changes.dst)) - self.until_check
        headroom = budget.headroom(self.capacity)
        self.until_check = -overshoot if overshoot < 0 else headroom - overshoot % headroom
        return changes.size

    def _apply_deferred(self, changes: Changes, nodes: NodeTable) -> None:
        while changes.size:
            if not self.store.room:
                self.store.rebuild(self._sizes(changes.size))
            moments, taken = self._stage(changes.part(0, self.store.room), self.store.room)
            self.store.open(moments)
            self._count_closed_wedges(changes.part(0, taken), self._build_parameters(), nodes)
            self.store.commit()
            changes = changes.part(taken)

    def reading(self, nodes: NodeTable) -> Reading:
        self.flush(nodes)
        net, excess = self._repeats()
        trust = net / (net + excess)
        return Reading(trust, self.probability ** (-2 if trust == 1 else -3))

    def variance(self, reading: Reading) -> float:
        """With repeats, a triangle wholly in the sample moves the estimate far, up or down. A sample that happens
        to hold few of them cannot show that, so the variance has a floor: that of a Poisson count of them.
        """
        unseen = (reading.sighting - 1) * self.sums.total(reading.trust) if 0 < reading.trust < 1 else 0.0
        return max(super().variance(reading), _POISSON_SHARE * unseen)

    def sampling_rate(self) -> float | None:
        return self.probability if self.exact or self._repeats()[1] else None

    def _stage(self, changes: Changes, max_staged: int) -> tuple[Array, int]:
        """Stage the first `max_staged` changes within the limit. Returns their moments and the batch's length."""
        engine, blocks = self.engine, -(-changes.size // _BLOCK)
        masks, counts = engine.xp.empty(blocks, np.uint64), engine.xp.empty(blocks, np.uint8)
        engine.launch(
            _mask_sampled, blocks, changes, self.seed, self.limit, masks, counts, work=changes.size // 2
        )
        offsets = offsets_from_counts(engine, counts, np.int32)
        moments = engine.xp.empty(min(int(offsets[-1]), max_staged), np.int32)
        near, far = self.store.stage(len(moments))
        engine.launch(_stage_sampled, blocks, changes, masks, offsets, near, far, moments, work=len(moments))
        return moments, (int(moments[-1]) >> 2) + 1 if len(moments) == max_staged else changes.size

    def _apply(self, changes: Changes, moments: Array, times: Array | None, nodes: NodeTable) -> None:
        self.store.open(moments)
        watch = self.settings.method != "exact"
        self._count_closed_wedges(
            changes,
            self._build_parameters(limit=self.limit, probability=self.probability, watch_repeats=watch),
            nodes,
        )
        self.store.commit()

    def _repeats(self) -> tuple[float, float]:
        """The most net insertions so far, and the most by which the edges' squared net counts exceeded them.

        Each edge of a clean stream has a net count of 0 or 1. Peaks are kept because repeated insertions
        and repeated deletions can cancel later.
        """
        rows = self.sums.rows()
        net, squares = float(rows[NET_INSERTIONS].sum()), float(np.square(rows[MULTIPLICITIES]).sum())
        excess = squares - net if squares > _REPEAT_NOISE * net else 0.0
        return max(self.peak_net, net, 1.0), max(self.peak_excess, excess)

    def _check_size(self, nodes: NodeTable) -> None:
        self.until_check = budget.headroom(self.capacity)
        if self.store.live > self.capacity and self.settings.method != "exact":
            self._thin(nodes)
            self.store.rebuild(self._sizes(self.until_check), self.seed, self.limit)

    def _thin(self, nodes: NodeTable) -> None:
        self.store.release_index()
        self._lower_limit()

    def _lower_limit(self) -> None:
        """Set the limit just under the first rank that does not fit, which keeps estimates unbiased."""
        ranks = self.store.ranks(self.seed)
        ranks.partition(self.capacity)
        self.limit = int(ranks[self.capacity]) - 1

    def _get_max_records(self) -> int:
        return self.capacity + budget.headroom(self.capacity)

    def _sizes(self, requested: int) -> Sizes:
        sizes = self._roomy_sizes(min(requested, _FIRST_BATCH))
        if self.settings.method == "exact":
            return sizes
        records = min(sizes.records, self._get_max_records())
        timed = self.settings.window is not None
        return budget.fastest_sizes(
            records, min(sizes.recent, records), self.capacity, self.store_bytes, timed
        )


@kernel
def _mask_sampled(block: int, changes: Changes, seed: Bits, limit: int, masks: U64, counts: U8) -> None:
    mask = u64(0)
    for change in range(block * _BLOCK, min((block + 1) * _BLOCK, len(changes.src))):
        u, v = ends_of(changes, change)
        mask |= u64((rank_of(seed, u, v) <= limit) & (u != v)) << u64(change - block * _BLOCK)
    masks[block], counts[block] = mask, u8(popcount(mask))


@kernel
def _stage_sampled(
    block: int, changes: Changes, masks: U64, offsets: I32, near: U64, far: U64, moments: I32
) -> None:
    mask, position = masks[block], i64(offsets[block])
    while mask != u64(0) and position < len(moments):
        change = block * _BLOCK + popcount(~mask & (mask - u64(1)))
        near[position], far[position] = ends_of(changes, change)
        moments[position] = (change << 2) | (SAMPLED if sign_of(changes, change) > 0 else ABSENT)
        mask, position = mask & (mask - u64(1)), position + 1
