"""Jobs in parts, in one process, against the same jobs in memory."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.io.saved import read_saved, write_saved
from gpu_graphmine.parts.sizing import cut
from gpu_graphmine.summary import planes
from gpu_graphmine.summary.in_parts import rounds
from tests.batch.common import communities, triangles_by_networkx, write_edges, write_folder
from tests.summary.oracles import arcs_meant_by, arcs_of, blocky_graph


@pytest.mark.parametrize("directed", [False, True])
def test_a_summary_in_parts_restores_exactly(tmp_path, device, directed):
    graph = blocky_graph(1, directed)
    edges = write_edges(tmp_path / "edges.csv", *graph.edges())
    job = gm.BatchJob(part_edges=graph.num_edges // 2, device=device)
    written = job.summarize(edges, tmp_path / "summary", directed=directed, iterations=3)
    summary = gm.load(tmp_path / "summary")
    assert arcs_of(summary.restore()) == arcs_of(graph) == arcs_meant_by(summary)
    assert (written.edges, written.loops, written.device) == (graph.num_edges, graph.num_loops, device)
    assert written.relative_size == summary.relative_size < 0.6
    gm.restore_file(tmp_path / "summary", tmp_path / "back.parquet", device=device)
    assert arcs_of(gm.read_graph(tmp_path / "back.parquet", directed)) == arcs_of(graph)
    gm.BatchJob(part_edges=graph.num_edges // 2).summarize(
        edges, tmp_path / "cpu", directed=directed, iterations=3
    )
    assert (tmp_path / "cpu").read_bytes() == (tmp_path / "summary").read_bytes()


@pytest.mark.parametrize("seed", range(12))
def test_any_graph_and_any_part_size(tmp_path, seed):
    random, directed = np.random.default_rng(seed), bool(seed % 2)
    src, dst = blocky_graph(seed, directed, nodes=int(random.integers(3, 50))).edges()
    rows = random.integers(max(len(src), 1), size=2 * len(src))
    edges = write_edges(tmp_path / "edges.parquet", src[rows] * 10**seed - 5, dst[rows] * 10**seed - 5)
    job, graph = gm.BatchJob(part_edges=int(random.integers(20, 400))), gm.read_graph(edges, directed)
    job.summarize(edges, tmp_path / "summary", directed=directed, iterations=2, seed=seed)
    assert arcs_meant_by(gm.load(tmp_path / "summary")) == arcs_of(graph)
    assert job.triangles(edges).per_node.to_dict() == triangles_by_networkx(*graph.edges())


def test_groups_stay_within_the_limit_and_lose_little(tmp_path, monkeypatch):
    edges, held = write_folder(tmp_path / "edges", *communities(20_000)), []
    gather = rounds.gathered_rows
    monkeypatch.setattr(rounds, "gathered_rows", lambda pieces: held.append(gather(pieces)) or held[-1])
    whole = gm.summarize(edges, directed=False)
    written = gm.BatchJob(part_edges=2000).summarize(edges, tmp_path / "summary", directed=False)
    assert max(len(rows.columns) for rows in held) <= written.part_edges == 2000
    assert written.relative_size < 1.03 * whole.relative_size


def test_triangles_in_parts(tmp_path, device):
    src, dst = communities(1500)
    counted = gm.BatchJob(part_edges=300, device=device).triangles(write_folder(tmp_path / "edges", src, dst))
    expected = triangles_by_networkx(src, dst)
    assert counted.per_node.to_dict() == expected and counted.total == sum(expected.values()) // 3 > 0
    assert (counted.edges, counted.per_node.device) == (gm.Graph.from_edges(src, dst).num_edges, device)


def test_a_part_that_outgrows_the_gpu_runs_on_the_cpu(tmp_path, simulator, monkeypatch):
    monkeypatch.setattr("gpu_graphmine.engine.cost_model.is_gpu_faster", lambda size, _: size > 0)
    src, dst = communities(1500)
    simulator.memory_limit[0] = 100
    with pytest.warns(UserWarning, match="ran out of memory"):
        counted = gm.BatchJob(part_edges=600).triangles(write_edges(tmp_path / "edges.csv", src, dst))
    assert counted.per_node.to_dict() == triangles_by_networkx(src, dst)


_FILES = {
    "late-text.txt": ("1 2\n2 3\n3 1\n4 1\n007 1\nx 007\n1 x\n", {"directed": True}),
    "both-ways.txt": ("1 2\n2 1\n2 3\n3 2\n5 5\n", {}),
    "ratings.csv": ("user,movie\n1,1\n1,2\n2,1\n2,2\n3,up\n", {"bipartite": True}),
    "columns.csv": (
        "when,to,from\n5,a,b\n6,b,c\n7,=c,a\n",
        {"directed": True, "source": "from", "target": "to"},
    ),
    "konect.txt": ("% asym unweighted\n1 2\n2 3\n", {}),
    "isolated.mtx": ("%%MatrixMarket matrix coordinate real symmetric\n6 6 3\n2 1 1\n3 1 2\n4 4 1\n", {}),
    "mirrored.mtx": (
        "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n",
        {"bipartite": True},
    ),
    "loops.txt": ("1 1\n2 2\n", {"directed": False}),
    "empty.csv": ("source,target\n", {"directed": False}),
}


@pytest.mark.parametrize("name", _FILES)
def test_files_are_read_as_in_memory(tmp_path, name):
    (text, options), path = _FILES[name], tmp_path / name
    path.write_text(text)
    graph, job = gm.read_graph(path, **options), gm.BatchJob(part_edges=2)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        job.summarize(path, tmp_path / "summary", iterations=1, **options)
    assert len(said) == (name in ("columns.csv", "isolated.mtx"))
    back = gm.load(tmp_path / "summary").restore()
    assert (back.directed, set(back.nodes().tolist())) == (graph.directed, set(graph.nodes().tolist()))
    assert arcs_of(back) == arcs_of(graph)
    assert job.triangles(path, **options).per_node.to_dict() == gm.triangles(graph).to_dict()
    restored = gm.restore_file(
        tmp_path / "summary", tmp_path / f"back{path.suffix}" if name != "mirrored.mtx" else None
    )
    assert (restored.edges, restored.loops) == (graph.num_edges, graph.num_loops)


def test_commands(tmp_path, graphmine):
    src, dst = communities()
    edges, summary, back = (
        write_edges(tmp_path / "edges.csv", src, dst),
        tmp_path / "summary",
        tmp_path / "back.csv",
    )
    work = ["--memory", "500MB", "--work", tmp_path / "work", "--json"]
    code, out, _ = graphmine("summarize", edges, "--undirected", "-o", summary, *work)
    assert code == 0 and json.loads(out)["relative_size"] == gm.load(summary).relative_size
    assert (
        json.loads(graphmine("restore", summary, "-o", back, "--json")[1])["edges"]
        == json.loads(out)["edges"]
    )
    assert arcs_of(gm.read_graph(back, False)) == arcs_of(gm.read_graph(edges, False))
    assert graphmine("triangles", edges, *work)[1] == graphmine("triangles", edges, "--json")[1]
    assert not list((tmp_path / "work").iterdir())


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--memory 1GB -o summary", 1, "add --directed or --undirected"),
        ("--memory 1GB --directed", 1, "needs -o"),
        ("--memory 1GB --directed -o summary --epsilon 0.1", 1, "lossless"),
        ("--memory 10MB --directed -o summary", 1, "at least 400MB"),
        ("--memory lots --directed -o summary", 1, "like 512MB"),
        ("--checkpoint . --work . --directed -o summary", 1, "only one"),
        ("--checkpoint . -o summary", 1, "add --directed or --undirected"),
    ],
)
def test_refusals_leave_nothing_behind(tmp_path, monkeypatch, graphmine, options, code, message):
    monkeypatch.chdir(tmp_path)
    Path("edges.txt").write_text("1 2\n2 3\n")
    ended, _, error = graphmine("summarize", "edges.txt", *options.split())
    assert (ended, message in error, error.count("\n")) == (code, True, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["edges.txt"]


def test_too_many_nodes_for_the_memory_are_refused(tmp_path, graphmine):
    (tmp_path / "a.mtx").write_text(
        "%%MatrixMarket matrix coordinate pattern general\n9000000 9000000 1\n1 2\n"
    )
    code, _, error = graphmine("triangles", tmp_path / "a.mtx", "--memory", "400MB")
    assert code == 4 and "9,000,000 nodes need 0.90GB" in error


def test_cuts():
    assert cut(np.array([3, 3, 9, 1, 1, 4, 1]), 6).tolist() == [0, 2, 3, 6, 7]
    assert cut(np.array([3, 3, 3]), 6, first_limit=4).tolist() == [0, 1, 3]


@pytest.mark.parametrize("stream", ["links.rows", "additions.firsts", "additions.lengths"])
def test_blocks_that_do_not_fit_are_refused(tmp_path, stream):
    path = tmp_path / "summary"
    gm.BatchJob().summarize(
        write_edges(tmp_path / "edges.csv", *blocky_graph(0).edges()), path, directed=False
    )
    saved = read_saved(path)
    streams = planes.unpack(saved.facts["blocks"][0], saved.arrays["block-0"])
    streams[stream] += 1000
    index, packed = planes.pack(streams)
    write_saved(path, "summary", 2, saved.facts | {"blocks": [index]}, {**saved.arrays, "block-0": packed})
    for read in (gm.load, lambda path: gm.restore_file(path, tmp_path / "back.csv")):
        with pytest.raises(gm.InputError, match="not a valid summary"):
            read(path)
    assert not (tmp_path / "back.csv").exists()


def test_files_of_version_2_stay_readable(tmp_path):
    path = Path(__file__).parent / "version2.summary"
    arcs = {(u, v) for u in "abcd" for v in "vwxyz"} - {("a", "w")} | {("z", "a"), ("b", "b")}
    gm.restore_file(path, tmp_path / "back.csv")
    assert arcs_of(gm.load(path).restore()) == arcs == arcs_of(gm.read_graph(tmp_path / "back.csv", True))
