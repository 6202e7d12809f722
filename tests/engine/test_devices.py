"""Choosing a device, and what the CPU's threads survive."""

import functools
import json
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine import warm_up
from gpu_graphmine.engine import choose_engine, cost_model, devices, precompile
from gpu_graphmine.generators import community_edges
from gpu_graphmine.graph import adjacency


def count(_=None):
    return int(gm.triangles(community_edges(60_000), device="cpu").array.sum())


def test_auto_takes_the_gpu_only_for_large_jobs_and_device_input(simulator):
    assert choose_engine("auto", 1000).name == "cpu"
    assert choose_engine("auto", 10**9).name == "gpu"
    assert choose_engine("auto", 1, input_engine=choose_engine("gpu")).name == "gpu"
    with pytest.raises(ValueError, match="'cuda'"):
        choose_engine("cuda")


def test_cuda_startup_is_paid_by_one_large_job_or_many_medium_ones(monkeypatch):
    monkeypatch.setattr(cost_model, "is_cuda_loaded", lambda: False)
    monkeypatch.setattr(cost_model, "_forgone_seconds", 0.0)
    assert cost_model.is_gpu_faster(10**9, 2)
    assert cost_model.is_gpu_faster(2 * 10**8, 2) and not cost_model.is_gpu_faster(2 * 10**8, 64)
    assert not cost_model.is_gpu_faster(10**7, 2)
    for _ in range(20):
        cost_model.record_cpu_job(10**7, 2)
    assert cost_model.is_gpu_faster(10**7, 2)
    assert not cost_model.is_gpu_faster(10**4, 2)


@pytest.fixture
def prefer_gpu(simulator, monkeypatch):
    monkeypatch.setattr(cost_model, "is_gpu_faster", lambda size, _: size > 0)
    return simulator


@pytest.mark.parametrize("convert", [lambda labels: 7 * labels, lambda labels: labels.astype(str).tolist()])
def test_auto_builds_host_input_on_the_gpu_and_returns_host_results(prefer_gpu, convert):
    columns = [convert(column) for column in community_edges(600)]
    graph, expected = gm.Graph.from_edges(*columns), gm.Graph.from_edges(*columns, device="cpu")
    assert (graph.built.engine.name, graph.result_engine.name) == ("gpu", "cpu")
    counts = gm.triangles(graph)
    assert (
        counts.device == "gpu"
        and isinstance(counts.array, np.ndarray)
        and isinstance(counts.labels, np.ndarray)
    )
    assert counts.to_dict() == gm.triangles(expected, device="cpu").to_dict()
    assert all(map(np.array_equal, graph.edges(), expected.edges()))


@pytest.mark.parametrize(
    "job", [gm.triangles, gm.core_number, gm.k_truss, gm.pagerank, gm.summarize, gm.recommend]
)
def test_device_cpu_never_touches_the_gpu(prefer_gpu, tmp_path, job):
    path = tmp_path / "edges.txt"
    path.write_text("1 2\n2 1\n2 3\n3 2\n")
    job(path, *[3] if job is gm.k_truss else [], device="cpu")
    assert not prefer_gpu.counters


def test_cuda_starts_on_another_thread_while_a_file_is_read(prefer_gpu, monkeypatch, tmp_path):
    path, threads, find_gpu = tmp_path / "edges.txt", [], devices.find_gpu
    path.write_text("1 2\n" * 20)
    monkeypatch.setattr(cost_model, "is_cuda_loaded", lambda: False)
    monkeypatch.setattr(devices, "find_gpu", lambda: threads.append(threading.current_thread()) or find_gpu())
    assert gm.read_graph(path, directed=True).built.engine.name == "gpu"
    assert threads[0] is not threading.current_thread()


def test_a_build_that_outgrows_the_gpu_moves_to_the_cpu(prefer_gpu):
    prefer_gpu.memory_limit[0] = 1000
    with pytest.warns(UserWarning, match="ran out of memory"):
        assert gm.Graph.from_edges(*community_edges(2000)).built.engine.name == "cpu"


EDGES = ([1, 2, 3, 3], [2, 3, 1, 4])


@pytest.mark.parametrize(
    "job",
    [
        functools.partial(gm.dense_blocks, {"a": EDGES[0], "b": EDGES[1]}, 1),
        functools.partial(gm.timecrunch, {"a": EDGES[0], "b": EDGES[1], "time": [0, 0, 1, 1]}, 1),
        functools.partial(gm.connect, EDGES, [1, 4]),
        functools.partial(gm.estimate_degeneracy, EDGES, 1.0),
        functools.partial(gm.sources, EDGES, [1, 2], 0.5, method="netsleuth"),
    ],
)
def test_a_host_bound_method_warns_and_reports_the_cpu(gpu, job):
    with pytest.warns(UserWarning, match="on the CPU, even with device='gpu'"):
        assert job(device=gpu).device == "cpu"


def test_compile_prepares_the_gpu(simulator, graphmine, monkeypatch):
    from gpu_graphmine.engine.transpiler import cuda_source

    kernel = adjacency._pack_arcs
    monkeypatch.setattr(precompile, "find_routines", lambda: {"kernel": kernel})
    monkeypatch.setattr(choose_engine("gpu"), "_compiled", {})
    monkeypatch.setattr(simulator, "compiled", set())
    monkeypatch.setattr(warm_up, "_EDGE_COUNT", 200)
    status, output, _ = graphmine("compile", "--json")
    assert (status, json.loads(output)) == (0, {"compiled": 1, "device": "gpu"})
    assert cuda_source(kernel).code in simulator.compiled and simulator.counters["launches"]


def test_a_job_that_outgrows_the_gpu_moves_to_the_cpu_and_says_so(prefer_gpu):
    graph = gm.Graph.from_edges(*community_edges(2000), device="cpu")
    prefer_gpu.memory_limit[0] = 1000
    with pytest.warns(UserWarning, match="ran out of memory"):
        counts = gm.triangles(graph)
    assert (counts.device, dict(counts)) == ("cpu", dict(gm.triangles(graph, device="cpu")))
    with pytest.raises(MemoryError):
        gm.triangles(graph, device="gpu")


def test_without_cupy_the_package_works_and_says_what_to_install():
    program = (
        "import sys; sys.modules['cupy'] = None; import gpu_graphmine as gm;"
        "print(gm.triangles([(1, 2), (2, 3), (3, 1)])[1]); gm.triangles([(1, 2)], device='gpu')"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "1\n"
    assert "DeviceError" in result.stderr
    assert "cuda13" in result.stderr


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_jobs_run_from_many_threads_and_after_a_fork():
    expected = count()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count, range(4))) == [expected] * 4
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(count, range(2)).get(120) == [expected] * 2
