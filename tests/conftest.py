import functools
import os
import shutil
import warnings
from pathlib import Path

import pytest

from gpu_graphmine.engine import choose_engine, devices

pytest_plugins = ["tests.gpu_checks.coverage"]

DATA = Path(os.environ.get("GRAPHMINE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@functools.cache
def _simulated_engine():
    from gpu_graphmine.engine.gpu import GpuEngine
    from tests.gpu_checks import simulated_cupy

    return GpuEngine(simulated_cupy)


@pytest.fixture
def simulator(monkeypatch):
    """Makes the simulated device the machine's GPU, and returns the stand-in for CuPy."""
    with warnings.catch_warnings(action="ignore"):
        pytest.importorskip("cupy", reason="the simulated device needs CuPy: install the gpu-checks extra")
    if shutil.which("g++") is None:
        pytest.skip("the simulated device needs g++")
    monkeypatch.setattr(devices, "find_gpu", _simulated_engine)
    cupy = _simulated_engine().xp
    cupy.counters.clear()
    cupy.launch_costs.clear()
    yield cupy
    cupy.memory_limit[0] = None


def _use(request):
    if request.param == "simulated":
        request.getfixturevalue("simulator")
    elif request.param == "hardware" and isinstance(reason := devices.find_gpu(), str):
        pytest.fail(reason)
    return "cpu" if request.param == "cpu" else "gpu"


_GPUS = ["simulated", pytest.param("hardware", marks=pytest.mark.gpu)]


@pytest.fixture(params=["cpu", *_GPUS])
def device(request):
    """A value for `device=`: the test runs on the CPU, on the simulated device and, with -m gpu, on a GPU."""
    return _use(request)


@pytest.fixture(params=_GPUS)
def gpu(request):
    """As `device`, without the CPU."""
    return _use(request)


@pytest.fixture
def engine(device):
    return choose_engine(device)


@pytest.fixture
def data():
    """The folder of real graphs."""
    if not (DATA / "README.md").exists():
        pytest.skip(f"no real graphs in {DATA}; GRAPHMINE_TEST_DATA names their folder")
    return DATA


@pytest.fixture
def graphmine(capsys):
    """Runs the command in this process. Returns its exit code, standard output and standard error."""
    from gpu_graphmine.cli import main

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return (stop.value.code or 0, *capsys.readouterr())

    return run


def _forbid_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"nothing may skip in CI: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip_in_ci((yield))
