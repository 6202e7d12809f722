"""Every kernel keeps the rules and compiles to machine code for the oldest and a recent supported GPU."""

import re

import pytest

from tests.gpu_checks.discovery import all_kernels

pytest.importorskip("cupy", reason="compiling kernels needs CuPy and NVRTC: install the gpu-checks extra")

from cupy_backends.cuda.libs import nvrtc

from tests.gpu_checks.guard import checked_source

KERNELS = all_kernels()


def cubin(source, architecture):
    program = nvrtc.createProgram(source.code, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*source.options, f"-arch=sm_{architecture}", "--ptxas-options=-v"])
        return nvrtc.getCUBIN(program), nvrtc.getProgramLog(program)
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    finally:
        nvrtc.destroyProgram(program)


def test_kernels_are_found_in_every_family():
    assert {name.split(".")[1] for name in KERNELS} >= {"primitives", "graph", "rank", "summary", "triangle"}


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_compiles(name):
    source = checked_source(KERNELS[name])
    for architecture in (75, 90):
        code, report = cubin(source, architecture)
        assert source.entry.encode() in code
    assert max(map(int, re.findall(r"(\d+) bytes spill", report))) <= 16


def test_a_kernel_that_was_not_launched_is_named():
    from tests.gpu_checks.coverage import idle_kernels

    assert idle_kernels(set()) == list(KERNELS)
