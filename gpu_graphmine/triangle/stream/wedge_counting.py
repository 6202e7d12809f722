"""The step that all methods share: each change of a batch finds the wedges it closes, in parallel."""

from typing import NamedTuple

from gpu_graphmine.engine.hashing import mix
from gpu_graphmine.engine.intrinsics import (
    BY_LENGTH,
    F64,
    I64,
    LANES,
    Bits,
    Tally,
    f64,
    inline,
    kernel,
    lane,
    lane_sum,
    prefetch,
    sqrt,
)
from gpu_graphmine.triangle.stream.changes import Changes, ends_of, rank_of, sign_of
from gpu_graphmine.triangle.stream.index import (
    ABSENT,
    FORWARD,
    RECORDS_IN_CACHE,
    SAMPLED,
    Index,
    all_arcs,
    bucket_of,
    find_record,
    may_hold,
    may_share_neighbors,
    newest_arc,
    next_settled_toward,
    older_arc,
    other_end,
    prefetch_arcs,
    settled_arc,
    settled_arcs,
    status_before,
)
from gpu_graphmine.triangle.stream.node_table import NodeTable, credit
from gpu_graphmine.triangle.stream.sums import (
    MULTIPLICITIES,
    NET_INSERTIONS,
    PAIRS,
    SET,
    SINGLES,
    STREAM,
    TOTALS,
    TRIPLES,
    add_signed,
    add_total,
)

_PREFETCH_DISTANCE = 4


class SamplingParameters(NamedTuple):
    """The chances with which edges were stored during a batch."""

    seed: Bits
    limit: int
    """A change whose edge ranks at most this is known to be void or not. -1 takes every change on trust."""
    probability: float
    """That a SAMPLED edge is stored, unless `populations` is given."""
    reservoir: int
    populations: I64
    """Empty, or for each change the number of edges from which `reservoir` were drawn."""
    defer_doubt: bool
    """Sketch the sightings as they are, for a caller that scales them when it reads."""
    watch_repeats: bool


@inline
def _get_probabilities(sampling: SamplingParameters, change: int) -> tuple[float, float]:
    """That one SAMPLED edge is stored, and that a second is too."""
    if len(sampling.populations) == 0:
        return sampling.probability, sampling.probability
    population = sampling.populations[change]
    if population <= sampling.reservoir:
        return 1.0, 1.0
    return sampling.reservoir / population, (sampling.reservoir - 1) / (population - 1)


@inline
def _sketch(
    sums: F64,
    part: int,
    seed: Bits,
    u: Bits,
    v: Bits,
    w: Bits,
    wedge: float,
    whole: float,
    at_u: float,
    at_v: float,
) -> None:
    """Add what rests on the edges from w to u and v, of which `whole` rests on the changed edge as well."""
    uw, vw = mix((u + w) ^ ~seed), mix((v + w) ^ ~seed)
    add_signed(sums, SINGLES + part, uw, wedge * at_u)
    add_signed(sums, SINGLES + part, vw, wedge * at_v)
    add_signed(sums, PAIRS + part, uw + vw, wedge * at_u * at_v)
    if whole != 0:
        uv = mix((u + v) ^ ~seed)
        add_signed(sums, SINGLES + part, uv, whole)
        add_signed(sums, PAIRS + part, uv + uw, whole * at_u)
        add_signed(sums, PAIRS + part, uv + vw, whole * at_v)
        add_signed(sums, TRIPLES + part, uv + uw + vw, whole * at_u * at_v)


@inline
def _prefetch_later_changes(changes: Changes, index: Index, change: int) -> None:
    u, v = ends_of(changes, min(change + 2 * _PREFETCH_DISTANCE, len(changes.src) - 1))
    prefetch(index.buckets, (bucket_of(index, u), FORWARD))
    prefetch(index.buckets, (bucket_of(index, v), FORWARD))
    u, v = ends_of(changes, min(change + _PREFETCH_DISTANCE, len(changes.src) - 1))
    first, second = bucket_of(index, u), bucket_of(index, v)
    prefetch_arcs(index, second if all_arcs(index, second) < all_arcs(index, first) else first)


@inline
def _older_by(index: Index, arc: int, steps: int) -> int:
    for _ in range(steps):
        if arc >= 0:
            arc = older_arc(index, arc)
    return arc


@inline
def _add_multiplicity(sums: F64, seed: Bits, u: Bits, v: Bits, change: int, sign: float) -> None:
    add_signed(sums, MULTIPLICITIES, mix((u + v) ^ ~seed), sign)
    add_total(sums, NET_INSERTIONS, change, sign)


@kernel
def sketch_multiplicities(change: int, changes: Changes, seed: Bits, sums: Tally[F64]) -> None:
    """What `watch_repeats` adds, for changes whose wedges are not counted."""
    u, v = ends_of(changes, change)
    if u != v:
        _add_multiplicity(sums, seed, u, v, change, f64(sign_of(changes, change)))


@kernel
def measure_walk_lengths(change: int, changes: Changes, index: Index, lengths: I64) -> None:
    u, v = ends_of(changes, change)
    lengths[change] = min(all_arcs(index, bucket_of(index, u)), all_arcs(index, bucket_of(index, v)))


@kernel(lanes=BY_LENGTH)
def count_closed_wedges(
    change: int,
    changes: Changes,
    index: Index,
    sampling: SamplingParameters,
    nodes: NodeTable,
    sums: Tally[F64],
) -> None:
    if LANES == 1 and index.settled > RECORDS_IN_CACHE:
        _prefetch_later_changes(changes, index, change)
    u, v = ends_of(changes, change)
    if u == v:
        return
    sign = f64(sign_of(changes, change))
    if sampling.watch_repeats and lane() == 0:
        _add_multiplicity(sums, sampling.seed, u, v, change, sign)
    if not may_share_neighbors(index, u, v):
        return
    if all_arcs(index, bucket_of(index, v)) < all_arcs(index, bucket_of(index, u)):
        u, v = v, u

    # Per unit of wedge weight, what a sighting adds by resting on the changed edge too.
    one, another = _get_probabilities(sampling, change)
    in_set, in_stream = 0.0, 0.0
    if rank_of(sampling.seed, u, v) <= sampling.limit:
        was_present = status_before(index, find_record(index, u, v), change) != ABSENT
        in_set, in_stream = (sign / one if was_present == (sign < 0) else 0.0), -sign / one
        if in_set == 0 and one == 1:
            return
    on_trust = sign + in_stream

    bucket = bucket_of(index, u)
    wedges, step, recent = 0.0, lane(), _older_by(index, newest_arc(index, bucket), lane())
    while True:
        step = next_settled_toward(index, bucket, step, u, v)
        if step < settled_arcs(index, bucket):
            arc, step = settled_arc(index, bucket, step), step + LANES
        else:
            while recent >= 0 and not may_hold(
                index, v, index.near[recent >> 1] ^ index.far[recent >> 1] ^ u
            ):
                recent = _older_by(index, recent, LANES)
            if recent < 0:
                break
            arc, recent = recent, _older_by(index, recent, LANES)
        w = other_end(index, arc, u)
        first = status_before(index, arc >> 1, change) if w != u else ABSENT
        if first == ABSENT:
            continue
        second = status_before(index, find_record(index, v, w), change)
        if second == ABSENT:
            continue
        weight = 1.0
        if one < 1 and (first == SAMPLED or second == SAMPLED):
            weight = 1 / (one * another) if first == second else 1 / one
        wedges += weight
        credit(nodes, w, weight * in_set, weight * on_trust)
        if one < 1 or sampling.defer_doubt:
            doubt = 1.0 if sampling.defer_doubt else sqrt(1 - one)
            doubt_u, doubt_v = (doubt if first == SAMPLED else 0.0), (doubt if second == SAMPLED else 0.0)
            for part in range(SET if in_set != 0 else STREAM, STREAM + 1):
                whole = weight * (in_set if part == SET else in_stream)
                wedge = weight * (in_set if part == SET else on_trust)
                _sketch(sums, part, sampling.seed, u, v, w, wedge, whole * doubt, doubt_u, doubt_v)
    wedges = lane_sum(wedges)
    if wedges > 0 and lane() == 0:
        credit(nodes, u, wedges * in_set, wedges * on_trust)
        credit(nodes, v, wedges * in_set, wedges * on_trust)
        add_total(sums, TOTALS + SET, change, wedges * in_set)
        add_total(sums, TOTALS + STREAM, change, wedges * on_trust)
