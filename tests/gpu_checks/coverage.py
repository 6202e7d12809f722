"""A pytest plugin: a run of the whole suite fails if some kernel was never launched on the simulated device."""

import hashlib
import sys

import pytest

from tests.gpu_checks.discovery import all_kernels

_launched = set()


def _digest(code):
    return hashlib.sha256(code.encode()).hexdigest()


def idle_kernels(launched):
    from gpu_graphmine.engine.transpiler import cuda_source

    return [name for name, k in all_kernels().items() if _digest(cuda_source(k).code) not in launched]


def _is_whole_suite(config):
    paths = {config.invocation_params.dir / arg for arg in config.args}
    option = config.option
    narrowed = (
        option.keyword or option.markexpr != "not gpu" or option.deselect or getattr(option, "lf", False)
    )
    return paths <= {config.rootpath, config.rootpath / "tests"} and not narrowed


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    _launched.update(getattr(node, "workeroutput", {}).get("launched", ()))


def pytest_sessionfinish(session):
    simulator = sys.modules.get("tests.gpu_checks.simulated_cupy")
    _launched.update(map(_digest, simulator.launched) if simulator else ())
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["launched"] = list(_launched)
    # Nothing is launched where the simulator cannot run, which its tests report themselves.
    elif _launched and _is_whole_suite(config) and (idle := idle_kernels(_launched)):
        print("\nFAILED: no test launches these kernels on the simulated device:", *idle, sep="\n  ")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
