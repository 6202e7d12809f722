"""Gives labels dense int32 numbers: integers in rising order, other labels in order of first appearance."""

import itertools
from collections.abc import Sequence

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph.columns import LabelColumn, as_objects, is_device_text, is_integer, is_text
from gpu_graphmine.graph.device_text import number_device_text
from gpu_graphmine.graph.host_text import number_host_text
from gpu_graphmine.graph.labels import Labels, object_array
from gpu_graphmine.primitives.hash_table import assign_slots, occupied, renumber

MOST_NODES = 2**31 - 1
# A table with one entry per possible label beats hashing while it is not much longer than the columns.
_TABLE_ENTRIES_PER_ROW = 4


def number_labels(engine: Engine, columns: Sequence[LabelColumn]) -> tuple[Labels, list[Array]]:
    """The labels that occur in any of the columns, and each column as numbers on the engine's device."""
    filled = [column for column in columns if len(column)]
    numbers: list[Array]
    if not filled:
        labels, numbers = Labels(engine.xp.empty(0, np.int64)), []
    elif all(map(is_integer, filled)):
        labels, numbers = _number_integers(engine, [engine.asarray(column) for column in filled])
    else:
        if all(map(is_device_text, filled)):
            labels, joined = number_device_text(filled)
        else:
            labels, joined = (number_host_text if all(map(is_text, filled)) else _number_objects)(filled)
        numbers = _cut_like(filled, joined)
    check_node_count(len(labels))
    supply = iter(numbers)
    return labels, [engine.asarray(next(supply) if len(column) else [], np.int32) for column in columns]


def check_node_count(count: int) -> None:
    if count > MOST_NODES:
        raise InputError(f"a graph holds at most {MOST_NODES:,} nodes, and this one has {count:,}")


def _cut_like(columns: list[LabelColumn], joined: Array) -> list[Array]:
    cuts = itertools.accumulate(map(len, columns), initial=0)
    return [joined[first:last] for first, last in itertools.pairwise(cuts)]


def _number_integers(engine: Engine, columns: list[Array]) -> tuple[Labels, list[Array]]:
    xp = engine.xp
    lowest = min(int(column.min()) for column in columns)
    span = max(int(column.max()) for column in columns) - lowest + 1
    if span > _TABLE_ENTRIES_PER_ROW * sum(map(len, columns)):
        table, slots = assign_slots(engine, [column.view(np.uint64) for column in columns])
        (in_use, labels), number_of_slot = occupied(engine, table), xp.empty(len(table), np.int32)
        number_of_slot[in_use] = xp.arange(len(labels), dtype=np.int32)
        renumber(engine, slots, number_of_slot)
        return Labels(labels), _cut_like(columns, slots)
    shifted = [column - lowest if lowest else column for column in columns]
    present = xp.zeros(span, np.bool_)
    for column in shifted:
        present[column] = True
    labels = xp.flatnonzero(present) + lowest
    if len(labels) == span:
        return Labels(labels), shifted
    numbers = xp.cumsum(present, dtype=np.int32) - 1
    return Labels(labels), [numbers[column] for column in shifted]


def _number_objects(columns: list[LabelColumn]) -> tuple[Labels, Array]:
    values = np.concatenate([as_objects(column) for column in columns]).tolist()
    numbers = dict(zip(dict.fromkeys(values), itertools.count()))
    return Labels(object_array(numbers, len(numbers))), np.fromiter(
        map(numbers.__getitem__, values), np.int32, len(values)
    )
