"""The labels of a graph's nodes, and the way between them and dense node numbers."""

import contextlib
import functools
import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, Engine, to_host

PLAIN_INTEGER = r"0|-?[1-9][0-9]{0,18}"
"""Text that stands for an integer label. Other spellings, such as 007 and +7, stay text."""


def object_array(values: Iterable[Any], count: int) -> Array:
    """Unlike `np.array`, this keeps tuples whole and strings of any length."""
    return np.fromiter(values, object, count)


class Labels:
    """`array[node]` is a node's label: int64 on either device, or any hashable objects on the host."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def array(self) -> Array:
        return self._array

    def __len__(self) -> int:
        return len(self._array)

    @functools.cached_property
    def host(self) -> Array:
        return to_host(self.array)

    @property
    def are_integers(self) -> bool:
        return bool(self.array.dtype == np.int64)

    def moved_to(self, engine: Engine) -> "Labels":
        """Only integer labels can reside on a GPU, so others are returned as they are."""
        return Labels(engine.asarray(self._array)) if type(self) is Labels and self.are_integers else self

    def take(self, nodes: Array) -> Array:
        """The labels of some nodes, on the device only if both the labels and the nodes are."""
        if isinstance(self.array, np.ndarray) or isinstance(nodes, np.ndarray):
            return self.host[to_host(nodes)]
        return self.array[nodes]

    def node(self, label: Hashable) -> int:
        """The number of one node. Raises KeyError for a label that is not in the graph."""
        if self.are_integers and isinstance(label, int | np.integer) and -(2**63) <= int(label) < 2**63:
            node = int(self._find_integers(np.array([label], np.int64))[0])
        else:
            node = -1 if self.are_integers and isinstance(label, str) else self._numbers.get(label, -1)
        if node < 0:
            raise KeyError(label)
        return node

    def find(self, labels: Any) -> Array:
        """The host int64 number of each label, or -1 for one that is not in the graph."""
        labels = list(labels) if isinstance(labels, Mapping) else labels
        if hasattr(labels, "__cuda_array_interface__") or hasattr(labels, "__array__"):
            labels = to_host(labels)
            if self.are_integers and np.can_cast(labels.dtype, np.int64):
                return self._find_integers(labels.astype(np.int64, copy=False))
            labels = labels.tolist()
        labels = list(labels)
        if self.are_integers and set(map(type, labels)) <= {int, np.int64, np.int32}:
            with contextlib.suppress(OverflowError):
                return self._find_integers(np.fromiter(labels, np.int64, len(labels)))
        return np.fromiter(map(self._numbers.get, labels, [-1] * len(labels)), np.int64, len(labels))

    def nodes(self, labels: Any) -> Array:
        """As `find`, but a label that is not in the graph raises KeyError."""
        labels = labels if hasattr(labels, "shape") else list(labels)
        nodes = self.find(labels)
        if len(nodes) and nodes.min() < 0:
            given = labels if isinstance(labels, list) else to_host(labels).tolist()
            raise KeyError(given[int(nodes.argmin())])
        return nodes

    def parse(self, text: str) -> Hashable:
        """The label that a user means by typing `text`. Raises KeyError if no node has it."""
        if re.fullmatch(PLAIN_INTEGER, text) and self.find([int(text)])[0] >= 0:
            return int(text)
        self.node(text)
        return text

    @functools.cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return dict(zip(self.host.tolist(), range(len(self)), strict=True))

    @functools.cached_property
    def _sorted(self) -> tuple[Array, Array]:
        order = np.argsort(self.host, kind="stable")  # linear on sorted labels, the usual case
        return self.host[order], order

    def _find_integers(self, labels: Array) -> Array:
        if not len(self):
            return np.full(len(labels), -1)
        values, order = self._sorted
        if int(values[-1]) - int(values[0]) == len(values) - 1:
            positions = np.clip(labels, values[0], values[-1]) - values[0]
        else:
            positions = np.minimum(np.searchsorted(values, labels), len(values) - 1)
        return np.where(values[positions] == labels, order[positions], -1)


class BipartiteLabels(Labels):
    """Two sets of nodes with labels of their own. A node's label is the pair `(side, label on that side)`.

    The nodes of the first side come first.
    """

    def __init__(self, sides: tuple[str, str], first: Labels, second: Labels) -> None:
        self.sides, self.first, self.second = sides, first, second

    def __len__(self) -> int:
        return len(self.first) + len(self.second)

    @property
    def are_integers(self) -> bool:
        return False

    @property
    def array(self) -> Array:
        return self.host

    @functools.cached_property
    def host(self) -> Array:
        sides = [self.sides[0]] * len(self.first) + [self.sides[1]] * len(self.second)
        return object_array(
            zip(sides, self.first.host.tolist() + self.second.host.tolist(), strict=True), len(self)
        )

    def parse(self, text: str) -> Hashable:
        """`side:label`, or a bare label of the first side."""
        side, _, label = text.partition(":")
        if side not in self.sides:
            side, label = self.sides[0], text
        return side, (self.first if side == self.sides[0] else self.second).parse(label)


def matching_numbers(labels: Labels, among: Labels) -> Array:
    """As `among.find`, for labels from another file: where one file has text too, its 7 has become "7".

    A column that has been through floats has "7.0".
    """
    found = among.find(labels.host)
    if labels.are_integers == among.are_integers or (found >= 0).any():
        return found
    ours, theirs = (
        Labels(own.host.astype(str).astype(object)) if own.are_integers else own for own in (labels, among)
    )
    if ((found := theirs.find(ours.host)) >= 0).any():
        return found
    ours, theirs = (
        Labels(own.host + ".0") if was.are_integers else own for own, was in ((ours, labels), (theirs, among))
    )
    return theirs.find(ours.host)
