"""Each way of saving an edge list gives the same graph, or an error that names the cause."""

import decimal
import gzip
import json
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpu_graphmine as gm

ARCS = {(5, 6), (6, 7), (7, 5), (7, 8)}


def list_arcs(graph):
    return set(graph.to_networkx().edges)


@pytest.fixture
def read_text(tmp_path):
    def read(name, content, directed=True, **options):
        (tmp_path / name).write_bytes(content.encode())
        return gm.read_graph(tmp_path / name, directed, **options)

    return read


EQUIVALENT_FILES = {
    "arrows.txt": "5 -> 6\n6 -> 7\n7 -> 5\n7 -> 8\n",
    "colons.dat": "5::6::1\n6::7::1\n7::5::2\n7::8::4\n",
    "hint.csv": "sep=;\r\n5;6\r\n6;7\r\n7;5\r\n7;8\r\n",
    "floats.csv": "source,target\n5,6.0\n6,7.0\n7,5.0\n7,8.0\n",
    "padded.csv": "source,target\n5,6\xa0\n\xa06,7\n\xa0\n7,5\n7,8\n",
    "empty_quotes.csv": '"",""\nsource,target\n5,6\n6,7\n7,5\n7,8\n',
    "row_names.txt": '"a" "b"\n"1" 5 6\n"2" 6 7\n"3" 7 5\n"4" 7 8\n',
    "neo4j.csv": ":TYPE,:START_ID(User),:END_ID(User)\nX,5,6\nX,6,7\nX,7,5\nX,7,8\n",
    "one_percent.mtx": "%MatrixMarket matrix coordinate pattern general\n8 8 4\n5 6\n6 7\n7 5\n7 8\n",
    "commented_size.mtx": "%MatrixMarket matrix coordinate pattern general\n% 8 8 4\n5 6\n6 7\n7 5\n7 8\n",
    "lists.adjlist": "5 6\n6 7\n7 5 8\n8\n",
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_dialects_give_the_same_arcs(read_text, name):
    assert list_arcs(read_text(name, EQUIVALENT_FILES[name])) == ARCS


REJECTED_FILES = {
    "matrix.csv": (",x,y,z\nx,0,1,1\ny,1,0,0\nz,1,0,0\n", "adjacency matrix"),
    "matrix.txt": ("0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n", "adjacency matrix"),
    "roads.txt": ("c roads\r\n" * 60 + "p sp 2 1\r\na 1 2 9\r\n", "DIMACS"),
    "mesh.graph": ("3 2\n2\n1 3\n2\n", "METIS"),
    "proteins.sif": ("x pp y\n", "SIF"),
    "pairs.txt": ("[[5, 6], [6, 7]]", "JSON"),
    "pairs.jsonl": ("[5, 6]\n", "one object per line"),
    "drawing.txt": ("digraph g {\n x -> y;\n}\n", "DOT"),
    "truncated.graphml": ("<graphml><graph>", "cannot be read as GraphML"),
    "lone_quote.csv": ('source,target\n"\n5,6\n', "line 2: the quotes"),
    "encoding.graphml": ("<?xml version='1.0' encoding='x'?><graphml/>", "cannot be read as GraphML"),
    "scalar_node.gml": ("graph [ node 1.5 ]", "cannot be read as GML"),
    "bannerless.mtx": ("9 9 1\n2 1 0.5\n", "banner"),
    "total.csv": ("source,target\n" + "5,6\n" * 300 + "Total,300\n", "line 302: .*summary row"),
    "error_value.csv": ("source,target\n5,6\n#REF!,7\n", "line 3: .*error value"),
    "rounded.csv": ("source,target\n5,6\n7,4.5E+15\n", "line 3: .*rounded"),
    "separators.tsv": ("5\t6\t1\n6 7\t1\n7\t5\t1\n", "line 2: .*one separator"),
    "short_header.csv": ("source,target\n1,5,6\n2,6,7\n", "one field less"),
    "dotted.csv": ("user.x,user.y\nann,bob\nbob,eve\n", "--header"),
    "dates.csv": ("opened,payer,payee\n2024-01-01,5,6\n", "--source-column"),
    "comment_header.tsv": ("#Record\tPayer\tPayee\n1\t5\t6\n", "--source-column"),
    "empty_weight.csv": ("source,target,weight\n5,6,\n6,7,1\n", "line 2: .*weight is empty"),
}


@pytest.mark.parametrize("name", REJECTED_FILES)
def test_other_formats_and_damaged_cells_are_rejected_by_name(read_text, name):
    content, message = REJECTED_FILES[name]
    with pytest.raises(gm.InputError, match=message):
        read_text(name, content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("std::map std::pair\nstd::pair std::map\n", {("std::map", "std::pair"), ("std::pair", "std::map")}),
        ("1.0,2.0\n2.0,1.0\n", {("1.0", "2.0"), ("2.0", "1.0")}),
        ("node1 node2\nnode2 node3\n", {("node1", "node2"), ("node2", "node3")}),
        ("V1 V2\nV3 V4\n", {("V1", "V2"), ("V3", "V4")}),
        ("V1,V2\nann,bob\n", {("ann", "bob")}),
        ('source,target\n"x,\xa0y",Total\n', {("x,\xa0y", "Total")}),
    ],
)
def test_labels_that_resemble_syntax_are_kept(read_text, content, expected):
    assert list_arcs(read_text("edges.txt", content)) == expected


def test_a_comment_header_names_columns_and_consumes_no_row(read_text):
    content = "#Record\tPayer\tPayee\n1\t5\t6\n2\t6\t7\n3\t7\t5\n4\t7\t8\n"
    assert list_arcs(read_text("edges.tsv", content, source="Payer", target="Payee", header=True)) == ARCS


def test_weights_with_decimal_commas_or_declared_by_konect(read_text):
    assert read_text("a.csv", "source;target;weight\n5;6;0,5\n6;7;1,250\n").edge_weights().tolist() == [
        0.5,
        1.25,
    ]
    assert read_text("out.a", "% asym posweighted\n5 6 3\n6 7 4\n").edge_weights().tolist() == [3, 4]
    assert not read_text("out.b", "% asym unweighted\n5 6 3\n6 7 4\n").weighted


def test_ids_in_scientific_notation_warn(read_text):
    with pytest.warns(UserWarning, match="scientific notation"):
        read_text("edges.csv", "source,target\n4.5E+15,4.6E+15\n")


@pytest.mark.parametrize("extension", ["graphml", "gexf", "gml", "pajek"])
def test_graph_formats_keep_direction_weights_and_integer_labels(tmp_path, graphmine, extension):
    graph, path = (
        nx.DiGraph((*arc, {"weight": 0.5 * arc[1]}) for arc in ARCS),
        tmp_path / f"graph.{extension}",
    )
    getattr(nx, f"write_{extension}")(graph, path)
    assert set(gm.read_graph(path).to_networkx().edges(data="weight")) == set(graph.edges(data="weight"))
    assert graphmine("recommend", path)[0] == 0
    assert "in-memory graph commands" in graphmine("stream", path)[2]


@pytest.mark.parametrize("seed", range(4))
def test_every_kind_of_table_gives_the_same_graph(tmp_path, seed):
    random = np.random.default_rng(seed)
    labels = np.array([f"n/{index} é" for index in range(9)] if seed % 2 else range(-3, 6))
    frame = pd.DataFrame(
        {
            "weight": random.integers(1, 9, 50) / 4,
            "dst": random.choice(labels, 50),
            "src": random.choice(labels, 50),
        }
    )
    frame.to_csv(tmp_path / "a.csv")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_parquet(tmp_path / "hive", partition_cols=["src"])
    lines = "".join(json.dumps(record) + "\n" for record in frame.to_dict("records")).encode()
    (tmp_path / "a.jsonl").write_bytes(lines)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines))
    paths = [*tmp_path.iterdir(), tmp_path / "hive/*/*.parquet"]
    expected = {(*arc, weight) for arc, weight in frame.groupby(["src", "dst"])["weight"].sum().items()}
    for table in [*paths, frame, pa.table(frame), pl.from_pandas(frame)]:
        assert set(gm.as_graph(table, True).to_networkx().edges(data="weight")) == expected, table


def test_a_partition_column_that_could_be_an_end_is_not_guessed(tmp_path):
    frame = pd.DataFrame({"payer": [5, 6], "payee": [6, 7], "amount": [1, 2], "day": [1, 2]})
    frame.to_parquet(tmp_path / "by_day", partition_cols=["day"])
    frame.to_parquet(tmp_path / "by_payer", partition_cols=["payer"])
    assert list_arcs(gm.read_graph(tmp_path / "by_day", True)) == {(5, 6), (6, 7)}
    assert list_arcs(gm.read_graph(tmp_path / "by_payer", True, source="payer", target="payee")) == {
        (5, 6),
        (6, 7),
    }
    with pytest.raises(gm.InputError, match="partition column 'payer'"):
        gm.read_graph(tmp_path / "by_payer", True)
    (tmp_path / "by_day/_delta_log").mkdir()
    with pytest.raises(gm.InputError, match="Delta table"):
        gm.read_graph(tmp_path / "by_day", True)


def test_parquet_ids_of_wide_integer_types_are_read_as_in_text(tmp_path):
    columns = {"source": [decimal.Decimal(5)], "target": pa.array([2**63], pa.uint64())}
    pq.write_table(pa.table(columns), tmp_path / "ids.parquet")
    assert list_arcs(gm.read_graph(tmp_path / "ids.parquet", True)) == {("5", str(2**63))}


@pytest.mark.parametrize("name", ["scores.xlsx", "scores.json", "scores.csv.zip", "scores.parquet.gz"])
def test_an_output_extension_of_an_unwritten_format_is_rejected(tmp_path, graphmine, name):
    (tmp_path / "edges.txt").write_text("5 6\n")
    status, _, error = graphmine("triangles", tmp_path / "edges.txt", "-o", tmp_path / name)
    assert status and "not written" in error and not (tmp_path / name).exists()


@pytest.mark.parametrize("extension", ["xz", "zip"])
def test_xz_and_zip_are_read_whole_or_reported(tmp_path, extension):
    path = tmp_path / f"edges.csv.{extension}"
    pd.DataFrame(sorted(ARCS) * 500, columns=["source", "target"]).to_csv(path, index=False)
    assert list_arcs(gm.read_graph(path, True)) == ARCS
    content = path.read_bytes()
    for damaged in (content[:-40], content[:60] + bytes(8) + content[68:]):
        path.write_bytes(damaged)
        with pytest.raises(gm.InputError, match="cannot be read"):
            gm.read_graph(path, True)


def test_a_zip_archive_of_several_files_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "graph.zip", "w") as archive:
        for name in ("edges.txt", "nodes.txt", "__MACOSX/._edges.txt"):
            archive.writestr(name, "5 6\n")
    with pytest.raises(gm.InputError, match="2 files"):
        gm.read_graph(tmp_path / "graph.zip", True)
