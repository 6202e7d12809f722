"""The result of every method that gives a number to each node."""

from collections.abc import Hashable, ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, engine_of, to_host
from gpu_graphmine.graph.exports import Columns
from gpu_graphmine.graph.labels import Labels


def _read_only(array: Array) -> Array:
    """Results share their labels with the graph. CuPy has no read-only arrays."""
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array


class NodeValues(Mapping[Hashable, Any], Columns):
    """A read-only mapping from node label to number, held as the two arrays `labels` and `array`.

    `device` says where it was computed. The arrays lie where the input did. `to_pandas`, `to_arrow` and
    `to_cudf` give the columns `node` and `value`.
    """

    def __init__(self, labels: Labels, array: Array, device: str) -> None:
        self._labels = labels
        self.array = _read_only(array)
        self.device = device

    @property
    def labels(self) -> Array:
        return _read_only(self._labels.array)

    @cached_property
    def _host(self) -> Array:
        return to_host(self.array)

    def __getitem__(self, label: Hashable) -> Any:
        return self._host[self._labels.node(label)].item()

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._labels.host.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """The values in node order. NumPy and `pd.DataFrame` would otherwise iterate, and get the labels."""
        return np.array(self._host, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.array)

    def items(self) -> ItemsView[Hashable, Any]:
        return self.to_dict().items()

    def values(self) -> ValuesView[Any]:
        return self.to_dict().values()

    def to_dict(self) -> dict[Hashable, Any]:
        return dict(zip(self, self._host.tolist(), strict=True))

    def _columns(self) -> dict[str, Any]:
        return {"node": (self._labels, None), "value": self.array}

    def top(self, k: int = 10) -> list[tuple[Hashable, Any]]:
        """The `k` highest `(label, value)` pairs. Equal values come in node order."""
        if k < 0:
            raise ValueError(f"k must not be negative, but it is {k}")
        k = min(k, len(self))
        if k == 0:
            return []
        engine = engine_of(self.array)
        cutoff = engine.xp.partition(self.array, len(self) - k)[len(self) - k]
        nodes = engine.xp.flatnonzero(self.array >= cutoff)
        nodes = nodes[engine.order(-self.array[nodes])[:k]]
        return list(zip(self._labels.take(nodes).tolist(), self.array[nodes].tolist(), strict=True))

    def __repr__(self) -> str:
        highest = ", ".join(f"{label!r}: {value:.6g}" for label, value in self.top(3))
        return f"<NodeValues of {len(self):,} nodes, highest {{{highest}}}>"
