"""The GPU checks can fail: each kind of fault is planted here and must be caught."""

import contextlib
import inspect
from unittest import mock

import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.engine import choose_engine
from gpu_graphmine.engine.intrinsics import (
    F64,
    I32,
    I64,
    LANES,
    U64,
    WARP,
    atomic_add,
    i64,
    inline,
    kernel,
    lane,
    lane_sum,
)

pytest.importorskip("cupy", reason="the GPU checks need CuPy: install the gpu-checks extra")

from tests.gpu_checks.guard import RuleBroken, checked_source
from tests.gpu_checks.host_build import HostKernel, SimulatedFault


@pytest.fixture
def simulated(simulator):
    return choose_engine("gpu")


@kernel
def reads_past_the_end(item: int, values: I64, out: I64) -> None:
    out[item] = values[item + 1]


@kernel
def squares_in_int32(item: int, values: I32, out: I64) -> None:
    out[item] = values[item] * values[item]


@kernel(lanes=WARP)
def forgets_lane_sum(item: int, values: I64, out: I64) -> None:
    total = 0
    for at in range(lane(), len(values), LANES):
        total += values[at]
    if lane() == 0:
        out[item] = total


@kernel(lanes=WARP)
def sums_in_some_lanes(item: int, out: I64) -> None:
    if lane() < 5:
        out[item] = lane_sum(item)


@kernel
def claims_without_a_lock(item: int, cursor: I64, out: I64) -> None:
    place = cursor[0]
    atomic_add(cursor, 0, 1)
    out[place] = 1


def test_an_index_out_of_bounds_is_caught(simulated):
    with pytest.raises(SimulatedFault, match="index 10 is out of bounds"):
        simulated.launch(reads_past_the_end, 10, simulated.xp.arange(10), simulated.xp.arange(10))


def test_an_int32_overflow_is_caught_by_both_checks(simulated):
    values = simulated.asarray([3, 70_000], np.int32)
    with pytest.raises(SimulatedFault, match="signed overflow"):
        simulated.launch(squares_in_int32, 2, values, simulated.xp.arange(2))
    with pytest.raises(RuleBroken, match="overflow"):
        checked_source(squares_in_int32)


def test_a_fault_that_the_cpu_hides_changes_the_simulated_result(simulated):
    totals = []
    for engine in (choose_engine("cpu"), simulated):
        out = engine.xp.zeros(1, np.int64)
        engine.launch(forgets_lane_sum, 1, engine.xp.ones(64, np.int64), out)
        totals.append(int(out[0]))
    assert totals == [64, 2]


def test_a_plain_read_beside_an_atomic_is_a_race(simulated):
    with pytest.raises(SimulatedFault, match="data race in global memory"):
        simulated.launch(
            claims_without_a_lock, 64, simulated.xp.zeros(1, np.int64), simulated.xp.zeros(64, np.int64)
        )


def add_repeated_weights():
    return gm.Graph.from_edges([1, 1, 1], [2, 2, 2], [1.0, 2.0, 3.0], directed=True, device="gpu")


def count_clique_trusses():
    return gm.truss_number(np.triu_indices(40, 1), device="gpu")


def peel_paths():
    starts = 5 * np.arange(100)[:, None] + np.arange(4)
    return gm.core_number((starts.ravel(), starts.ravel() + 1), device="gpu")


@pytest.mark.parametrize(
    ("job", "is_python", "correct", "faulty", "memory"),
    [
        (
            add_repeated_weights,
            True,
            "atomic_add(sums, arc, weight[row])",
            "sums[arc] += weight[row]",
            "global",
        ),
        (
            peel_paths,
            True,
            "offset = atomic_add(state.rounds, (batch[_STEP], _QUEUED), _count_entries(state, member))",
            "rounds = state.rounds; offset = rounds[batch[_STEP], _QUEUED]; "
            "rounds[batch[_STEP], _QUEUED] = offset + _count_entries(state, member)",
            "global",
        ),
        (count_clique_trusses, False, "table[slot] = 0;\n  lane_sync();", "table[slot] = 0;", "shared"),
    ],
    ids=["weight-sum", "queue-tail", "mark-row"],
)
def test_a_race_injected_into_a_product_kernel_is_detected(
    simulated, monkeypatch, job, is_python, correct, faulty, memory
):
    from gpu_graphmine.engine import gpu, transpiler

    job()
    get_source_lines, replacements = inspect.getsourcelines, []

    def inject(text):
        replacements.append(text.count(correct))
        return text.replace(correct, faulty)

    def get_faulty_lines(function):
        lines, first_line = get_source_lines(function)
        return list(map(inject, lines)), first_line

    def build_faulty_source(kernel):
        if not is_python:
            source = transpiler.cuda_source(kernel)
            return source._replace(code=inject(source.code))
        with mock.patch.object(inspect, "getsourcelines", get_faulty_lines):
            return transpiler.cuda_source(kernel)

    monkeypatch.setattr(simulated, "_compiled", {})
    monkeypatch.setattr(gpu, "cuda_source", build_faulty_source)
    with pytest.raises(SimulatedFault, match=f"data race in {memory} memory"):
        job()
    assert any(replacements)


def test_a_lane_operation_in_a_branch_is_caught(simulated):
    with pytest.raises(SimulatedFault, match="only some lanes"):
        simulated.launch(sums_in_some_lanes, 1, simulated.xp.arange(1))


@pytest.mark.parametrize(
    "leak",
    [
        np.asarray,
        lambda on_device: on_device + np.arange(4),
        lambda on_device: np.arange(4) + on_device,
        lambda on_device: np.arange(4)[on_device],
        lambda on_device: np.concatenate([on_device, np.arange(4)]),
        lambda on_device: choose_engine("gpu").launch(reads_past_the_end, 1, np.arange(4), on_device),
    ],
)
def test_a_silent_host_copy_is_caught(simulated, leak):
    with pytest.raises(TypeError):
        leak(simulated.xp.arange(4))


def test_transfers_are_counted(simulated, simulator):
    assert int(simulated.asarray([1, 2]).sum()) == 3
    assert simulator.counters == {
        "uploads": 1,
        "uploaded_bytes": 16,
        "downloads": 1,
        "downloaded_bytes": 8,
        "synchronizations": 1,
    }


def test_only_what_cupy_has_is_offered(simulated):
    with pytest.raises(AttributeError):
        _ = simulated.xp.busday_count
    with pytest.raises(TypeError):
        simulated.xp.sum(simulated.xp.arange(3), where=True)


@pytest.mark.parametrize("barrier", ["__syncthreads();", ""])
def test_shared_memory_needs_its_barrier(simulator, barrier):
    code = f"""extern __shared__ long long shared_pool[];
    extern "C" __global__ void reverse(long long* values) {{
      long long* tile = shared_pool;
      tile[threadIdx.x] = values[threadIdx.x];
      {barrier}
      values[threadIdx.x] = tile[63 - threadIdx.x];
    }}"""
    values = np.arange(1, 65)
    with contextlib.nullcontext() if barrier else pytest.raises(SimulatedFault, match="data race in shared"):
        HostKernel(code, "reverse").launch((1, 1), (64, 1), [values], shared_bytes=512)
        assert values.tolist() == list(range(64, 0, -1))


@inline
def take(cursor):
    return atomic_add(cursor, 0, 1)


def narrows_a_variable(item: int, a: I32, b: I64) -> None:
    x = a[item]
    x = b[item]
    b[0] = x


def narrows_a_sum(item: int, a: I32, b: I64) -> None:
    x = a[item]
    x += b[item]
    b[0] = x


def mixes_uint64(item: int, a: U64, out: F64) -> None:
    out[item] = a[item] * 3


def ors_integers(item: int, a: I64) -> None:
    a[item] = a[0] or a[1]


def adds_bools(item: int, a: I64) -> None:
    a[item] = (a[0] > 0) + (a[1] > 0)


def mixes_arms(item: int, a: I64, out: F64) -> None:
    out[item] = a[item] if item > 0 else 0.5


def counts_from_the_end(item: int, a: I64) -> None:
    a[item] = a[-1]


def floors_floats(item: int, a: F64) -> None:
    a[item] = a[0] // 0.1


def has_a_fragile_name(item: int, a: I64) -> None:
    min1 = a[0]
    a[item] = min1 + item


def has_two_effects(item: int, a: I64) -> None:
    a[item] = take(a) - take(a)


def keeps_the_rules(item: int, a: I32, b: I64) -> None:
    x = i64(a[item]) * a[item]
    x += take(b)
    b[item] = x if x > 0 and item > 0 else 0


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (narrows_a_variable, "first type"),
        (narrows_a_sum, "first type"),
        (mixes_uint64, "uint64"),
        (ors_integers, "bools only"),
        (adds_bools, "on a bool"),
        (mixes_arms, "arms"),
        (counts_from_the_end, "negative index"),
        (floors_floats, "float //"),
        (has_a_fragile_name, "min1"),
        (has_two_effects, "two side effects"),
    ],
)
def test_the_guard_rejects_each_silent_difference(function, complaint):
    with pytest.raises(RuleBroken, match=complaint):
        checked_source(kernel(function))


def test_the_guard_accepts_a_sound_kernel_and_multiply_adds_are_not_fused():
    assert "--fmad=false" in checked_source(kernel(keeps_the_rules)).options
