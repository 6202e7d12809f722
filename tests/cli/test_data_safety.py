"""No command destroys an input, a checkpoint or another file, or reveals a credential."""

import json
import os
import stat
import subprocess
import sys

import pytest

import gpu_graphmine as gm
from gpu_graphmine.io.checkpoint_lock import lock_checkpoint
from gpu_graphmine.parts.work import checkpointed_work, temporary_work

TRIANGLE = "1,2\n2,3\n3,1\n"
COMMAND = f"{sys.executable} -m gpu_graphmine"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    for name in ("edges.csv", "parts/p1.csv"):
        (tmp_path / name).write_text(TRIANGLE)
    return tmp_path


@pytest.fixture
def count_changes(graphmine):
    def run(*args):
        status, output, error = graphmine("stream", *args, "--json")
        return json.loads(output)["changes"] if status == 0 else error

    return run


@pytest.mark.parametrize("source", ["parts", "parts/*.csv"])
@pytest.mark.parametrize("target", ["parts/p1.csv", "parts/new.csv"])
@pytest.mark.parametrize(
    ("command", "option"),
    [("triangles", "-o"), ("triangles", "--record"), ("stream", "--checkpoint"), ("summarize", "-o")],
)
def test_an_output_is_never_a_part_of_the_input(
    graphmine, working_directory, command, option, source, target
):
    status, _, error = graphmine(command, source, option, target)
    assert status == 1 and target in error
    assert [(path.name, path.read_text()) for path in (working_directory / "parts").iterdir()] == [
        ("p1.csv", TRIANGLE)
    ]


def test_an_output_that_the_input_does_not_match_is_written(graphmine):
    assert graphmine("triangles", "parts/*.csv", "-o", "parts/out.tsv")[0] == 0
    assert graphmine("triangles", "parts/p*.csv", "-o", "parts/out.csv")[0] == 0


@pytest.mark.parametrize("option", ["--work", "--checkpoint"])
def test_a_work_directory_inside_the_input_is_rejected(graphmine, option):
    assert "would be read as a part" in graphmine("triangles", "parts", option, "parts/state")[2]


def test_standard_input_and_output_files_are_kept(working_directory):
    assert subprocess.run(f"{COMMAND} triangles - -o edges.csv < edges.csv", shell=True).returncode == 1
    assert (working_directory / "edges.csv").read_text() == TRIANGLE
    (working_directory / "run.log").write_text("earlier\n")
    subprocess.run(f"{COMMAND} triangles edges.csv -o /dev/stdout >> run.log", shell=True, check=True)
    assert (working_directory / "run.log").read_text().startswith("earlier\n# node\ttriangles\n1\t1\n")


def test_a_pipe_is_not_consumed_for_a_checkpoint(graphmine):
    os.mkfifo("pipe")
    assert "a pipe cannot" in graphmine("triangles", "pipe", "--checkpoint", "state")[2]


def test_a_stream_resumes_from_its_checkpoint_unless_restarted(count_changes, working_directory):
    (working_directory / "more.csv").write_text("7,8\n")
    assert count_changes("edges.csv", "--checkpoint", "state") == 3
    assert count_changes("edges.csv", "--checkpoint", "state") == 3
    assert count_changes("more.csv", "--checkpoint", "state") == 4
    assert count_changes("more.csv", "--checkpoint", "state", "--restart") == 1
    assert count_changes("edges.csv", "--checkpoint", "other") == 3
    assert "--restart" in count_changes("more.csv", "--resume", "other", "--checkpoint", "state")


@pytest.mark.parametrize("options", [[], ["--restart"]])
def test_a_stream_checkpoint_replaces_no_other_file(count_changes, working_directory, options):
    (working_directory / "notes.txt").write_text("keep")
    gm.summarize("edges.csv", directed=False).save("summary")
    for name in ("notes.txt", "summary"):
        before = (working_directory / name).read_bytes()
        assert name in count_changes("edges.csv", "--checkpoint", name, *options)
        assert (working_directory / name).read_bytes() == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda rows: ["0,77", *rows[1:]],
        lambda rows: rows[5:],
        lambda rows: [f"{index},500" for index in range(40)] + rows,
        lambda rows: [*rows[:-1], rows[-1] + "5"],
    ],
)
@pytest.mark.parametrize("row_count", [9, 300])
def test_an_edited_log_is_not_counted_twice(count_changes, working_directory, edit, row_count):
    rows = [f"{index},{index * 7 % 31}" for index in range(row_count)]
    (working_directory / "log.csv").write_text("\n".join(rows))
    assert count_changes("log.csv", "--checkpoint", "state") == row_count
    (working_directory / "log.csv").write_text("\n".join(edit(rows)))
    assert "no longer the same" in count_changes("log.csv", "--resume", "state")


@pytest.mark.parametrize("bad_row", ["4,5,maybe", "4"])
def test_a_stream_saves_the_rows_before_a_bad_one(count_changes, working_directory, bad_row):
    log, options = working_directory / "log.csv", ["--sign-column", 3, "--checkpoint", "state"]
    log.write_text(f"1,2,1\n2,3,1\n3,1,1\n{bad_row}\n5,6,1\n")
    assert "line 4" in count_changes("log.csv", *options)
    assert (gm.load("state").changes, gm.load("state").count) == (3, 1)
    log.write_text(log.read_text().replace(f"\n{bad_row}\n", "\n4,5,1\n"))
    assert count_changes("log.csv", *options) == 5


def test_two_jobs_cannot_share_a_checkpoint(graphmine, count_changes):
    with lock_checkpoint("counter"):
        assert "another running job" in count_changes("edges.csv", "--checkpoint", "counter")
    with checkpointed_work("state", {}):
        assert "another running job" in graphmine("triangles", "edges.csv", "--checkpoint", "state")[2]
    assert graphmine("triangles", "edges.csv", "--checkpoint", "state")[0] == 0


def test_other_files_in_a_checkpoint_directory_are_kept(graphmine, working_directory):
    own_directory = working_directory / "state" / "graphmine-checkpoint"
    own_directory.mkdir(parents=True)
    (own_directory / "notes.txt").write_text("keep")
    assert (
        graphmine("triangles", "edges.csv", "--checkpoint", "state", "-o", own_directory / "out.csv")[0] == 0
    )
    assert sorted(path.name for path in own_directory.iterdir()) == ["notes.txt", "out.csv"]


def test_work_directories_are_private():
    for context in (temporary_work("work"), checkpointed_work("state", {})):
        with context as work:
            assert stat.S_IMODE(os.stat(work.path).st_mode) == 0o700


@pytest.mark.parametrize("url", ["file://{}/none.csv?api-key=SECRET", "file://ann:a@SECRET@{}/none.csv"])
def test_credentials_are_in_no_message_or_record(graphmine, working_directory, url):
    url = url.format(working_directory)
    status, _, error = graphmine("triangles", url, "--record", "run.json")
    assert status == 1 and "SECRET" not in error + (working_directory / "run.json").read_text()
    for job in (gm.read_graph, gm.load, gm.estimate_degeneracy, lambda path: gm.restore_file("none", path)):
        with pytest.raises((gm.InputError, OSError)) as caught:
            job(url)
        assert "SECRET" not in str(caught.value)
