"""Jobs on a real scheduler and two worker processes."""

import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.cluster.dask_runner import _local_cluster
from gpu_graphmine.progress import listening
from tests.batch.common import communities, triangles_by_networkx, write_edges, write_folder
from tests.summary.oracles import arcs_of

distributed, psutil = map(pytest.importorskip, ("distributed", "psutil"))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def job(client):
    with gm.BatchJob(scheduler=client, workers=2) as job:
        yield job


def test_triangles_equal_those_of_one_machine(tmp_path, client, graphmine):
    edges = write_folder(tmp_path / "edges", *communities())
    on_cluster = graphmine("triangles", edges, "--json", "--scheduler", client.scheduler.address)
    assert on_cluster[:2] == graphmine("triangles", edges, "--json")[:2]
    assert json.loads(on_cluster[1])["triangles"] > 0


def test_a_killed_worker_changes_no_byte_of_a_summary(tmp_path, client, job):
    src, dst = communities(4000)
    edges, killed = write_folder(tmp_path / "edges", src, dst.astype(str).astype(object)), []
    written = job.summarize(edges, tmp_path / "unbroken", directed=True, iterations=1)
    assert arcs_of(gm.load(tmp_path / "unbroken").restore()) == arcs_of(gm.read_graph(edges, True))
    assert written.part_edges < written.edges / 3

    def kill_one(task, done, total):
        if task.endswith("round 2 of 4") and not killed:
            killed.append(next(iter(client.run(os.getpid).values())))
            os.kill(killed[0], signal.SIGKILL)

    with listening(kill_one):
        job.summarize(edges, tmp_path / "broken", directed=True, iterations=1)
    assert killed and (tmp_path / "broken").read_bytes() == (tmp_path / "unbroken").read_bytes()


def _log_with_deletions(path):
    src, dst = gm.Graph.from_edges(*communities(3000)).edges()
    rows = np.r_[np.random.default_rng(0).permutation(len(src)), np.arange(0, len(src), 5)]
    signs = np.where(np.arange(len(rows)) < len(src), 1, -1)
    return write_edges(path, src[rows], dst[rows], sign=signs, time=np.arange(len(rows)))


@pytest.mark.parametrize("options", [[], ["--method", "exact"], ["--window", "1500"]])
def test_exact_streams_equal_those_of_one_machine(tmp_path, client, graphmine, options):
    log = _log_with_deletions(tmp_path / "log.csv")
    spread = ["--scheduler", client.scheduler.address]
    alone, together = (
        json.loads(graphmine("stream", log, "--json", *options, *more)[1]) for more in ([], spread)
    )
    keys = ("changes", "triangles", "exact", "interval", "top")
    assert [together[key] for key in keys] == [alone[key] for key in keys] and alone["triangles"] > 0


def test_sampled_streams_are_unbiased_and_covered(tmp_path):
    log = _log_with_deletions(tmp_path / "log.parquet")
    truth = gm.BatchJob().stream(log).triangles
    counted = [gm.BatchJob().stream(log, budget=500, seed=seed, local=False) for seed in range(40)]
    estimates = np.array([count.triangles for count in counted])
    assert estimates.std() > 0 and abs(estimates.mean() - truth) < 3 * estimates.std() / 40**0.5
    assert sum(count.interval[0] <= truth <= count.interval[1] for count in counted) >= 34


def test_more_workers_get_more_colours(tmp_path, job):
    src, dst = communities(2000)
    job._cluster.workers = 12
    counted = job.stream(write_edges(tmp_path / "log.csv", src, dst))
    assert counted.counters == 25 and counted.local.to_dict() == triangles_by_networkx(src, dst)


def test_rankings_are_split_by_seed(tmp_path, client, job, graphmine):
    edges, users = write_edges(tmp_path / "edges.csv", *communities(2000)), [5, 1, 80, 3, 2]
    expected = gm.recommend(edges, users, 4, directed=False).to_arrow()
    assert job.recommend(edges, users, 4, directed=False).to_arrow().drop("score") == expected.drop("score")
    ranked = job.personalized_pagerank(edges, [[5]], 3, directed=False)
    assert ranked[0].to_dict() == pytest.approx(
        dict(gm.pagerank(edges, personalization=[5], directed=False).top(3)), abs=1e-5
    )
    (tmp_path / "users").write_text("\n".join(map(str, users)))
    options = ["--users", tmp_path / "users", "--top", 4, "--undirected", "--json"]
    lists = json.loads(graphmine("recommend", edges, *options, "--scheduler", client.scheduler.address)[1])
    assert [node for best in lists["recommendations"].values() for node, _ in best] == expected[
        "node"
    ].to_pylist()


def test_errors_of_workers_reach_the_user(tmp_path, client, graphmine):
    (tmp_path / "edges.txt").write_text("1 2\n" * 500 + "3\n")
    spread = ["--scheduler", client.scheduler.address]
    code, _, error = graphmine("triangles", tmp_path / "edges.txt", *spread)
    assert code == 1 and "line 501" in error
    assert graphmine("stream", tmp_path / "edges.txt", "--every", 5, *spread)[0] == 1
    (tmp_path / "edges.txt").write_text("1 2\n")
    code, _, error = graphmine("triangles", tmp_path / "edges.txt", "--device", "gpu", *spread)
    assert code == 3 and "the GPU was asked for" in error


def test_a_scheduler_that_does_not_answer(tmp_path, graphmine, monkeypatch):
    monkeypatch.setattr("gpu_graphmine.cluster.dask_runner._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        code, _, error = graphmine(
            "triangles", "edges", "--scheduler", "127.0.0.1:{1}".format(*unanswered.getsockname())
        )
    assert code == 5 and "not ready" in error


def test_an_embedded_cluster_listens_on_loopback_alone_and_stops_with_us(tmp_path):
    edges, work = write_folder(tmp_path / "edges", *communities()), tmp_path / "work"
    options = [
        "--undirected",
        "-o",
        tmp_path / "summary",
        "--workers",
        "2",
        "--work",
        work,
        "--iterations",
        "99",
    ]
    process = psutil.Popen(
        [sys.executable, "-m", "gpu_graphmine", "summarize", edges, *options], stderr=subprocess.PIPE
    )
    while not list(work.glob("*/rows")):
        with pytest.raises(psutil.TimeoutExpired):
            process.wait(0.05)
    family = [process, *process.children(recursive=True)]
    listening = [c.laddr.ip for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    process.terminate()
    said = [line for line in process.communicate()[1].splitlines() if not line.startswith(b"graphmine: ")]
    assert (set(listening), process.returncode, said) == ({"127.0.0.1"}, 143, [])
    assert not psutil.wait_procs(family[1:], timeout=20)[1] or all(
        p.status() == "zombie" for p in family[1:] if p.is_running()
    )
    assert not list(work.iterdir()) and not (tmp_path / "summary").exists()


def test_an_embedded_cluster_drops_a_connection_without_its_token():
    with _local_cluster(1, "cpu") as cluster:
        nanny = cluster.workers[0]
        for address in (cluster.scheduler_address, nanny.address, nanny.worker_address):
            host, port = address.split("://")[1].split(":")
            with socket.create_connection((host, int(port)), timeout=30) as connection:
                connection.sendall(bytes(32))
                assert connection.recv(1) == b""  # Dask's own listener sends its handshake at once
