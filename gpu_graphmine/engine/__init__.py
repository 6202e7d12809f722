"""One source for two devices: kernels are written with `intrinsics`, and an `Engine` runs them."""

from cpu_fallback.kernel import RowGroup, RowSchedule
from gpu_graphmine.engine.devices import (
    Device,
    alongside,
    check_host_bound,
    choose_engine,
    cpu_engine,
    engine_of,
    on_host_threads,
    overlap_gpu_startup,
    run_job,
    to_host,
)
from gpu_graphmine.engine.intrinsics import Array
from gpu_graphmine.engine.protocol import Engine

__all__ = [
    "Array",
    "Device",
    "Engine",
    "RowGroup",
    "RowSchedule",
    "alongside",
    "check_host_bound",
    "choose_engine",
    "cpu_engine",
    "engine_of",
    "on_host_threads",
    "overlap_gpu_startup",
    "run_job",
    "to_host",
]
