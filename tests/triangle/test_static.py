import doctest
import json
import math

import networkx as nx
import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.engine import choose_engine
from gpu_graphmine.triangle import coefficients, exact, listing, squares
from gpu_graphmine.triangle.edge_support import support_by_node
from tests.structure.shapes import SHAPES, rows_of, simplified, tangled

each_shape = pytest.mark.parametrize("shape", SHAPES)


@each_shape
def test_counts_and_coefficients_match_networkx(device, shape):
    graph = SHAPES[shape]
    counts = gm.triangles(graph, device=device)
    assert counts.to_dict() == nx.triangles(graph)
    assert counts.device == device and counts.array.dtype == np.int64
    assert gm.clustering(graph, device=device).to_dict() == nx.clustering(graph)
    assert gm.transitivity(graph, device=device) == nx.transitivity(graph)
    assert gm.square_clustering(graph, device=device).to_dict() == nx.square_clustering(graph)
    mean = nx.average_clustering(graph) if graph else 0
    assert gm.average_clustering(graph, device=device) == pytest.approx(mean)


@each_shape
def test_each_triangle_is_listed_once(device, shape):
    graph = SHAPES[shape]
    listed = [triangle for block in gm.all_triangles(graph, device=device) for triangle in rows_of(block)]
    assert sorted(listed) == sorted(nx.all_triangles(graph))


def test_listing_comes_in_bounded_blocks(monkeypatch):
    monkeypatch.setattr(listing, "_LARGEST_BLOCK", 1 << 13)
    sizes = [len(block[0]) for block in gm.all_triangles(nx.complete_graph(60))]
    assert sum(sizes) == math.comb(60, 3) and max(sizes) <= 1 << 13


def test_direction_weights_and_loops_are_ignored(device):
    graph = tangled(directed=True)
    simple = simplified(graph)
    assert gm.triangles(graph, device=device).to_dict() == nx.triangles(simple)
    assert gm.clustering(graph, device=device).to_dict() == nx.clustering(simple)
    assert gm.transitivity(graph, device=device) == nx.transitivity(simple)
    assert gm.square_clustering(graph, device=device).to_dict() == nx.square_clustering(simple)


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("directed", [False, True])
def test_weighted_and_directed_clustering(device, directed, weight):
    graph = tangled(directed)
    shares = gm.clustering(graph, weight=weight, directed=directed, device=device)
    assert shares.to_dict() == pytest.approx(nx.clustering(graph, weight=weight), rel=1e-12)


def test_weights_that_are_all_zero_are_refused():
    with pytest.raises(gm.InputError, match="largest weight"):
        gm.clustering(([1, 2, 3], [2, 3, 1], [0.0, 0.0, 0.0]), weight="weight")


@pytest.mark.parametrize("directed", [False, True])
def test_chosen_nodes_get_the_values_of_a_whole_run(engine, directed):
    rows, chosen = gm.as_graph(tangled(directed)).on(engine), np.array([41, 7, 0, 30])
    measures = [coefficients.local_clustering, squares.local_square_clustering]
    for measure in measures if directed else [*measures, exact.count_triangles]:
        some, every = measure(rows, engine.asarray(chosen)), measure(rows, None)
        assert engine.to_host(some) == pytest.approx(engine.to_host(every)[chosen], rel=1e-12)


def test_support_is_the_number_of_shared_neighbors(engine):
    graph = SHAPES["hub"]
    _, support = support_by_node(gm.as_graph(graph).on(engine))
    assert support.tolist() == [len(set(graph[u]) & set(graph[v])) for u in graph for v in sorted(graph[u])]


def test_results_of_device_input_stay_on_the_device(gpu):
    xp = choose_engine(gpu).xp
    counts = gm.triangles((xp.asarray([1, 2, 3, 3]), xp.asarray([2, 3, 1, 4])))
    assert isinstance(counts.array, xp.ndarray) and counts.array.tolist() == [1, 1, 1, 0]


def test_hubs_with_a_million_neighbors():
    """The hubs' pairs of neighbours are too many for 32 bits, and too many to look at."""
    leaves = np.arange(2, 1_000_002)
    src = np.concatenate([np.repeat([0, 1], len(leaves)), leaves[:-1], [0]])
    graph = gm.Graph.from_edges(src, np.concatenate([leaves, leaves, leaves[1:], [1]]))
    counts, at_hub = gm.triangles(graph), 2 * len(leaves) - 1
    assert [counts[node] for node in (0, 1, 2, 3)] == [at_hub, at_hub, 3, 5]
    assert gm.clustering(graph)[0] == at_hub / math.comb(len(leaves) + 1, 2)


REAL_GRAPHS = {
    "as-caida20071105.txt.gz": (26_475, 53_381, 36_365),
    "ca-astroph.txt.gz": (18_772, 198_050, 1_351_441),
    "ca-condmat.txt.gz": (23_133, 93_439, 173_361),
    "christianity-edges.txt.gz": (2_897, 30_044, 233_627),
    "cit-hepph.txt.gz": (34_546, 420_877, 1_276_868),
    "cnr-2000.parquet": (325_557, 2_738_969, 20_977_629),
    "collegemsg.txt.gz": (1_899, 13_838, 14_319),
    "dblp-2010.parquet": (300_647, 807_700, 1_676_652),
    "ego-facebook.txt.gz": (4_039, 88_234, 1_612_010),
    "ego-twitter.txt.gz": (81_306, 1_342_296, 13_082_506),
    "email-enron.txt.gz": (36_692, 183_831, 727_044),
    "email-eu-core-temporal.txt.gz": (986, 16_064, 105_461),
    "enron-employees-temporal.txt.gz": (184, 2_097, 8_578),
    "polblogs.mtx.gz": (1_490, 16_715, 101_043),  # the header counts the nodes without an edge too
    "soc-sign-bitcoinotc.csv.gz": (5_881, 21_492, 33_493),
    "sociopatterns-highschool-2012.txt.gz": (180, 2_220, 9_171),
    "sx-mathoverflow.txt.gz": (24_818, 187_986, 1_403_919),
    "wiki-vote.txt.gz": (7_115, 100_762, 608_389),
}


@pytest.mark.parametrize("name", REAL_GRAPHS)
def test_the_command_gives_the_known_counts_of_real_graphs(graphmine, data, name):
    code, out, err = graphmine("triangles", data / name, "--json")
    assert code == 0, err
    assert tuple(map(json.loads(out).get, ("nodes", "edges", "triangles"))) == REAL_GRAPHS[name]


def test_real_graphs_with_named_columns_or_two_sides(data):
    facts = gm.read_graph(data / "fb15k-237-train.txt.gz", False, source=0, target=2)
    assert gm.triangles(facts).array.sum() == 3 * 365_165
    ratings = gm.read_graph(data / "movielens-small-ratings.csv.gz", False, bipartite=True)
    assert (ratings.num_edges, gm.triangles(ratings).array.sum()) == (100_836, 0)


def test_threads_count_each_node_of_a_real_graph_as_a_matrix_product_does(data):
    graph = gm.read_graph(data / "ca-condmat.txt.gz", False)
    matrix = graph.to_scipy().astype(np.int64)
    matrix.setdiag(0)
    assert (2 * gm.triangles(graph).array == (matrix @ matrix * matrix).sum(axis=1)).all()


@pytest.mark.parametrize("module", [coefficients, exact, listing, squares])
def test_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
