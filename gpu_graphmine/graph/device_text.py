"""Text labels that lie on a GPU, in cuDF. They are numbered there, and reach the host only when asked for."""

import functools
from collections.abc import Sequence
from typing import Any

from gpu_graphmine.engine import Array
from gpu_graphmine.graph.labels import Labels


def library_of(value: Any) -> str:
    """The package that defines a value's type, which tells RAPIDS objects apart without importing RAPIDS."""
    return type(value).__module__.partition(".")[0]


class DeviceTextLabels(Labels):
    def __init__(self, series: Any) -> None:
        self.series = series

    def __len__(self) -> int:
        return len(self.series)

    @property
    def are_integers(self) -> bool:
        return False

    @property
    def array(self) -> Array:
        return self.host

    @functools.cached_property
    def host(self) -> Array:
        return self.series.to_arrow().to_numpy(zero_copy_only=False)

    def take(self, nodes: Array) -> Array:
        if "host" in vars(self):
            return super().take(nodes)
        return self.series.take(nodes).to_arrow().to_numpy(zero_copy_only=False)


def number_device_text(columns: Sequence[Any]) -> tuple[Labels, Array]:
    """The labels in order of first appearance, and the columns' numbers one after another."""
    import cudf

    numbers, labels = cudf.concat(list(columns), ignore_index=True).factorize()
    return DeviceTextLabels(cudf.Series(labels)), numbers
