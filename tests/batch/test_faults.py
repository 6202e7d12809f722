"""Stops, checkpoints and full disks."""

import itertools
import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gpu_graphmine as gm
from gpu_graphmine.cli import stream_run
from gpu_graphmine.parts.work import WorkFolder
from gpu_graphmine.progress import listening
from tests.batch.common import communities, write_edges
from tests.summary.oracles import arcs_of, blocky_graph

GRAPHMINE = [sys.executable, "-m", "gpu_graphmine"]


def _stop_at(monkeypatch, count):
    """Make the `count`th change to a work folder the last."""
    changes = itertools.count(1)

    def stopping(change):
        def changed(*args, **arrays):
            change(*args, **arrays)
            if next(changes) == count:
                raise KeyboardInterrupt

        return changed

    for name in ("put", "drop"):
        monkeypatch.setattr(WorkFolder, name, stopping(getattr(WorkFolder, name)))


@pytest.mark.parametrize("what", ["summary", "triangles"])
def test_a_job_stopped_after_any_write_resumes_to_the_same_result(tmp_path, monkeypatch, what):
    edges = write_edges(tmp_path / "edges.parquet", *blocky_graph(2, nodes=30).edges())
    job = gm.BatchJob(part_edges=100, checkpoint=tmp_path / "state")

    def run():
        if what == "triangles":
            return job.triangles(edges).per_node.to_dict()
        job.summarize(edges, tmp_path / "summary", directed=False, iterations=1)
        return (tmp_path / "summary").read_bytes()

    expected = run()
    for count in itertools.count(1):
        with monkeypatch.context() as patch:
            _stop_at(patch, count)
            try:
                run()
                break
            except KeyboardInterrupt:
                pass
        assert run() == expected and not list((tmp_path / "state").iterdir())
    assert count > 15


def _stopped_in_round_3(edges, folder, **options):
    def stop(task, done, total):
        if "round 3" in task:
            raise KeyboardInterrupt

    with listening(stop), pytest.raises(KeyboardInterrupt):
        gm.BatchJob(checkpoint=folder).summarize(edges, folder / "summary", directed=False, **options)


def test_a_checkpoint_saves_the_work_and_belongs_to_one_job(tmp_path):
    edges, job = write_edges(tmp_path / "edges.csv", *communities(500)), gm.BatchJob(checkpoint=tmp_path)
    other, output, tasks = write_edges(tmp_path / "other.csv", *communities(600)), tmp_path / "summary", set()
    _stopped_in_round_3(edges, tmp_path)
    for file, options, cause in [(other, {}, "other input"), (edges, {"seed": 1}, "seed=0")]:
        with pytest.raises(gm.InputError, match=cause):
            job.summarize(file, output, directed=False, **options)
    with pytest.raises(gm.InputError, match="command=summarize"):
        job.triangles(edges)
    with listening(lambda task, *_: tasks.add(task)):
        job.summarize(shutil.copy(edges, tmp_path / "copy.csv"), output, directed=False)
    assert "Summarizing, round 3 of 10" in tasks and not any("round 2" in t or "Reading" in t for t in tasks)


def test_a_damaged_checkpoint_is_refused(tmp_path):
    edges = write_edges(tmp_path / "edges.csv", *communities(500))
    _stopped_in_round_3(edges, tmp_path)
    leaders = tmp_path / "graphmine-checkpoint" / "leaders"
    leaders.write_bytes(leaders.read_bytes()[:-1])
    with pytest.raises(gm.InputError, match="damaged or cut short"):
        gm.BatchJob(checkpoint=tmp_path).summarize(edges, tmp_path / "summary", directed=False)


def test_checkpoints_of_version_1_resume(tmp_path):
    shutil.copytree(Path(__file__).parent / "version1-checkpoint", tmp_path, dirs_exist_ok=True)
    gm.BatchJob(checkpoint=tmp_path).summarize(tmp_path / "edges.txt", tmp_path / "summary", directed=False)
    assert arcs_of(gm.load(tmp_path / "summary").restore()) == arcs_of(
        gm.read_graph(tmp_path / "edges.txt", False)
    )


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_stops_the_command_and_the_same_command_goes_on(tmp_path, graphmine, stop):
    edges, output = write_edges(tmp_path / "edges.csv", *communities()), tmp_path / "summary"
    args = [
        "summarize",
        edges,
        "--undirected",
        "-o",
        output,
        "--part-edges",
        "1000",
        "--checkpoint",
        tmp_path,
    ]
    assert graphmine(*args)[0] == 0
    expected = output.read_bytes()
    process = subprocess.Popen([*GRAPHMINE, *args, "--record", tmp_path / "record"], stderr=subprocess.PIPE)
    while process.poll() is None and not (tmp_path / "graphmine-checkpoint" / "leaders").exists():
        time.sleep(0.005)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1] and output.read_bytes() == expected
    if stop != signal.SIGKILL:
        assert process.returncode == 128 + stop == json.loads((tmp_path / "record").read_text())["exit_code"]
    output.unlink()
    assert graphmine(*args)[0] == 0 and output.read_bytes() == expected


def test_a_stream_stopped_midway_resumes_only_on_its_own_log(tmp_path, graphmine, monkeypatch):
    monkeypatch.setattr("gpu_graphmine.io.arrow_files._BATCH_ROWS", 1000)
    log, other = (write_edges(tmp_path / f"{size}.parquet", *communities(size)) for size in (5000, 700))
    options = ["--budget", 900, "--json", "--checkpoint", tmp_path / "state", "--resume", tmp_path / "state"]
    with monkeypatch.context() as patch:
        take = stream_run.StreamRun._take
        patch.setattr(
            stream_run.StreamRun, "_take", lambda *args: (take(*args), signal.raise_signal(signal.SIGTERM))
        )
        assert graphmine("stream", log, *options)[0] == 143
    assert "middle of another file" in graphmine("stream", other, *options)[2]
    assert "no --every" in graphmine("stream", log, *options, "--every", 100)[2]
    resumed, unbroken = (json.loads(graphmine("stream", log, *given)[1]) for given in (options, options[:3]))
    assert resumed["triangles"] == pytest.approx(unbroken["triangles"], rel=1e-12)
    assert json.loads(graphmine("stream", other, *options)[1])["changes"] > resumed["changes"]


@pytest.mark.parametrize("more", [[], ["--memory", "1GB"]])
def test_a_full_disk_leaves_the_earlier_output(tmp_path, more):
    edges, output = write_edges(tmp_path / "edges.csv", *communities(20_000)), tmp_path / "out" / "summary"
    output.parent.mkdir()
    output.write_text("earlier")
    done = subprocess.run(
        [*GRAPHMINE, "summarize", edges, "--undirected", "-o", output, *more],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
    )
    assert (done.returncode, b"File too large" in done.stderr) == (4, True)
    assert list(output.parent.iterdir()) == [output] and output.read_text() == "earlier"
