"""`summarize`, `restore`, `neighbors` and `describe`, as a user runs them."""

import json
from pathlib import Path

import pytest

import gpu_graphmine as gm
from tests.summary import oracles

ROWS = [(u, v) for u in ("ann", "bo", "=1+x") for v in ("007", "7", "New York")] + [
    ("bo", "bo"),
    ("7", "\x1b[2J"),
]


@pytest.fixture
def run(graphmine, tmp_path, monkeypatch):
    """Runs a command that must succeed, in a folder with edges.csv and its summary. Returns its JSON."""
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").write_text("source,target\n" + "".join(f"{u},{v}\n" for u, v in ROWS))

    def run(command):
        code, out, err = graphmine(*command.split(), "--json")
        assert (code, err) == (0, "")
        return json.loads(out)

    run("summarize edges.csv --directed -o summary")
    return run


@pytest.mark.parametrize("method", ["auto", "sweg"])
@pytest.mark.parametrize("output", ["back.csv", "back.txt.gz", "back.parquet"])
def test_summarize_and_restore(run, method, output):
    facts = run(f"summarize edges.csv --directed --method {method} -o again")
    assert facts["relative_size"] < 0.5 and facts["device"] == "cpu"
    assert facts["bits_per_edge"] == 8 * Path("again").stat().st_size / 10 and facts["label_bytes"] > 0
    facts = run(f"restore again -o {output}")
    assert (facts["edges"], facts["loops"], facts["exact"]) == (10, 1, True)
    assert oracles.arcs_of(gm.read_graph(output, directed=True)) == set(ROWS)


def test_commands_run_on_the_device_asked_for(run, device):
    for command in (
        "summarize edges.csv --undirected --iterations 1",
        "restore summary",
        "neighbors summary bo",
    ):
        assert run(f"{command} --device {device}")["device"] == device


def test_a_lossy_summary_says_that_it_is(run):
    assert run("summarize edges.csv --undirected --epsilon 1 -o lossy")["relative_size"] < 0.2
    assert run("restore lossy")["exact"] is False


def test_neighbors(run, graphmine):
    assert set(run("neighbors summary bo")["neighbors"]) == {"bo", "007", "7", "New York"}
    assert set(run("neighbors summary 007 --incoming")["neighbors"]) == {"ann", "bo", "=1+x"}
    assert graphmine("neighbors", "summary", "7") == (0, "\\x1b[2J\n", "")


@pytest.mark.parametrize("listing", ["3\n1\n", "node\r\n3\r\n1", "# some nodes\n\n3\n1\n"])
def test_neighbors_of_many(run, listing):
    gm.summarize([(1, 2), (1, 3)], directed=False).save("numbers")
    Path("asked.txt").write_text(listing)
    assert run("neighbors numbers --nodes asked.txt -o found.csv")["pairs"] == 3
    assert Path("found.csv").read_text().split() == ["node,neighbor", "3,1", "1,2", "1,3"]


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_isolated_nodes_come_back(run, graphmine, symmetry):
    Path("in.mtx").write_text(f"%%MatrixMarket matrix coordinate pattern {symmetry}\n5 5 3\n2 1\n3 1\n3 3\n")
    run("summarize in.mtx -o matrix")
    assert run("restore matrix -o out.mtx")["isolated"] == 2
    given, back = gm.read_graph("in.mtx"), gm.read_graph("out.mtx")
    assert repr(back) == repr(given) and oracles.arcs_of(back) == oracles.arcs_of(given)
    assert "cannot show the 2 isolated nodes" in graphmine("restore", "matrix", "-o", "out.csv")[2]
    run("restore matrix -o out.csv --nodes nodes.csv")
    assert Path("nodes.csv").read_text().split() == ["node", *"12345"]


def test_a_bipartite_table_keeps_its_columns(run):
    Path("likes.csv").write_text("user,film\n1,1\n1,2\n2,1\n")
    run("summarize likes.csv --bipartite -o likes")
    run("restore likes -o back.csv")
    assert Path("back.csv").read_text() == Path("likes.csv").read_text()
    assert run("neighbors likes film:1")["neighbors"] == [["user", 1], ["user", 2]]


@pytest.mark.parametrize(
    ("name", "text", "lost"),
    [
        ("in.csv", "source,target,weight,year\n1,2,heavy,1999\n", "weight, year"),
        ("in.txt", "1 2 5\n", "column 3"),
        ("in.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0.5\n", "the edge weights"),
    ],
)
def test_what_is_not_kept_is_named(graphmine, tmp_path, name, text, lost):
    (tmp_path / name).write_text(text)
    code, out, err = graphmine("summarize", tmp_path / name, "--directed")
    assert code == 0 and "relative size" in out and err.endswith(f"a summary does not keep {lost}\n")


def test_describe_export_and_plot(run, graphmine):
    pytest.importorskip("matplotlib")
    facts = run("describe summary --export parts --plot largest.png -o homes.csv")
    assert [size for _, size, _ in facts["largest"]][:1] == [3]
    assert Path("largest.png").read_bytes().startswith(b"\x89PNG")
    assert Path("homes.csv").read_text() == Path("parts/supernodes.csv").read_text()
    assert '"\'=1+x"' in Path("homes.csv").read_text()
    assert len(Path("parts/superedges.csv").read_text().splitlines()) == 1 + facts["superedges"]
    assert "\x1b" not in graphmine("describe", "summary")[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("summarize edges.csv -o new", "--directed or --undirected"),
        ("summarize edges.csv --directed --epsilon 2 -o new", "--epsilon must be"),
        ("summarize edges.csv --directed --plot new.doc -o new", "new.doc"),
        ("summarize edges.csv --directed --plot new.png -o new.png", "an input or another output"),
        ("summarize edges.csv --directed --export summary -o new", "cannot make a folder"),
        ("summarize edges.csv --directed -o edges.csv", "an input"),
        ("restore edges.csv -o new", "edges.csv: not a file that gpu_graphmine saved"),
        ("restore summary -o new.mtx", "needs the labels 1 to 7"),
        ("restore summary -o new --nodes summary", "an input or another output"),
        ("neighbors summary nobody -o new", "no node 'nobody'"),
        ("neighbors summary", "name one NODE"),
        ("neighbors summary --nodes missing -o new", "missing"),
    ],
)
def test_bad_input_gives_one_line_and_changes_nothing(run, graphmine, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = graphmine(*command.split())
    assert (code, out, err.count("\n")) == (1, "", 1) and message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
