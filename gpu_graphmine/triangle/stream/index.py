"""The arrays of the edge store, their sizes, and how kernels read them.

An edge is a record: its two keys and a status. Its arcs are numbered 2 x record from its `near` end and
2 x record + 1 from its `far` end. Records up to `settled` are grouped by the bucket of their
`near` key, and `reverse` lists them by the bucket of their `far` key. Newer records hang in linked lists, so
adding one takes constant time. Nodes share buckets and have no entry of their own, which keeps the cost of
an edge the same however sparse the sample is.

During a batch, `events` says when each touched record changes status, so any change can look at the graph as
it was at its own moment.
"""

from typing import NamedTuple

from gpu_graphmine.engine.hashing import below
from gpu_graphmine.engine.intrinsics import (
    I32,
    I64,
    LANES,
    U8,
    U32,
    U64,
    Bits,
    I32Table,
    i64,
    inline,
    prefetch,
    u64,
)
from gpu_graphmine.primitives.arrays import lower_bound

ABSENT, SAMPLED, CERTAIN = 0, 1, 2
STATUS, TOUCHED = 3, 4
FORWARD, REVERSE, HEAD, RECENT = range(4)
"""The columns of `buckets`: two offsets, the newest link plus one, and the length of its list."""
RECORDS_IN_CACHE = 1 << 16
MOST_RECORDS = 2**30 - 1


class Index(NamedTuple):
    near: U64
    far: U64
    states: U8
    buckets: I32Table
    reverse: U32
    prints: U32
    """Bucket by bucket, the low half of the key that each settled arc leads to. Empty if memory is short."""
    links: I32
    """For each end of each recent record, the next arc of its bucket plus one."""
    slots: U32
    """An open-addressed table from edge to record."""
    edge_filter: U64
    """A Bloom filter of the edges."""
    signatures: U64
    """For groups of nodes, one bit for each neighbour: two nodes whose bits do not meet close no triangle."""
    events: I64
    first_events: I32
    """For each group of touched records, where its events start."""
    settled: int
    tag_bits: int
    """Bits of a `reverse` or `slots` entry that the record number leaves for a check of the key."""
    group_bits: int


class Sizes(NamedTuple):
    """How long the arrays are for `records` records, of which `recent` may be unsettled."""

    records: int
    recent: int
    buckets: int
    slots: int
    filter_words: int
    signatures: int
    group_bits: int
    has_prints: bool

    @staticmethod
    def lean(records: int, recent: int) -> "Sizes":
        return Sizes(records, recent, records // 16 + 1, records * 5 // 4 + 1, records // 6 + 1, 1, 5, False)

    @staticmethod
    def roomy(records: int, recent: int) -> "Sizes":
        # Signatures help only while most neighbour lists are short, and their table is in cache.
        signatures = min(2 * records, 1 << 17) if records < 1 << 17 else 1
        return Sizes(
            records, recent, records // 2 + 1, 2 * records + 1, records // 3 + 1, signatures, 0, True
        )

    @property
    def nbytes(self) -> int:
        """The peak: with a full batch under way, or during a rebuild."""
        words = self.slots + (self.records >> self.group_bits) + 1
        tables = 16 * (self.buckets + 1) + 4 * words + 8 * (self.filter_words + self.signatures)
        steady = (21 + 8 * self.has_prints) * self.records + tables
        # A recent record has links, an event and a moment, but no entry in `reverse`.
        return max(steady + (8 + 8 + 4 - 4) * self.recent, 29 * self.records + 8 * self.buckets)


@inline
def bucket_of(index: Index, key: Bits) -> int:
    return below(key, len(index.buckets) - 1)


@inline
def tagged(index: Index, record: int, key: Bits) -> int:
    return (record << index.tag_bits) | (i64(key) & ((1 << index.tag_bits) - 1))


@inline
def has_tag(index: Index, entry: int, key: Bits) -> bool:
    return ((entry ^ i64(key)) & ((1 << index.tag_bits) - 1)) == 0


@inline
def bit_of(key: Bits) -> Bits:
    return u64(1) << (key & u64(63))


@inline
def filter_place(index: Index, u: Bits, v: Bits) -> tuple[int, Bits]:
    """An edge's word and bits in the filter. They depend only on the low halves of the keys."""
    pair = u + v
    return below(pair << u64(32), len(index.edge_filter)), bit_of(pair) | bit_of(pair >> u64(6))


@inline
def may_share_neighbors(index: Index, u: Bits, v: Bits) -> bool:
    groups = len(index.signatures)
    return groups == 1 or (index.signatures[below(u, groups)] & index.signatures[below(v, groups)]) != u64(0)


@inline
def joins(index: Index, record: int, u: Bits, v: Bits) -> bool:
    near, far = index.near[record], index.far[record]
    return (near + far == u + v) & ((near == u) | (near == v))


@inline
def next_slot(index: Index, slot: int) -> int:
    return slot + 1 if slot + 1 < len(index.slots) else 0


@inline
def record_in(index: Index, entry: int, u: Bits, v: Bits) -> int:
    """The record that an entry of `slots` names if it is this edge's, else -1."""
    record = (entry >> index.tag_bits) - 1
    return record if has_tag(index, entry, u + v) and joins(index, record, u, v) else -1


@inline
def find_record(index: Index, u: Bits, v: Bits) -> int:
    slot = below(u + v, len(index.slots))
    while index.slots[slot] != 0:
        record = record_in(index, i64(index.slots[slot]), u, v)
        if record >= 0:
            return record
        slot = next_slot(index, slot)
    return -1


@inline
def event_of(record: int, moment: int, status: int) -> int:
    return (record << 32) | (moment << 2) | status


@inline
def status_before(index: Index, record: int, moment: int) -> int:
    """A record's status just before the batch's change number `moment`. A record of -1 is absent."""
    if record < 0:
        return ABSENT
    state = i64(index.states[record])
    if state & TOUCHED == 0:
        return state
    now = event_of(record, moment, 0)
    first, stride = i64(index.first_events[record >> index.group_bits]), 1
    while first + stride < len(index.events) and index.events[first + stride] < now:
        first, stride = first + stride, 2 * stride
    last = lower_bound(index.events, first, min(first + stride, len(index.events)), now) - 1
    if last >= 0 and index.events[last] >> 32 == record:
        return index.events[last] & STATUS
    return state & STATUS


@inline
def settled_start(index: Index, bucket: int) -> int:
    return i64(index.buckets[bucket, FORWARD]) + index.buckets[bucket, REVERSE]


@inline
def settled_arcs(index: Index, bucket: int) -> int:
    return settled_start(index, bucket + 1) - settled_start(index, bucket)


@inline
def all_arcs(index: Index, bucket: int) -> int:
    return settled_arcs(index, bucket) + index.buckets[bucket, RECENT]


@inline
def settled_arc(index: Index, bucket: int, step: int) -> int:
    forward = index.buckets[bucket, FORWARD] + step
    beyond = forward - index.buckets[bucket + 1, FORWARD]
    if beyond < 0:
        return 2 * forward
    return 2 * (i64(index.reverse[index.buckets[bucket, REVERSE] + beyond]) >> index.tag_bits) + 1


@inline
def may_hold(index: Index, u: Bits, v: Bits) -> bool:
    word, bits = filter_place(index, u, v)
    return index.edge_filter[word] & bits == bits


@inline
def next_settled_toward(index: Index, bucket: int, step: int, u: Bits, v: Bits) -> int:
    """This lane's next settled arc of a bucket that may join u to a neighbour of v, or a step past the last."""
    start, steps = settled_start(index, bucket), settled_arcs(index, bucket)
    if len(index.prints) > 0:
        while step < steps and not may_hold(index, v, u64(index.prints[start + step])):
            step += LANES
        return step
    forward = i64(index.buckets[bucket, FORWARD])
    forward_steps = index.buckets[bucket + 1, FORWARD] - forward
    while step < forward_steps:
        if index.near[forward + step] == u and may_hold(index, v, index.far[forward + step]):
            return step
        step += LANES
    while step < steps:
        entry = i64(index.reverse[start - forward - forward_steps + step])
        if has_tag(index, entry, u) and may_hold(index, v, index.near[entry >> index.tag_bits]):
            return step
        step += LANES
    return step


@inline
def newest_arc(index: Index, bucket: int) -> int:
    return index.buckets[bucket, HEAD] - 1


@inline
def older_arc(index: Index, arc: int) -> int:
    """The next in a bucket's list of recent arcs, or -1."""
    return index.links[arc - 2 * index.settled] - 1


@inline
def prefetch_arcs(index: Index, bucket: int) -> None:
    if settled_arcs(index, bucket) > 0:
        if len(index.prints) > 0:
            prefetch(index.prints, settled_start(index, bucket))
        else:
            prefetch(index.near, min(i64(index.buckets[bucket, FORWARD]), index.settled - 1))
            prefetch(index.reverse, min(i64(index.buckets[bucket, REVERSE]), index.settled - 1))
    arc = newest_arc(index, bucket)
    if arc >= 0:
        prefetch(index.near, arc >> 1)
        prefetch(index.far, arc >> 1)
        prefetch(index.links, arc - 2 * index.settled)


@inline
def other_end(index: Index, arc: int, key: Bits) -> Bits:
    """Where an arc leads from `key`, or `key` itself if the arc is another node's."""
    near, far = index.near[arc >> 1], index.far[arc >> 1]
    return near ^ far ^ key if key == (near if arc & 1 == 0 else far) else key
