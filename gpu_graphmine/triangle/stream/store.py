"""The edges that a counter holds, with batches of timed status changes. `index` explains the layout."""

import contextlib
from collections.abc import Iterator

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.hashing import below
from gpu_graphmine.engine.intrinsics import (
    F64,
    I32,
    I64,
    U8,
    U64,
    Bits,
    Tally,
    atomic_add,
    atomic_cas,
    atomic_exchange,
    atomic_or,
    i64,
    inline,
    kernel,
    prefetch,
    relaxed_load,
    relaxed_store,
    tally,
    u8,
    u32,
)
from gpu_graphmine.errors import InputError
from gpu_graphmine.primitives.arrays import offsets_from_counts
from gpu_graphmine.triangle.stream.changes import TOP_RANK, rank_of
from gpu_graphmine.triangle.stream.index import (
    ABSENT,
    FORWARD,
    HEAD,
    MOST_RECORDS,
    RECENT,
    RECORDS_IN_CACHE,
    REVERSE,
    STATUS,
    TOUCHED,
    Index,
    Sizes,
    bit_of,
    bucket_of,
    event_of,
    filter_place,
    next_slot,
    record_in,
    tagged,
)

_LOOK_AHEAD = 12
_NO_SEED = np.uint64(0)


class EdgeStore:
    """A batch is: `stage` the edges, `open` it, run kernels that read `index`, then `commit`."""

    def __init__(self, engine: Engine, near: Array, far: Array, states: Array, stamps: Array | None) -> None:
        self.engine = engine
        self._columns = {"near": near, "far": far, "states": states} | (
            {} if stamps is None else {"stamps": stamps}
        )
        self._index: Index | None = None
        self.used = self.live = len(near)
        self.sizes = Sizes.lean(self.used, 0)
        self._gained = engine.tallies(16, np.int64)  # wider than needed, so that threads share no cache line

    @classmethod
    def empty(cls, engine: Engine, timed: bool) -> "EdgeStore":
        keys, stamps = engine.xp.empty(0, np.uint64), engine.xp.empty(0) if timed else None
        return cls(engine, keys, keys, engine.xp.empty(0, np.uint8), stamps)

    @property
    def index(self) -> Index:
        assert self._index is not None
        return self._index

    @property
    def room(self) -> int:
        """How many edges can be staged before the next rebuild."""
        return 0 if self._index is None else self._index.settled + len(self._index.links) // 2 - self.used

    @property
    def nbytes(self) -> int:
        arrays = self._columns | (self._index._asdict() if self._index else {})
        return sum(getattr(array, "nbytes", 0) for array in arrays.values())

    def column(self, name: str) -> Array:
        """One value for each record in use, dead ones included."""
        return self._columns[name][: self.used]

    def live_columns(self) -> dict[str, Array]:
        alive = self.column("states") != ABSENT
        return {name: self.column(name)[alive] for name in self._columns}

    def stage(self, count: int) -> tuple[Array, Array]:
        """Where to write the keys of the next batch's edges."""
        return self.index.near[self.used : self.used + count], self.index.far[self.used : self.used + count]

    def open(self, moments: Array, settle_into: Sizes | None = None) -> None:
        """Begin a batch: staged edge i takes the status `moments[i] & 3` after change `moments[i] >> 2`.

        With `settle_into`, the store is rebuilt around the batch, so that no walk has a linked list to follow.
        That pays when the batch is about as large as the store.
        """
        events, live = self.engine.xp.empty(len(moments), np.int64), self.live
        self.engine.launch(
            _claim_records, len(events), self.index, self.used, moments, settle_into is None, events
        )
        self.used += len(events)
        if settle_into is not None:
            self.rebuild(settle_into, events=events)
            self.live = live
        self._open_sorted(self.engine.sort(events))

    def open_removal(self, records: Array) -> None:
        """Begin a batch whose change i removes `records[i]`, given in rising order."""
        self._open_sorted((records << 32) | (self.engine.xp.arange(len(records)) << 2))

    def _open_sorted(self, events: Array) -> None:
        self._index = self.index._replace(events=events)
        self.engine.launch(_mark_touched, len(events), self._index)

    def commit(self, times: Array | None = None) -> None:
        """End the batch. With `times`, one for each change, each record is stamped with that of its last."""
        nothing = self.engine.xp.empty(0)
        times, stamps = (nothing, nothing) if times is None else (times, self._columns["stamps"])
        self._gained.fill(0)
        self.engine.launch(_settle_status, len(self.index.events), self.index, times, stamps, self._gained)
        self.live += int(self._gained.sum())
        self._index = self.index._replace(events=self.engine.xp.empty(0, np.int64))

    def release_index(self) -> None:
        """Free all but the records, to make room for other work before a rebuild."""
        self._index = None

    @contextlib.contextmanager
    def without_index(self) -> Iterator[None]:
        had_index = self._index is not None
        self.release_index()
        yield
        if had_index:
            self.rebuild(self.sizes)

    def ranks(self, seed: np.uint64) -> Array:
        """Each record's rank; TOP_RANK for a dead one."""
        ranks = self.engine.xp.empty(self.used, np.int64)
        near, far, states = (self._columns[name] for name in ("near", "far", "states"))
        self.engine.launch(_rank_records, self.used, near, far, states, seed, ranks)
        return ranks

    def rebuild(
        self, sizes: Sizes, seed: Bits = _NO_SEED, limit: int = TOP_RANK, events: Array | None = None
    ) -> None:
        """Settle the live or touched records whose rank is at most `limit`, and renumber them in `events`.

        Columns move one at a time while the index is gone, so that this needs no more memory than a batch.
        """
        if sizes.records > MOST_RECORDS:
            raise InputError(
                f"a counter stores under {MOST_RECORDS:,} edges; use method='auto' with a memory limit"
            )
        engine, xp, columns = self.engine, self.engine.xp, self._columns
        self.release_index()
        counts, places = xp.zeros(sizes.buckets, np.int32), xp.empty(self.used, np.int32)
        engine.launch(
            _queue_in_buckets,
            self.used,
            columns["near"],
            columns["far"],
            columns["states"],
            seed,
            limit,
            counts,
            places,
        )
        forward = offsets_from_counts(engine, counts, np.int32)
        kept = int(forward[-1])
        origins = xp.empty(kept, np.int32)
        engine.launch(_list_origins, self.used, columns["near"], forward, places, origins)
        if events is not None:
            engine.launch(_renumber_events, len(events), events, places)
        del places
        for name in columns:
            moved = (xp.zeros if name == "states" else xp.empty)(sizes.records, columns[name].dtype)
            move, kind = (_move_bytes, np.uint8) if name == "states" else (_move_words, np.uint64)
            engine.launch(move, kept, columns[name].view(kind), origins, moved.view(kind), work=kept // 4)
            columns[name] = moved
        del origins
        self.used = self.live = kept
        self.sizes = sizes

        counts.fill(0)
        engine.launch(_count_far_ends, self.used, columns["far"], counts)
        buckets = xp.zeros((sizes.buckets + 1, 4), np.int32)
        buckets[:, FORWARD], buckets[:, REVERSE] = forward, offsets_from_counts(engine, counts, np.int32)
        counts[:] = buckets[:-1, REVERSE]
        del forward
        self._index = Index(
            columns["near"],
            columns["far"],
            columns["states"],
            buckets,
            reverse=xp.empty(self.used, np.uint32),
            prints=xp.empty(2 * self.used * sizes.has_prints, np.uint32),
            links=xp.empty(2 * min(sizes.recent, sizes.records - self.used), np.int32),
            slots=xp.zeros(sizes.slots, np.uint32),
            edge_filter=xp.zeros(sizes.filter_words, np.uint64),
            signatures=xp.zeros(sizes.signatures, np.uint64),
            events=xp.empty(0, np.int64),
            first_events=xp.empty((sizes.records >> sizes.group_bits) + 1, np.int32),
            settled=self.used,
            tag_bits=32 - (sizes.records + 1).bit_length(),
            group_bits=sizes.group_bits,
        )
        engine.launch(_enter_settled, self.used, self._index)
        engine.launch(_list_reverse, self.used, self._index, counts)


@inline
def _note(index: Index, u: Bits, v: Bits) -> None:
    word, bits = filter_place(index, u, v)
    atomic_or(index.edge_filter, word, bits)
    if len(index.signatures) > 1:
        atomic_or(index.signatures, below(u, len(index.signatures)), bit_of(v))
        atomic_or(index.signatures, below(v, len(index.signatures)), bit_of(u))


@inline
def _enter(index: Index, record: int) -> int:
    """Put a record in the edge table. Returns the record that holds its edge, which may be an earlier one."""
    u, v = index.near[record], index.far[record]
    slot = below(u + v, len(index.slots))
    while True:
        entry = i64(relaxed_load(index.slots, slot))
        if entry == 0:
            entry = i64(atomic_cas(index.slots, slot, 0, tagged(index, record + 1, u + v)))
        if entry == 0:
            break
        holder = record_in(index, entry, u, v)
        if holder >= 0:
            return holder
        slot = next_slot(index, slot)
    return record


@inline
def _prefetch_slot(index: Index, record: int) -> None:
    prefetch(index.slots, below(index.near[record] + index.far[record], len(index.slots)))


@inline
def _prefetch_notes(index: Index, record: int) -> None:
    u, v = index.near[record], index.far[record]
    prefetch(index.edge_filter, filter_place(index, u, v)[0])
    prefetch(index.signatures, below(v, len(index.signatures)))
    prefetch(index.buckets, (bucket_of(index, v), FORWARD))


@kernel(atomic_bound=True)
def _claim_records(item: int, index: Index, first: int, moments: I32, link_new: bool, events: I64) -> None:
    later = first + min(item + _LOOK_AHEAD, len(events) - 1)
    _prefetch_slot(index, later)
    if link_new and index.settled > RECORDS_IN_CACHE:
        _prefetch_notes(index, later)
        prefetch(index.signatures, below(index.near[later], len(index.signatures)))
        prefetch(index.buckets, (bucket_of(index, index.near[later]), FORWARD))
    record = _enter(index, first + item)
    events[item] = event_of(record, 0, i64(moments[item]))
    if not link_new:
        # Repeats of an edge all store the same value.
        relaxed_store(index.states, record, i64(relaxed_load(index.states, record)) | TOUCHED)
    elif record == first + item:
        _note(index, index.near[record], index.far[record])
        for end in range(2):
            bucket = bucket_of(index, index.near[record] if end == 0 else index.far[record])
            link = 2 * record + end
            index.links[link - 2 * index.settled] = atomic_exchange(index.buckets, (bucket, HEAD), link + 1)
            atomic_add(index.buckets, (bucket, RECENT), 1)


@kernel
def _mark_touched(item: int, index: Index) -> None:
    record = index.events[item] >> 32
    previous = index.events[item - 1] >> 32 if item > 0 else -1
    if record != previous:
        index.states[record] = u8(i64(index.states[record]) | TOUCHED)
    if record >> index.group_bits != previous >> index.group_bits:
        index.first_events[record >> index.group_bits] = item


@kernel
def _settle_status(item: int, index: Index, times: F64, stamps: F64, gained: Tally[I64]) -> None:
    event = index.events[item]
    record = event >> 32
    if item + 1 < len(index.events) and index.events[item + 1] >> 32 == record:
        return
    tally(gained, 0, i64(event & STATUS != ABSENT) - i64(index.states[record] & STATUS != ABSENT))
    index.states[record] = u8(event & STATUS)
    if len(times) > 0:
        stamps[record] = times[(event & 0xFFFFFFFF) >> 2]


@kernel
def _rank_records(record: int, near: U64, far: U64, states: U8, seed: Bits, ranks: I64) -> None:
    ranks[record] = rank_of(seed, near[record], far[record]) if states[record] != ABSENT else TOP_RANK


@kernel(atomic_bound=True)
def _queue_in_buckets(
    record: int, near: U64, far: U64, states: U8, seed: Bits, limit: int, counts: I32, places: I32
) -> None:
    places[record] = -1
    if states[record] != ABSENT and rank_of(seed, near[record], far[record]) <= limit:
        places[record] = atomic_add(counts, below(near[record], len(counts)), 1)


@kernel
def _list_origins(record: int, near: U64, starts: I32, places: I32, origins: I32) -> None:
    if places[record] >= 0:
        places[record] += i64(starts[below(near[record], len(starts) - 1)])
        origins[places[record]] = record


@kernel
def _renumber_events(item: int, events: I64, places: I32) -> None:
    events[item] = (i64(places[events[item] >> 32]) << 32) | (events[item] & 0xFFFFFFFF)


@kernel
def _move_words(record: int, values: U64, origins: I32, moved: U64) -> None:
    moved[record] = values[origins[record]]


@kernel
def _move_bytes(record: int, values: U8, origins: I32, moved: U8) -> None:
    moved[record] = values[origins[record]]


@kernel(atomic_bound=True)
def _count_far_ends(record: int, far: U64, counts: I32) -> None:
    atomic_add(counts, below(far[record], len(counts)), 1)


@kernel(atomic_bound=True)
def _enter_settled(record: int, index: Index) -> None:
    _prefetch_slot(index, min(record + _LOOK_AHEAD, index.settled - 1))
    _enter(index, record)


@kernel(atomic_bound=True)
def _list_reverse(record: int, index: Index, cursors: I32) -> None:
    if index.settled > RECORDS_IN_CACHE:
        later = min(record + 2 * _LOOK_AHEAD, index.settled - 1)
        _prefetch_notes(index, later)
        prefetch(cursors, bucket_of(index, index.far[later]))
        bucket = bucket_of(index, index.far[min(record + _LOOK_AHEAD, index.settled - 1)])
        prefetch(index.reverse, relaxed_load(cursors, bucket))
        if len(index.prints) > 0:
            prefetch(index.prints, i64(relaxed_load(cursors, bucket)) + index.buckets[bucket + 1, FORWARD])
    near, far = index.near[record], index.far[record]
    _note(index, near, far)
    place = atomic_add(cursors, bucket_of(index, far), 1)
    index.reverse[place] = u32(tagged(index, record, far))
    if len(index.prints) > 0:
        index.prints[record + index.buckets[bucket_of(index, near), REVERSE]] = u32(far)
        index.prints[i64(place) + index.buckets[bucket_of(index, far) + 1, FORWARD]] = u32(near)
