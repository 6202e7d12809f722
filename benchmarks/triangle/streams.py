"""The streams that the triangle benchmarks share, with their exact counts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import gpu_graphmine as gm
from benchmarks.graphs import Edges, simple
from benchmarks.harness import Bench
from gpu_graphmine.engine import choose_engine
from gpu_graphmine.generators import with_deletions
from gpu_graphmine.io.files import open_table

_DELETED_SHARE = 0.2


class Stream(NamedTuple):
    name: str
    src: np.ndarray
    dst: np.ndarray
    signs: np.ndarray
    truth: int

    @property
    def insertions(self) -> int:
        return int((self.signs > 0).sum())

    def columns(self, device: Any = "cpu") -> list[Any]:
        return [choose_engine(device).asarray(column) for column in (self.src, self.dst, self.signs)]

    def size(self, method: str, share: float) -> dict[str, Any]:
        """The option with which a method stores a share of the insertions."""
        by_rate = method in ("thinkd-fast", "mascot", "esd")
        return {"rate": share} if by_rate else {"budget": int(share * self.insertions)}

    def estimates(self, seeds: int, method: str, **options: Any) -> np.ndarray:
        return np.array([count(self.columns(), method, seed=seed, **options).count for seed in range(seeds)])

    def error(self, estimates: Any) -> float:
        """The root mean square error, as a share of the truth."""
        return float(np.sqrt(np.mean(np.square(np.asarray(estimates) / self.truth - 1))))


def count(columns: list[Any], method: str, device: Any = "cpu", **options: Any) -> gm.TriangleCounter:
    counter = gm.TriangleCounter(method, device=device, **options)
    counter.update(*columns)
    counter.interval()  # applies any deferred changes
    return counter


def stream_of(name: str, src: np.ndarray, dst: np.ndarray, signs: np.ndarray | None = None) -> Stream:
    """The truth comes from the static counter, which shares no code with the streaming ones."""
    signs = np.ones(len(src), np.int8) if signs is None else signs
    src, dst = np.minimum(src, dst), np.maximum(src, dst)
    last = len(src) - 1 - np.unique((src << 32 | dst)[::-1], return_index=True)[1]
    alive = last[signs[last] > 0]
    truth = int(gm.triangles(gm.Graph.from_edges(src[alive], dst[alive]), device="cpu").array.sum()) // 3
    return Stream(name, src, dst, signs, truth)


def shuffled(edges: Edges) -> Edges:
    order = np.random.default_rng(0).permutation(len(edges[0]))
    return edges[0][order], edges[1][order]


def churning(bench: Bench, *usual: str) -> Iterator[Stream]:
    """Each graph's edges in random order, of which a fifth are deleted later."""
    for name, rows in bench.inputs(*usual):
        yield stream_of(name, *with_deletions(*shuffled(simple(rows)), _DELETED_SHARE))


def event_log(bench: Bench, name: str = "sx-mathoverflow", raw: bool = False) -> Iterator[Stream]:
    """A log of `u v time` rows in time order: as it is, or with only the first row of each edge."""
    if path := bench.file(name):
        src, dst, times = open_table(path).read([(0, "label"), (1, "label"), (2, "number")])
        order = np.argsort(times, kind="stable")
        rows = src[order], dst[order]
        yield stream_of(f"{name}, raw", *rows) if raw else stream_of(name, *simple(rows))
