"""Times each kernel of a job with CUDA events."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from unittest import mock

from gpu_graphmine.engine import choose_engine

_LISTED_KERNELS = 8


def profile_kernels(job: Callable[[], Any]) -> str:
    """Run the job once more. Returns its launch count and its kernel_summaries kernels, in milliseconds."""
    engine: Any = choose_engine("gpu")
    cuda, compile_kernel, events = engine.xp.cuda, engine.compile, []

    def compile_timed(kernel: Any) -> Callable[..., None]:
        def launch(*args: Any, **options: Any) -> None:
            start, end = cuda.Event(), cuda.Event()
            start.record()
            compile_kernel(kernel)(*args, **options)
            end.record()
            events.append((kernel.name if kernel.lanes else f"{kernel.name}/{args[1][0]}", start, end))

        return launch

    with mock.patch.object(engine, "compile", compile_timed):
        job()
    cuda.Device().synchronize()
    kernel_times_ms, launch_counts = Counter[str](), Counter(name for name, _, _ in events)
    for name, start, end in events:
        kernel_times_ms[name] += cuda.get_elapsed_time(start, end)
    kernel_summaries = (
        f"{name} {launch_counts[name]}x {elapsed_ms:.2f}"
        for name, elapsed_ms in kernel_times_ms.most_common(_LISTED_KERNELS)
    )
    return f"{len(events)} launches, {kernel_times_ms.total():.2f} ms: {', '.join(kernel_summaries)}"
