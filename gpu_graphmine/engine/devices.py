"""Finding the GPU, and choosing the device for a job."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from cpu_fallback.engine import CpuEngine
from cpu_fallback.threads import for_each, run_beside
from gpu_graphmine.engine import cost_model
from gpu_graphmine.engine.protocol import Engine
from gpu_graphmine.errors import DeviceError

Device = Literal["auto", "cpu", "gpu"]

_HOW_TO_INSTALL = 'install the "cuda13" extra (driver 580 or newer) or the "cuda12" extra of gpu_graphmine'


@functools.cache
def cpu_engine() -> CpuEngine:
    return CpuEngine()


@functools.cache
def find_gpu() -> Engine | str:
    """The GPU engine, or the reason why there is none."""
    try:
        import cupy
    except ImportError as error:
        cause = (
            "is not installed"
            if error.name == "cupy"
            else f"cannot be loaded ({' '.join(str(error).split())})"
        )
        return f"CuPy {cause}; {_HOW_TO_INSTALL}"
    if not (14, 2) <= tuple(map(int, cupy.__version__.split(".")[:2])) < (15, 0):
        return f"CuPy {cupy.__version__} is not supported (14.2 or a later 14.x is); {_HOW_TO_INSTALL}"
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        return f"CuPy finds no GPU ({error}); install an NVIDIA driver, or start the container with --gpus"
    from gpu_graphmine.engine.gpu import GpuEngine

    return GpuEngine(cupy)


def _prefers_gpu(device: str, size: int, input_engine: Engine | None = None) -> bool:
    if device not in ("auto", "cpu", "gpu"):
        raise ValueError(f"device must be 'auto', 'cpu' or 'gpu', not {device!r}")
    if device != "auto":
        return device == "gpu"
    return (input_engine is not None and input_engine.name == "gpu") or cost_model.is_gpu_faster(
        size, cpu_engine().threads
    )


def choose_engine(device: str, size: int = 0, *, input_engine: Engine | None = None) -> Engine:
    """The engine for a job of `size` edges or changes whose input lies on `input_engine`."""
    if not _prefers_gpu(device, size, input_engine):
        return cpu_engine()
    gpu = find_gpu()
    if not isinstance(gpu, str):
        return gpu
    if device == "gpu":
        raise DeviceError(f"the GPU was asked for, but {gpu}")
    return cpu_engine()


def check_host_bound(device: str, method: str) -> None:
    """For a method that runs all or mostly on the host: `device="gpu"` requires a GPU, and gets a warning.

    Such a method reports "cpu" as its result's device.
    """
    if choose_engine(device).name == "gpu":
        warnings.warn(
            f"{method} does most or all of its work on the CPU, even with device='gpu'", stacklevel=3
        )


@contextlib.contextmanager
def overlap_gpu_startup(device: str, size: int) -> Iterator[None]:
    """Start CUDA on another thread during the block, if a job of `size` will then take the GPU."""
    if cost_model.is_cuda_loaded() or not _prefers_gpu(device, size):
        yield
        return

    def create_context() -> None:
        if not isinstance(gpu := find_gpu(), str):
            gpu.xp.zeros(1)

    # A failure here recurs in the job itself, which reports it.
    with ThreadPoolExecutor(1) as executor:
        executor.submit(create_context)
        yield


def engine_of(array: Any) -> Engine:
    """The engine on whose device an array lies."""
    return choose_engine("gpu" if hasattr(array, "__cuda_array_interface__") else "cpu")


def to_host(array: Any) -> Any:
    return engine_of(array).to_host(array)


def on_host_threads(task: Callable[[int], object], count: int) -> None:
    """Run `task(0)` to `task(count - 1)` side by side; for host loops and library calls that release the GIL."""
    for_each(task, count, cpu_engine().threads)


def alongside[Result](here: Callable[[], object], elsewhere: Callable[[], Result]) -> Result:
    """Run one task on this thread and a host-only task on another. Returns the second's result."""
    return run_beside(here, elsewhere, cpu_engine().threads)


def run_job[Result](
    job: Callable[[Engine], Result], device: str, size: int, *, input_engine: Engine | None = None
) -> Result:
    """Run `job` on the chosen engine. Under "auto", a job that outgrows the GPU starts again on the CPU."""
    engine = choose_engine(device, size, input_engine=input_engine)
    if device == "auto" and engine.name == "cpu":
        cost_model.record_cpu_job(size, engine.threads)
    try:
        return job(engine)
    except MemoryError:  # CuPy's OutOfMemoryError is one
        if device != "auto" or engine.name == "cpu":
            raise
    warnings.warn("the GPU ran out of memory, so this job runs on the CPU", stacklevel=3)
    return job(cpu_engine())
