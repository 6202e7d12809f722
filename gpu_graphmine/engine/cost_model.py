"""Whether a job finishes sooner on the GPU, estimated without starting CUDA.

A job's size is its edges or changes times its passes, where one pass costs as much as a PageRank solve.
"""

import math
import sys

_CPU_SECONDS_PER_EDGE = 28e-9  # on one thread; jobs are bound by memory, and scale as the root of the threads
_GPU_SECONDS_PER_EDGE = 1e-9  # mostly the upload
_GPU_SECONDS_PER_JOB = 0.02  # launches and synchronizations
_CUDA_STARTUP_SECONDS = 2.0  # importing CuPy, creating a context and loading kernels

_forgone_seconds = 0.0


def is_cuda_loaded() -> bool:
    return "cupy" in sys.modules


def is_gpu_faster(size: int, cpu_threads: int) -> bool:
    saved_seconds = _estimate_saved_seconds(size, cpu_threads)
    return saved_seconds > 0 and (
        is_cuda_loaded() or saved_seconds + _forgone_seconds > _CUDA_STARTUP_SECONDS
    )


def record_cpu_job(size: int, cpu_threads: int) -> None:
    """Many medium jobs repay the start-up together, so what each would have saved counts toward it."""
    global _forgone_seconds
    _forgone_seconds += max(_estimate_saved_seconds(size, cpu_threads), 0.0)


def _estimate_saved_seconds(size: int, cpu_threads: int) -> float:
    return (
        size * (_CPU_SECONDS_PER_EDGE / math.sqrt(cpu_threads) - _GPU_SECONDS_PER_EDGE) - _GPU_SECONDS_PER_JOB
    )
