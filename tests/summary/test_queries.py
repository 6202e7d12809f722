"""Using a summary without restoring it, against NetworkX on the graph that it stands for."""

import networkx as nx
import numpy as np
import pytest

import gpu_graphmine as gm
from gpu_graphmine.engine import to_host
from gpu_graphmine.summary import queries
from tests.io.test_rapids import rapids  # noqa: F401
from tests.summary import oracles


@pytest.fixture(
    scope="module", params=[(False, 0), (True, 0), (True, 0.3)], ids=["undirected", "directed", "lossy"]
)
def pair(request):
    directed, epsilon = request.param
    summary = gm.summarize(oracles.blocky_graph(4, directed), epsilon=epsilon)
    graph = nx.empty_graph(list(summary.supernodes()), nx.DiGraph if directed else nx.Graph)
    graph.add_edges_from(oracles.arcs_meant_by(summary))
    return summary, graph


def test_single_queries(pair):
    summary, graph = pair
    inward = graph.pred if graph.is_directed() else graph.adj
    for node in graph:
        assert summary.neighbors(node) == sorted(graph[node])
        assert summary.neighbors(node, "in") == sorted(inward[node])
        assert summary.degree(node) == graph.degree(node)
        assert summary.degree(node, "in") == len(inward[node])
        assert summary.has_edge(node, 6) is graph.has_edge(node, 6)
    assert summary.degrees() == dict(graph.degree())
    assert not summary.has_edge(1, 1) and not summary.has_edge("nobody", 0)


@pytest.mark.parametrize("run", [1 << 24, 17])
def test_batches(pair, device, run, monkeypatch):
    monkeypatch.setattr(queries, "_ENTRIES_PER_RUN", run)
    summary, graph = pair
    asked = [*np.random.default_rng(0).choice(list(graph), 40).tolist(), max(graph)]
    offsets, labels = summary.neighbors_of(asked, device=device)
    assert [row.tolist() for row in np.split(labels, offsets[1:-1])] == [
        sorted(graph[node]) for node in asked
    ]
    assert summary.neighbors_of([], device=device).offsets.tolist() == [0]
    assert oracles.arcs_of(summary.restore(device=device)) == oracles.arcs_of(gm.as_graph(graph))


def test_every_pair_is_looked_up(pair, device):
    summary, graph = pair
    sources, targets = np.reshape(np.meshgrid([*graph, 1], [*graph, 1]), (2, -1))
    assert summary.has_edges(sources, targets, device=device).tolist() == list(
        map(graph.has_edge, sources, targets)
    )


@pytest.mark.parametrize("personalization", [None, {0: 1, 9: 3}])
def test_pagerank_is_within_its_bound(pair, device, personalization):
    summary, graph = pair
    exact = nx.pagerank(graph, 0.7, personalization, tol=1e-15, max_iter=1000)
    scores = summary.pagerank(0.7, personalization, tol=1e-5, device=device)
    assert sum(abs(scores[node] - exact[node]) for node in graph) <= scores.error_bound <= 1e-5
    assert scores.device == device


def test_networkx_export_describes_the_graph(pair):
    summary, graph = pair
    supernodes, additions, removals = summary.to_networkx()
    members = nx.get_node_attributes(supernodes, "members")
    rebuilt = nx.create_empty_copy(additions)
    rebuilt.add_edges_from(
        (u, v) for a, b in supernodes.edges for u in members[a] for v in members[b] if u != v
    )
    rebuilt.remove_edges_from(removals.edges)
    rebuilt.add_edges_from(additions.edges)
    assert nx.utils.graphs_equal(rebuilt, graph)
    for supernode, size in supernodes.nodes(data="size"):
        assert summary.members(supernode) == members[supernode] and len(members[supernode]) == size


def test_scipy_export_multiplies_out_to_the_graph(pair):
    summary, graph = pair
    links, additions, removals = (matrix.toarray() for matrix in summary.to_scipy())
    homes = summary.supernodes()
    implied = links[np.ix_(homes.array, homes.array)]
    np.fill_diagonal(implied, 0)
    assert np.array_equal(implied + additions - removals, nx.to_numpy_array(graph, list(homes)))


@pytest.mark.parametrize("label", [int, str])
def test_cugraph_export_has_the_edges_of_the_tables(pair, rapids, label):  # noqa: F811
    summary = gm.summarize(nx.relabel_nodes(pair[1], label), iterations=3)
    for exported, expected in zip(summary.to_cugraph(), summary.to_networkx(), strict=True):
        assert oracles.arcs_of(gm.as_graph(exported)) == oracles.arcs_of(gm.as_graph(expected)) != set()


def test_results_from_device_input_stay_there(gpu, tmp_path):
    host = oracles.blocky_graph(4, directed=True)
    summary = gm.summarize(gm.Graph.from_edges(*host.edges(), directed=True, device=gpu), iterations=1)
    results = summary.neighbors_of([0]).labels, summary.degrees().array, summary.restore().edges()[0]
    assert all(hasattr(array, "__cuda_array_interface__") for array in results)
    assert summary.neighbors(0) == to_host(results[0]).tolist() and 0 in summary.members(0)
    assert summary.degree(0, "out") == len(results[0])
    summary.save(tmp_path / "file")
    assert (
        oracles.arcs_meant_by(gm.load(tmp_path / "file"))
        == oracles.arcs_meant_by(summary)
        == oracles.arcs_of(host)
    )


def test_bad_queries_are_named(pair):
    summary, _ = pair
    with pytest.raises(KeyError, match="'nobody'"):
        summary.neighbors("nobody")
    for query, message in [
        (lambda: summary.neighbors(0, "up"), "direction"),
        (lambda: summary.neighbors_of("0"), "sequence of labels"),
        (lambda: summary.has_edges([0], [0, 3]), "targets has 2"),
        (lambda: summary.members(-1), "no supernode -1"),
        (lambda: summary.pagerank(alpha=1), "alpha"),
    ]:
        with pytest.raises(gm.InputError, match=message):
            query()


def test_plot_shows_labels_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    names = ["$\\broken{$", "b", "c", "hub\x1b[2J"]
    figure = gm.summarize((names[:3], names[3:] * 3), directed=True).plot(tmp_path / "star.svg")
    [axes] = figure.axes
    assert {text.get_text() for text in axes.texts} == {"", "$\\broken{$ +2", "hub?[2J"}
    assert (tmp_path / "star.svg").read_text().startswith("<?xml")
    assert not gm.summarize([], directed=False).plot().axes[0].texts
