"""Files as people save them give the clean file's graph, or a message that names the cause."""

import bz2
import gzip
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpu_graphmine as gm
from gpu_graphmine.io import blocks
from gpu_graphmine.io.writing import write_table

CLEAN = {(1, 2), (2, 3), (3, 1), (3, 40)}


def arcs(graph):
    return set(zip(*(column.tolist() for column in graph.edges()), strict=True))


@pytest.fixture
def read(tmp_path):
    def read(content, name="edges.txt", directed=True, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return gm.read_graph(tmp_path / name, directed, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n3 1\n3 40",
        "1\t2\r\n2\t3\r\n3\t1\r\n3\t40\r\n",
        "1,2\r2,3\r3,1\r3,40\r",
        "\ufeff1;2\n2;3\n3;1\n3;40\n",
        "   1    2 \n2 \t3\n\n3 1 # a remark\n3 40\n\n",
        "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n#more\n3\t1\n3\t40\n",
        '"SOURCE","Target"\n"1","2"\n"2","3"\n,\n"3","1"\n"3","40"\n',
        "Who votes for whom\n\nvoter;candidate;\n1;2;\n2;3;\n;;\n3;1;\n3;40;\n",
        'Export,,\nmade on,2024-01-01,\nto,from,note\n2,1,a\n3,2,\n1,3,"b, c"\n40,3,d\n',
        ",src,dst\n0,1,2\n1,2,3\n2,3,1\n3,3,40\n",
        "a,b\n1,2\n2,3\na,b\n3,1\n3,40\n",
        "1 2 {}\n2 3 {'color': 'dark red'}\n3 1 {}\n3 40 {}\n",
        "1|2|-1\n2|3|1\n3|1|7\n3|40|0.5\n",
    ],
)
def test_saved_forms_give_the_clean_graph(read, text):
    graph = read(text)
    assert arcs(graph) == CLEAN
    assert not graph.weighted


@pytest.mark.parametrize(
    ("ending", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_archives_are_read_whole_or_refused(read, ending, pack):
    halves = pack(b"1 2\n2 3\n"), pack(b"3 1\n3 40\n")
    assert arcs(read(b"".join(halves), f"edges.txt.{ending}")) == CLEAN
    packed = pack("".join(f"{n} {n * n}\n" for n in range(5000)).encode())
    with pytest.raises(gm.InputError, match="cannot be read to its end"):
        read(packed[:-9], f"edges.txt.{ending}")


def test_labels_come_back_as_typed(read):
    labels = [
        "007",
        "7",
        "NA",
        "null",
        "C#",
        "1e5",
        "+7",
        "-0",
        "é",
        'say ""hi""',
        "a, b",
        "#tag",
        str(2**64),
    ]
    graph = read("source,target\n" + "".join(f'"{label}",hub\n' for label in labels))
    assert set(graph.nodes()) == {"hub", *(label.replace('""', '"') for label in labels)}
    large = [2**53 + 1, 2**63 - 1, -(2**63)]
    assert set(read("".join(f"0 {label}\n" for label in large)).nodes().tolist()) == {0, *large}


def test_a_text_label_may_follow_a_million_numbers(read):
    graph = read("".join(f"{n} {n + 1}\n" for n in range(1_000_000)) + "x 007\n7 x\n")
    assert (graph.num_nodes, graph.num_edges) == (1_000_003, 1_000_002)
    assert graph.labels.node("7") != graph.labels.node("007")


@pytest.mark.parametrize("seed", range(20))
def test_random_labels_survive_writing_and_reading_in_small_blocks(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 257)
    rng = random.Random(seed)
    labels = [
        "".join(rng.choices("ab01,;\"'=-#% é\t", k=rng.randint(1, 5))).strip() or "x" for _ in range(30)
    ]
    rows = {(rng.choice(labels), rng.choice(labels)) for _ in range(100)}
    path = tmp_path / f"edges.{['csv', 'tsv', 'csv.gz', 'txt', 'parquet'][seed % 5]}"
    write_table(path, dict(zip(("source", "target"), map(list, zip(*rows, strict=True)), strict=True)))
    assert arcs(gm.read_graph(path, True)) == rows


def test_columns_are_chosen_by_name_or_position(read):
    text = "when,A,B,Weight,cost\n9,1,2,0.5,3\n9,1,2,1,4\n"
    assert read(text, source="a", target="B").edge_weights().tolist() == [1.5]
    graph = read(text, source=2, target=1, weight="5")
    assert (arcs(graph), graph.edge_weights().tolist()) == ({(2, 1)}, [7])


def test_direction_is_never_guessed(read):
    with pytest.raises(gm.InputError, match="--directed or --undirected"):
        read("1 2\n2 3\n", directed=None)
    assert not read("1 2\n2 1\n", directed=None).directed
    assert read("% asym unweighted\n1 2\n2 1\n", directed=None).directed
    assert not read("% sym unweighted\n% 1 2 2\n1 2\n", directed=None).directed


def test_a_bipartite_konect_file_keeps_its_sides_apart(read):
    graph = read("% bip unweighted\n1 1\n1 2\n2 3\n3 1\n", directed=None)
    assert (graph.num_nodes, graph.num_edges, graph.num_loops) == (6, 4, 0)


MATRIX = "%%MatrixMarket matrix coordinate real symmetric\n% a remark\n"


def test_matrix_market_declares_nodes_weights_and_direction(read):
    graph = read(MATRIX + "4 4 2\n2 1 0.5\n3 3 2\n", directed=None)
    assert (graph.num_nodes, graph.directed, graph.edge_weights().tolist()) == (4, False, [0.5, 2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 2\n2 3\n4\n", "edges.txt, line 3: found 1 field"),
        ("1 2\n" * 300 + "2 3 4\n", "line 301: found 3 fields"),
        ("1,2\n2,3\n,3\n", "line 3: column 1 is empty"),
        ('a,b\n1,2\n"3,4\n', "line 3: the quotes"),
        ("source;target;weight\n1;2;1,500\n", "line 2: weight has '1,500'"),
        ("source,target,weight\n1,2,nan\n", "line 2: weight has 'nan'"),
        ("customer,product\nann,tea\nbob,jam\n", "--header or --no-header"),
        ("target,weight\n1,2\n", "weight holds the weights"),
        ("id,who,whom\n1,2,3\n", "--source-column"),
        ("1 2\n2 caf\xe9\n".encode("latin-1"), "line 2: .* UTF-8"),
        ("1 2\n".encode("utf-16"), "UTF-8"),
        (gzip.compress(b"1 2\n"), "archive"),
        ("1 " + "2" * 3_000_000, "longer than"),
        (MATRIX + "4 4 3\n2 1 0.5\n", "3 entries"),
        (MATRIX + "4 4 1\n9 1 0.5\n", "outside the declared"),
        (MATRIX + "2000000000 2000000000 1\n2 1 0.5\n", "2,000,000,000"),
    ],
    ids=range(16),
)
def test_bad_files_get_the_row_and_the_cause(read, content, message):
    with pytest.raises(gm.InputError, match=message):
        read(content)


def test_parquet_keeps_types_and_names_a_null(tmp_path):
    pd.DataFrame({"src": ["1", "007"], "dst": [1, 7]}, index=[5, 3]).to_parquet(tmp_path / "a.parquet")
    assert arcs(gm.read_graph(tmp_path / "a.parquet", True)) == {("1", "1"), ("007", "7")}
    pd.DataFrame({"src": [1, np.nan], "dst": [1, 7]}).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(gm.InputError, match="row 2: src is empty"):
        gm.read_graph(tmp_path / "b.parquet", True)


def write_parts(folder, parts):
    for name, text in parts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    "parts",
    [
        {
            "part-0.csv": "a,b\n1,2\n",
            "part-1.csv": "b,a\n3,2\n1,3\n",
            "part-2.csv": "a,b\n",
            "z=1/p": "a,b\n3,40",
        },
        {"xaa": "source target\n1 2\n", "xab": "2 3\n3 1\n", "xac": "", "xad": "3 40\n"},
        {"1": "1 2\n2 3\n", "2": "3 1\n3 40\n", "_SUCCESS": "8 9", ".1.crc": "8 9", "_temporary/3": "8 9"},
    ],
)
def test_a_folder_of_parts_is_one_table(tmp_path, parts):
    write_parts(tmp_path, parts)
    assert arcs(gm.read_graph(tmp_path, True)) == CLEAN


def test_parts_are_in_numeric_order_and_name_their_faults(tmp_path, graphmine):
    write_parts(
        tmp_path, {"p2": "1 2 1\n2 3 1\n1 3 1\n", "p10": "1 2 -1\n", "q": "1 2\n", "r": "1 2 1\n1 2 1\n5"}
    )
    assert '"triangles": 0' in graphmine("stream", tmp_path / "p*", "--json")[1]
    with pytest.raises(gm.InputError, match="q: its columns are not those of"):
        gm.read_graph(tmp_path, True)
    with pytest.raises(gm.InputError, match="r, line 3"):
        gm.read_graph(tmp_path / "[pr]*", True)
    with pytest.raises(gm.InputError, match="matches no files"):
        gm.read_graph(tmp_path / "z*", True)


def test_parquet_parts_are_one_table(tmp_path):
    frame = pd.DataFrame(sorted(CLEAN), columns=["src", "dst"]).assign(day=[1, 1, 2, 3])
    frame.to_parquet(tmp_path / "edges.parquet", partition_cols=["day"])
    assert arcs(gm.read_graph(tmp_path / "edges.parquet", True)) == CLEAN
