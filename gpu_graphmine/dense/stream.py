"""The densest block of a tensor whose entries rise and fall, as users hold it."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gpu_graphmine.dense import upkeep
from gpu_graphmine.dense.blocks import Block
from gpu_graphmine.dense.upkeep import ENTRIES, MASS, PEAK_SIZE, SIZE, Kept, Scratch, Window
from gpu_graphmine.engine import Array, cpu_engine, to_host
from gpu_graphmine.errors import ChangeError, InputError
from gpu_graphmine.graph.checks import check_count
from gpu_graphmine.graph.columns import label_column, number_column
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.io.times import one_per_row
from gpu_graphmine.synchronization import defer_interrupt, synchronized

ROWS_AT_ONCE = 1 << 16
_LEAST_TO_FORGET = 1 << 18
_NO_WINDOW = Window(0.0, np.empty(0), 0.0, np.empty((0, 2)))


class DenseStream:
    """Keeps a block whose mass per slice is at least 1/N of the best, for a tensor of N modes. It runs on the CPU.

    `modes` is their number, or their names.

    >>> stream = DenseStream(["user", "page"])
    >>> stream.update((["a", "a", "b", "b", "c"], [1, 2, 1, 2, 3]))
    >>> stream.update((["a"], [1]), -1)
    >>> stream.block()
    Block(members={'user': ['a', 'b'], 'page': [1, 2]}, mass=3.0, density=0.75)
    """

    def __init__(self, modes: int | Sequence[str]) -> None:
        self.modes = (
            list(modes)
            if isinstance(modes, list | tuple)
            else [f"mode {at}" for at in range(check_count(modes, "modes"))]
        )
        self._numbers: list[dict[Hashable, int]] = [{} for _ in self.modes]
        self._slices: list[tuple[int, Hashable]] = []
        self.kept, self._scratch = (
            Kept.with_room(len(self.modes), 0, 0),
            Scratch.with_room(len(self.modes), 0, 0),
        )
        self.settle()

    @property
    @synchronized
    def density(self) -> float:
        """Of the block at hand, which may lag a little behind that of `block`. Reading it costs nothing."""
        return float(self.kept.sums[MASS] / max(self.kept.counts[SIZE], 1))

    @synchronized
    def block(self) -> Block:
        """The better of the block at hand and a fresh one, which takes a pass over all entries."""
        if self.kept.counts[upkeep.CHANGES]:
            self.settle()
        return self.described(self.kept.members[: self.kept.counts[SIZE]], float(self.kept.sums[MASS]))

    @synchronized
    def update(self, columns: Sequence[Any], value: Any = 1) -> None:
        """Add `value`, for each row or for all, to the entries that a column of labels for each mode names.

        If one would fall below 0, a `ChangeError` names it, and the changes before it have been applied.
        """
        labels, values = self.checked(columns, value)
        for first in range(0, len(values), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            with defer_interrupt():
                slices = self.numbered([column[rows] for column in labels])
                done = self.advance(slices, values[rows], _NO_WINDOW, 0)[0]
            if done < len(slices):
                raise ChangeError(first + done, "takes more from an entry than it has")

    def checked(self, columns: Sequence[Any], value: Any) -> tuple[list[Any], Array]:
        labels = [label_column(column, name) for column, name in zip(columns, self.modes, strict=False)]
        if len(columns) != len(self.modes) or len(set(map(len, labels))) > 1:
            raise InputError(f"an update needs {len(self.modes)} columns of one length")
        return labels, to_host(number_column(one_per_row(value, len(labels[0])), "value", len(labels[0])))

    def numbered(self, labels: list[Any]) -> Array:
        """A row of slices for each change, with room made for them all."""
        self._forget_unused()
        slices = np.empty((len(labels[0]), len(labels)), np.int32)
        for mode, (column, known) in enumerate(zip(labels, self._numbers, strict=True)):
            own, [positions] = number_labels(cpu_engine(), [column])
            names = own.host.tolist()
            new = [name for name in names if name not in known]
            known.update(zip(new, range(len(self._slices), len(self._slices) + len(new)), strict=True))
            self._slices += [(mode, name) for name in new]
            slices[:, mode] = np.fromiter(map(known.__getitem__, names), np.int32, len(names))[positions]
        entries = int(self.kept.counts[ENTRIES]) + len(slices) + 1
        if entries > len(self.kept.values) or len(self._slices) > len(self.kept.loads):
            room = len(self.modes), 2 * len(self._slices), 2 * entries
            old, self.kept, self._scratch = self.kept, Kept.with_room(*room), Scratch.with_room(*room)
            for before, after in zip(old, self.kept, strict=True):
                after[: len(before)] = before[: len(after)]
        return slices

    def advance(self, slices: Array, changes: Array, window: Window, row: int) -> tuple[int, bool]:
        return upkeep.advance(self.kept, self._scratch, slices, np.ascontiguousarray(changes), window, row)

    def settle(self, time: float = 0.0) -> None:
        upkeep.settle(self.kept, self._scratch, time)

    def described(self, slices: Array, mass: float) -> Block:
        members: dict[str, list[Hashable]] = {name: [] for name in self.modes}
        for mode, label in map(self._slices.__getitem__, np.sort(slices).tolist()):
            members[self.modes[mode]].append(label)
        return Block(members, mass, mass / max(len(slices), 1))

    def _forget_unused(self) -> None:
        """So that an endless stream of new labels takes bounded memory."""
        kept = self.kept
        if len(self._slices) < _LEAST_TO_FORGET + 4 * len(self.modes) * kept.counts[ENTRIES]:
            return
        self.settle(float(kept.sums[upkeep.PEAK_TIME]))
        lists = (
            kept.slices[: kept.counts[ENTRIES]],
            kept.members[: kept.counts[SIZE]],
            kept.peak[: kept.counts[PEAK_SIZE]],
        )
        used = np.unique(np.concatenate([own.ravel() for own in lists]))
        for own in lists:
            own[...] = np.searchsorted(used, own)
        for array in (kept.loads, kept.inside):
            array[: len(used)], array[len(used) :] = array[used], 0
        self._slices, self._numbers = (
            list(map(self._slices.__getitem__, used.tolist())),
            [{} for _ in self.modes],
        )
        for number, (mode, label) in enumerate(self._slices):
            self._numbers[mode][label] = number
        self.settle(float(kept.sums[upkeep.PEAK_TIME]))
