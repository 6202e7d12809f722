"""How far a file has been counted, so that a resumed run neither repeats nor misses a row."""

import hashlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.engine.hashing import GOLDEN
from gpu_graphmine.errors import InputError
from gpu_graphmine.io.change_log import ChangeBatch, ChangeLog

_HEAD_ROWS = 16
_SKETCH_SIZE = 64
_MIN_SHARED_FRACTION = 1 / 8
_DIGEST_KEYS = ("rows", "head", "whole")


class FileOffset:
    """Digests of the first changes and of all show whether a file continues the counted one.

    The smallest hashes of pairs of consecutive changes tell an edited copy of that file from a new file.
    """

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self.rows = 0
        self._head, self._whole = hashlib.sha256(), hashlib.sha256()
        self._sketch, self._last_code = np.empty(0, np.uint64), np.uint64(0)

    def to_metadata(self) -> dict[str, Any]:
        digests = {"rows": self.rows, "head": self._head.hexdigest(), "whole": self._whole.hexdigest()}
        return digests | {"sketch": self._sketch.tolist()}

    def advance(self, batch: ChangeBatch) -> Array:
        """Count the batch as read. Returns the hashes of its pairs."""
        codes = batch.edge_codes()
        if batch.signs is not None:
            codes = np.where(batch.signs < 0, ~codes, codes)
        if batch.times is not None:
            codes = codes + batch.times.view(np.uint64)
        codes = codes.astype("<u8", copy=False)
        self._head.update(codes[: max(_HEAD_ROWS - self.rows, 0)].data)
        self._whole.update(codes.data)
        self.rows += len(batch)
        sequence = np.append(self._last_code, codes)
        pairs = sequence[:-1] * GOLDEN
        pairs = ((pairs ^ (pairs >> np.uint64(32))) + sequence[1:]) * GOLDEN
        candidates = pairs if len(self._sketch) < _SKETCH_SIZE else pairs[pairs < self._sketch[-1]]
        self._sketch, self._last_code = np.union1d(self._sketch, candidates)[:_SKETCH_SIZE], sequence[-1]
        return pairs

    def resume(
        self, log: ChangeLog, saved: dict[str, Any] | None, is_midway: bool = False
    ) -> Iterator[ChangeBatch]:
        """The changes not yet counted: the rest of the log that `saved` was made on, or all of another.

        Another log is rejected if the first stopped midway, since its rest would go uncounted.
        """
        batches = iter(log)
        unfinished = InputError(
            f"{log.table.name}: the checkpoint stopped in the middle of another file; finish that one first"
        )
        if is_midway and not log.table.can_reopen:
            raise unfinished
        if not saved or not log.table.can_reopen:
            return batches
        edited = InputError(
            f"{log.table.name}: resembles the file of the checkpoint, but its first {saved['rows']:,} changes are "
            "no longer the same; count it again with --restart, or give it on standard input if all its rows are new"
        )
        batches = self._skip(batches, min(saved["rows"], _HEAD_ROWS))
        if self._head.hexdigest() != saved["head"]:
            self._clear()
            if _shares_pairs(log, np.array(saved.get("sketch", []), np.uint64)):
                raise edited
            if is_midway:
                raise unfinished
            return iter(log)
        batches, metadata = self._skip(batches, saved["rows"]), self.to_metadata()
        if any(metadata[key] != saved[key] for key in _DIGEST_KEYS):
            raise edited
        return batches

    def _skip(self, batches: Iterator[ChangeBatch], row_count: int) -> Iterator[ChangeBatch]:
        while self.rows < row_count and (batch := next(batches, None)) is not None:
            remaining = row_count - self.rows
            self.advance(batch[:remaining])
            if remaining < len(batch):
                return itertools.chain([batch[remaining:]], batches)
        return batches


def _shares_pairs(log: ChangeLog, sketch: Array) -> bool:
    if not len(sketch):  # version 1 checkpoints may lack it
        return False
    offset, is_shared = FileOffset(), np.zeros(len(sketch), np.bool_)
    for batch in log:
        pairs = offset.advance(batch)
        is_shared |= np.isin(sketch, pairs[pairs <= sketch[-1]])
    return bool(is_shared.mean() >= _MIN_SHARED_FRACTION)
