"""The entry to batch jobs, for Python and for the commands."""

import contextlib
import dataclasses
import functools
import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from cpu_fallback.limits import usable_memory
from gpu_graphmine.engine import Device, choose_engine
from gpu_graphmine.errors import ClusterError, InputError
from gpu_graphmine.graph.checks import check_count
from gpu_graphmine.io import storage
from gpu_graphmine.io.blocks import STANDARD_INPUT
from gpu_graphmine.io.events import EventColumns
from gpu_graphmine.io.files import open_table
from gpu_graphmine.io.output_checks import check_not_input
from gpu_graphmine.io.storage import PathLike
from gpu_graphmine.parts.edges import EdgeSource
from gpu_graphmine.parts.job import PartsJob
from gpu_graphmine.parts.runner import LocalRunner, Runner
from gpu_graphmine.parts.sizing import LEAST_MEMORY, Budget, check_memory
from gpu_graphmine.parts.source import Source
from gpu_graphmine.parts.tables import EventSource
from gpu_graphmine.parts.work import CHECKPOINT_DIRECTORY, checkpointed_work, is_visible, temporary_work
from gpu_graphmine.units import parse_bytes

if TYPE_CHECKING:
    from gpu_graphmine.behavior.progression.learning import Stages
    from gpu_graphmine.behavior.tensors.decomposing import Tucker
    from gpu_graphmine.cluster.dask_runner import DaskRunner
    from gpu_graphmine.cluster.streams import CountedStream
    from gpu_graphmine.dense.blocks import DenseBlocks
    from gpu_graphmine.rank.score_lists import Recommendations, ScoreLists
    from gpu_graphmine.summary.in_parts.building import WrittenSummary
    from gpu_graphmine.triangle.in_parts import CountedTriangles

_LOG_OPTIONS = (
    "source",
    "target",
    "sign",
    "time",
    "header",
    "ticks_per_second",
    "may_sort",
    "insert_values",
    "delete_values",
)


class BatchJob:
    """Runs jobs on files, in bounded memory: in this process, or on a Dask cluster. Use it in a `with`.

    Parameters
    ----------
    memory
        For each process, like "8GB". By default, half of what the machine or container has, shared among
        the local workers.
    workers
        Start this many worker processes here; or with `scheduler`, wait for this many.
    scheduler
        The address of a Dask scheduler, or a `distributed.Client`.
    work
        A folder or URL for temporary parts, which all workers see. By default, the system's temporary folder.
    checkpoint
        A folder or URL to use instead of `work`. The same job, started again, goes on where it stopped.
    part_edges
        The most edges in a part, if less than `memory` allows.
    """

    def __init__(
        self,
        *,
        memory: int | str | None = None,
        workers: int | None = None,
        scheduler: Any = None,
        work: PathLike | None = None,
        checkpoint: PathLike | None = None,
        part_edges: int | None = None,
        device: Device = "auto",
    ) -> None:
        if work is not None and checkpoint is not None:
            raise InputError("a checkpoint's folder is also the work folder; name only one of them")
        self._workers = None if workers is None else check_count(workers, "workers")
        self._scheduler, self._work, self._checkpoint, self._device = scheduler, work, checkpoint, device
        usual = max(usable_memory() // 2 // (1 if scheduler else self._workers or 1), LEAST_MEMORY)
        engine = choose_engine("cpu" if scheduler and device == "gpu" else device)
        self._budget = Budget(
            usual if memory is None else check_memory(parse_bytes(memory)),
            None if part_edges is None else check_count(part_edges, "part_edges"),
            6 * engine.workspace_bytes if engine.name == "gpu" else None,
        )
        self._stack = contextlib.ExitStack()
        self._cluster: DaskRunner | None = None

    def __enter__(self) -> "BatchJob":
        if self._scheduler or self._workers:
            from gpu_graphmine.cluster.dask_runner import connected

            self._cluster = self._stack.enter_context(connected(self._scheduler, self._workers, self._device))
        return self

    def __exit__(self, *_: object) -> None:
        self._cluster = None
        self._stack.close()

    def summarize(
        self, path: PathLike, output: PathLike, *, iterations: int = 12, seed: int = 0, **reading: Any
    ) -> "WrittenSummary":
        """Write a lossless summary of an edge file. `reading` is `directed` and the like, as in `read_graph`."""
        from gpu_graphmine.summary.auto import falling_thresholds
        from gpu_graphmine.summary.in_parts.building import summarize_in_parts

        source, thresholds = (
            EdgeSource(self._input(path), **reading),
            falling_thresholds(check_count(iterations, "iterations")),
        )
        check_not_input(output, source.path)
        with self._in_parts(source, command="summarize", iterations=iterations, seed=seed) as job:
            written = summarize_in_parts(job, source, output, thresholds, seed)
        if written.not_kept:
            warnings.warn(f"a summary does not keep {', '.join(written.not_kept)}", stacklevel=2)
        return written

    def triangles(self, path: PathLike, **reading: Any) -> "CountedTriangles":
        """Count the triangles of an edge file exactly."""
        from gpu_graphmine.triangle.in_parts import triangles_in_parts

        source = EdgeSource(self._input(path), **reading | {"directed": False})
        with self._in_parts(source, command="triangles") as job:
            return triangles_in_parts(job, source)

    def dense_blocks(
        self, path: PathLike, blocks: int = 3, density: str = "geo", **options: Any
    ) -> "DenseBlocks":
        """As the function of that name, with the method "dcube"."""
        from gpu_graphmine.dense.in_parts import blocks_in_parts

        source = self._events(path, options)
        with self._in_parts(source, command="dense") as job:
            return blocks_in_parts(job, source, blocks, density, **options)

    def tucker(self, path: PathLike, rank: Any, **options: Any) -> "Tucker":
        """As the function of that name. The factors are held in this process, and the entries on disk."""
        from gpu_graphmine.behavior.tensors.decomposing import tucker_in_parts

        source = self._events(path, options)
        with self._in_parts(source, command="tucker") as job:
            return tucker_in_parts(job, source, rank, **options)

    def stages(
        self, path: PathLike, stages: int | None = None, *, output: PathLike | None = None, **options: Any
    ) -> "Stages":
        """As the function of that name. Each action's stage goes to the table `output`, and is not kept."""
        from gpu_graphmine.behavior.progression.learning import log_columns, stages_in_parts

        file, header = self._input(path, rereads=True), options.pop("header", None)
        choice = log_columns(
            open_table(file, header), *(options.pop(name, None) for name in ("user", "action", "time"))
        )
        source = EventSource(file, choice, header)
        if output is not None:
            check_not_input(output, file)
        with self._in_parts(source, command="stages") as job:
            return stages_in_parts(job, source, stages, output, **options)

    def _events(self, path: PathLike, options: dict[str, Any]) -> EventSource:
        """Takes the options about columns out."""
        choice = EventColumns(*(options.pop(name, None) for name in ("columns", "value", "time", "step")))
        return EventSource(self._input(path), choice, options.pop("header", None))

    def stream(self, path: PathLike, **options: Any) -> "CountedStream":
        """Count the triangles that a log of changes leaves, with seven or more counters.

        `options` are those of `TriangleCounter`, which hold for each counter, and the columns `source`,
        `target`, `sign` and `time`. `insert_values` and `delete_values` list further operations.
        """
        from gpu_graphmine.cluster.streams import count_by_colour

        log = {name: options.pop(name) for name in _LOG_OPTIONS if name in options}
        log |= {
            "path": self._input(path, rereads=True),
            "time_need": "required" if options.get("window") else "for order",
        }
        return count_by_colour(self._runner(), log, options | {"device": self._device})

    def personalized_pagerank(
        self, path: PathLike, seed_sets: Sequence[Any], top: int, **options: Any
    ) -> "ScoreLists":
        """As the function of that name. Each worker reads the whole graph, and takes a share of the sets."""
        from gpu_graphmine.rank import personalized_pagerank

        return self._by_seed(personalized_pagerank, path, seed_sets, top=check_count(top, "top"), **options)

    def recommend(
        self, path: PathLike, users: Sequence[Any], k: int = 20, **options: Any
    ) -> "Recommendations":
        """As the function of that name. Each worker reads the whole graph, and takes a share of the users."""
        from gpu_graphmine.rank import recommend

        return self._by_seed(recommend, path, users, k=k, **options)

    def each_share[Result](self, task: Callable[[int, int], Result]) -> list[Result]:
        """Run `task(share, shares)` once for each worker."""
        if not (shares := self._runner().workers):
            return [task(0, 1)]
        numbered = self._runner().map("Ranking", lambda share: (share, task(share, shares)), range(shares))
        return [result for _, result in sorted(numbered)]

    def _by_seed(self, rank: Callable[..., Any], path: PathLike, seeds: Sequence[Any], **options: Any) -> Any:
        if isinstance(seeds, str | bytes) or hasattr(seeds, "keys"):
            raise InputError(f"the seed sets or users must be a list, not a {type(seeds).__name__}")
        rank = functools.partial(rank, self._input(path, rereads=True), device=self._device, **options)
        first, *others = self.each_share(lambda share, shares: rank(share_of(seeds, share, shares)))
        return first.followed_by(others)

    def _runner(self) -> Runner:
        if self._cluster is None and (self._scheduler or self._workers):
            raise RuntimeError("a BatchJob with a cluster must be used in a `with` block")
        return self._cluster or LocalRunner()

    def _input(self, path: PathLike, rereads: bool = False) -> str:
        if (path == STANDARD_INPUT or storage.is_pipe(path)) and (
            rereads or self._cluster or self._checkpoint
        ):
            raise InputError(
                "standard input or a pipe cannot be shared among workers or read again; name a file"
            )
        return STANDARD_INPUT if path == STANDARD_INPUT else storage.absolute(path)

    @contextlib.contextmanager
    def _in_parts(self, source: Source, **options: Any) -> Iterator[PartsJob]:
        if parent := self._work or self._checkpoint:
            check_not_input(storage.joined(parent, f"{CHECKPOINT_DIRECTORY}/part"), source.path)
        folder = temporary_work(self._work)
        if self._checkpoint is not None:
            reading = {name: value for name, value in dataclasses.asdict(source).items() if name != "path"}
            identity = json.loads(
                json.dumps({**options, **reading, "part_edges": self._budget.part_edges}, default=str)
            )
            folder = checkpointed_work(self._checkpoint, {**identity, "input": source.digest(self._runner())})
        with folder as work:
            if self._cluster and not all(self._cluster.on_every_worker(is_visible, work)):
                raise ClusterError(
                    "the workers cannot see the work folder; name a shared one with --work (work=)"
                )
            runner = self._cluster or LocalRunner(None if storage.is_url(work.path) else work.path)
            yield PartsJob(runner, work, self._budget, self._device)


def share_of(items: Sequence[Any], share: int, shares: int) -> Sequence[Any]:
    return items[len(items) * share // shares : len(items) * (share + 1) // shares]
