"""Map and shuffle on a Dask cluster, which schedules the tasks, moves the pieces and repeats lost work."""

import contextlib
import importlib.util
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cpu_fallback.threads import thread_count
from gpu_graphmine.errors import ClusterError
from gpu_graphmine.parts.runner import Gather, Scatter
from gpu_graphmine.progress import report_progress

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 30, 300
_WORKER_SETTINGS = {
    # Dask has freed memory handed back at once, and faulting it in again takes a third of a worker's time.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 27,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
    "distributed.worker.profile.enabled": False,
}


@contextlib.contextmanager
def connected(scheduler: Any, workers: int | None, device: str) -> Iterator["DaskRunner"]:
    """`scheduler` is an address, or a client that stays the caller's. Without one, start `workers` here."""
    if not all(map(importlib.util.find_spec, ("distributed", "pandas"))):
        raise ClusterError('a cluster needs Dask; install the "dask" extra of gpu_graphmine')
    import distributed

    with contextlib.ExitStack() as stack:
        try:
            client = scheduler
            if not isinstance(client, distributed.Client):
                where = scheduler or stack.enter_context(_local_cluster(workers or 1, device))
                client = distributed.Client(where, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
                stack.enter_context(contextlib.closing(client))
            client.wait_for_workers(workers or 1, _SECONDS_FOR_A_WORKER)
        except OSError as error:
            raise ClusterError(f"the cluster is not ready: {error}") from None
        runner = DaskRunner(client)
        runner.check_releases()
        yield runner


@contextlib.contextmanager
def _local_cluster(workers: int, device: str) -> Iterator[Any]:
    import dask
    import distributed

    from gpu_graphmine.cluster import authenticated_tcp

    threads = max(1, thread_count() // workers)
    # The dashboard would listen on every interface.
    options: dict[str, Any] = {
        "protocol": authenticated_tcp.PROTOCOL,
        "preload": [authenticated_tcp.__name__],
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    options |= {
        "n_workers": workers,
        "threads_per_worker": 1,
        "silence_logs": logging.CRITICAL,
        "memory_limit": 0,
    }
    with dask.config.set(_WORKER_SETTINGS):
        if device == "gpu" and workers > 1:
            if not importlib.util.find_spec("dask_cuda"):
                raise ClusterError("several workers on GPUs need the dask-cuda package")
            from dask_cuda import LocalCUDACluster

            cluster = LocalCUDACluster(**options)
        else:
            cluster = distributed.LocalCluster(**options, env={"GRAPHMINE_THREADS": str(threads)})
    try:
        yield cluster
    finally:
        logging.getLogger("distributed.batched").setLevel(logging.WARNING)  # it reports each cut connection
        # A worker would finish its task first, and nothing that it holds is wanted any more.
        for nanny in cluster.workers.values():
            if nanny.pid:
                with contextlib.suppress(OSError):
                    nanny.status = distributed.core.Status.closing_gracefully
                    os.kill(nanny.pid, 9)
        cluster.close()


class DaskRunner:
    def __init__(self, client: Any) -> None:
        self._client = client
        self.workers = max(1, sum(client.nthreads().values()))

    def check_releases(self) -> None:
        def release() -> str | None:  # a local function travels whole, so a worker without us can answer
            found = importlib.util.find_spec("gpu_graphmine")
            return found and importlib.import_module("gpu_graphmine").__version__  # type: ignore[return-value]

        for worker, theirs in self._client.run(release).items():
            if theirs != release():
                has = f"gpu_graphmine {theirs}" if theirs else "no gpu_graphmine"
                raise ClusterError(f"the worker {worker} has {has}, and this process has {release()}")

    def on_every_worker[Result](self, task: Callable[..., Result], *args: Any) -> list[Result]:
        return list(self._client.run(task, *args).values())

    def map[Result](
        self, title: str, task: Callable[[Any], Result], items: Sequence[Any]
    ) -> Iterator[Result]:
        return self._results(title, self._client.map(task, list(items), pure=False))

    def shuffle[Result](
        self, title: str, scatter: Scatter, sources: Sequence[Any], gather: Gather[Result], targets: int
    ) -> Iterator[Result]:
        import dask
        import dask.dataframe

        if not sources or not targets:
            return self.map(title, lambda target: gather(target, []), range(targets))
        # A piece is one cell, so pandas handles a few rows, and Dask's peer-to-peer shuffle the bytes.
        pieces = dask.dataframe.from_map(
            _scattered,
            range(len(sources)),
            sources,
            args=[scatter],
            meta=_frame(0, []),
            enforce_metadata=False,
        )
        by_target = pieces.set_index("target", divisions=[*range(targets), targets], shuffle_method="p2p")
        parts = enumerate(by_target.to_delayed())
        return self._results(
            title, self._client.compute([dask.delayed(_gathered)(gather, *part) for part in parts])
        )

    def _results(self, title: str, futures: list[Any]) -> Iterator[Any]:
        import distributed

        total, arriving = len(futures), distributed.as_completed(futures, loop=self._client.loop)
        try:
            for done, future in enumerate(arriving):
                report_progress(title, done, total)
                yield future.result()
                future.release()
        except (
            distributed.KilledWorker,
            distributed.CancelledError,
            distributed.comm.CommClosedError,
        ) as error:
            raise ClusterError(
                f"the cluster lost a task; do its workers have the memory? ({error})"
            ) from None
        finally:
            self._client.cancel(futures)


def _frame(source: int, pieces: list[tuple[int, Any]]) -> Any:
    import pandas as pd
    import pyarrow as pa

    targets = pa.array([target for target, _ in pieces], pa.int64())
    cells = pa.array([piece.tobytes() for _, piece in pieces], pa.large_binary())
    return pd.DataFrame(
        {"target": targets.to_numpy(), "source": source, "piece": pd.arrays.ArrowExtensionArray(cells)}
    )


def _scattered(number: int, source: Any, scatter: Scatter) -> Any:
    return _frame(number, list(scatter(source)))


def _gathered[Result](gather: Gather[Result], target: int, frame: Any) -> Result:
    return gather(target, frame.sort_values("source")["piece"].tolist())
