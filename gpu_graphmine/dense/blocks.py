"""The densest blocks of an event table, as users ask for them."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from gpu_graphmine.dense.dcube import POLICIES, Passes, cube
from gpu_graphmine.dense.density import DENSITIES, Measure, block_density
from gpu_graphmine.dense.entries import Entries, clear_block
from gpu_graphmine.dense.local_search import improve
from gpu_graphmine.dense.peeling import Peeling, SliceLists, list_entries, zoom
from gpu_graphmine.engine import Array, Device, Engine, check_host_bound, cpu_engine, run_job
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Labels
from gpu_graphmine.graph.checks import check_choice, check_count, check_tol
from gpu_graphmine.graph.exports import label_text
from gpu_graphmine.io.events import EventColumns, Tensor, as_tensor, mode_bounds
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.plots import plotted
from gpu_graphmine.io.table import ColumnChoice
from gpu_graphmine.progress import report_progress

_NOTHING_LEFT = 1e-12


class Block(NamedTuple):
    members: dict[str, list[Hashable]]
    """For each mode, the labels of the block's slices."""
    mass: float
    density: float

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.members.values()))


def members_table(blocks: Sequence[Block], name: str) -> dict[str, list[Any]]:
    rows = [
        (at, mode, label)
        for at, block in enumerate(blocks)
        for mode, own in block.members.items()
        for label in own
    ]
    return {
        name: [row[0] for row in rows],
        "mode": [row[1] for row in rows],
        "label": [label_text(row[2]) for row in rows],
    }


@dataclasses.dataclass(frozen=True, eq=False)
class DenseBlocks(Sequence[Block]):
    """In the order of their discovery. Masses and densities are those in the whole table, so blocks may overlap."""

    blocks: list[Block]
    device: str

    def __len__(self) -> int:
        return len(self.blocks)

    @overload
    def __getitem__(self, index: int) -> Block: ...
    @overload
    def __getitem__(self, index: slice) -> list[Block]: ...
    def __getitem__(self, index: int | slice) -> Block | list[Block]:
        return self.blocks[index]

    def to_table(self) -> dict[str, list[Any]]:
        """The columns block, mode and label, the labels as text."""
        return members_table(self.blocks, "block")

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the blocks' densities and shapes, saved to `path` if given."""
        with plotted(path, height=1.5 + 0.4 * min(len(self), 40)) as (figure, [axes]):
            names = [" x ".join(map(str, block.shape)) for block in self]
            axes.barh(range(len(self)), [block.density for block in self], tick_label=names)
            axes.set(xlabel="density")
            axes.invert_yaxis()
        return figure


@dataclasses.dataclass
class Search:
    """The options of `dense_blocks`, checked."""

    blocks: int
    density: str
    min_size: int | None = None
    max_size: int | None = None
    alpha: float = 1.0
    theta: float = 1.0
    policy: str = "density"

    def __post_init__(self) -> None:
        check_count(self.blocks, "blocks")
        check_choice(self.policy, "policy", POLICIES)
        kind = DENSITIES.index(check_choice(self.density, "density", DENSITIES))
        least = 1 if self.min_size is None else check_count(self.min_size, "min_size")
        most = 2**62 if self.max_size is None else check_count(self.max_size, "max_size")
        if check_tol(self.theta, "theta") < 1:
            raise InputError(f"theta must be at least 1, not {self.theta!r}")
        self._measure = Measure(kind, 0.0, 0.0, check_tol(self.alpha, "alpha"), least, most)

    def run(
        self,
        names: list[str],
        labels: list[Labels],
        mass: float,
        find: Callable[[Measure], Array | None],
        take: Callable[[Array], tuple[float, float]],
    ) -> list[Block]:
        """`take` clears a block, and returns its original mass and the mass that is left in the tensor."""
        bounds, blocks, left = mode_bounds(labels), list[Block](), mass
        whole = self._measure._replace(mass=mass, volume=float(math.prod(map(len, labels))))
        while len(blocks) < self.blocks and left > _NOTHING_LEFT * mass:
            report_progress("Finding blocks", len(blocks), self.blocks)
            if (mask := find(whole._replace(mass=left))) is None:
                raise InputError(
                    f"no block fits the size bounds; one has from {len(labels)} to {bounds[-1]:,} slices"
                )
            before, (own_mass, left) = left, take(mask)
            if left >= before:
                break
            members = [
                own.take(np.flatnonzero(part)).tolist()
                for own, part in zip(labels, np.split(mask, bounds[1:-1]), strict=True)
            ]
            density = block_density(whole, own_mass, np.array(list(map(len, members))))
            blocks.append(Block(dict(zip(names, members, strict=True)), own_mass, density))
        return blocks

    def by_cube(self, entries: Passes, bounds: Array) -> Callable[[Measure], Array | None]:
        return lambda measure: cube(entries, bounds, measure, self.theta, self.policy)


def check_masses(values: Array) -> None:
    if len(values) and values.min() < 0:
        raise InputError(f"dense blocks need values that are not negative, and one is {values.min():g}")


def dense_blocks(
    events: Any,
    blocks: int = 3,
    density: str = "geo",
    method: str = "mbiz",
    *,
    columns: Sequence[ColumnChoice] | None = None,
    value: ColumnChoice | None = None,
    time: ColumnChoice | None = None,
    step: Any = None,
    header: bool | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    alpha: float = 1.0,
    theta: float = 1.0,
    policy: str = "density",
    device: Device = "auto",
) -> DenseBlocks:
    """Sets of labels, one set for each column, that have unusually many events together.

    Parameters
    ----------
    events
        A path, a data frame, columns or rows; or a NumPy or SciPy array.
    density
        "ari", "geo", "susp" or "surplus", which takes `alpha`.
    method
        "mzoom"; "mbiz", which improves its blocks; or "dcube", which takes `theta` and `policy` and suits a GPU.
    columns, value
        The modes, by default all other columns; and the column of values, by default one called value,
        count or weight. Without one, each row counts 1.
    time, step
        A step, such as "1d", cuts the time column into bins.
    min_size, max_size
        Bounds on a block's labels, in all modes together.

    >>> logins = {"user": ["a", "a", "b", "b", "c"], "host": [1, 2, 1, 2, 3]}
    >>> dense_blocks(logins, 1)[0]
    Block(members={'user': ['a', 'b'], 'host': [1, 2]}, mass=4.0, density=2.0)
    """
    search = Search(blocks, density, min_size, max_size, alpha, theta, policy)
    check_choice(method, "method", ("mbiz", "mzoom", "dcube"))
    if method != "dcube":
        check_host_bound(device, f"method={method!r}")
    tensor = as_tensor(events, EventColumns(columns, value, time, step), header)
    check_masses(tensor.values)
    if method != "dcube":
        return DenseBlocks(_by_peeling(tensor, search, improves=method == "mbiz"), "cpu")

    def by_cube(engine: Engine) -> DenseBlocks:
        bounds = mode_bounds(tensor.labels)
        entries = Entries(engine, tensor.slices, tensor.values, int(bounds[-1]))

        def take(block: Array) -> tuple[float, float]:
            return entries.take(block), float(entries.left.sum())

        found = search.run(
            tensor.names, tensor.labels, float(tensor.values.sum()), search.by_cube(entries, bounds), take
        )
        return DenseBlocks(found, engine.name)

    return run_job(by_cube, device, len(tensor.values))


def _by_peeling(tensor: Tensor, search: Search, improves: bool) -> list[Block]:
    (entries, modes), bounds = tensor.slices.shape, mode_bounds(tensor.labels)
    count, left = int(bounds[-1]), tensor.values.copy()
    lists, state = (
        SliceLists.with_room(modes, count, entries)._replace(bounds=bounds),
        Peeling.with_room(modes, count),
    )
    list_entries(lists, tensor.slices, tensor.values)

    def find(measure: Measure) -> Array | None:
        if (place := zoom(lists, measure, state)) < 0:
            return None
        block = np.zeros(count, np.bool_)
        if improves:
            improve(
                lists,
                measure,
                state.order[place:],
                block,
                np.full(count, -1.0),
                state.heaps.items,
                np.zeros(modes, np.int64),
            )
        else:
            block[state.order[place:]] = True
        return block

    def take(block: Array) -> tuple[float, float]:
        clear_block(cpu_engine(), lists.slices, lists.values, lists.values, block)
        return clear_block(cpu_engine(), tensor.slices, tensor.values, left, block)[0], float(left.sum())

    return search.run(tensor.names, tensor.labels, float(left.sum()), find, take)
