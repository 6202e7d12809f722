import doctest
import itertools

import networkx as nx
import pytest

import gpu_graphmine as gm
from gpu_graphmine.structure import links
from tests.structure.shapes import SHAPES, tangled

ORACLES = {
    "common-neighbors": lambda graph, pairs: [
        (u, v, len(nx.common_neighbors(graph, u, v))) for u, v in pairs
    ],
    "jaccard": nx.jaccard_coefficient,
    "adamic-adar": nx.adamic_adar_index,
    "resource-allocation": nx.resource_allocation_index,
}


@pytest.mark.parametrize("graph", [tangled(directed=False), SHAPES["hub"]], ids=["loops", "hub"])
@pytest.mark.parametrize("method", ORACLES)
def test_scores_match_networkx(device, method, graph):
    pairs = list(itertools.product(list(graph)[::5], list(graph)[::3]))
    scores = gm.link_scores(graph, *zip(*pairs, strict=True), method, device=device)
    assert scores.tolist() == pytest.approx([score for *_, score in ORACLES[method](graph, pairs)], rel=1e-12)


def test_no_pairs_give_no_scores(device):
    assert gm.link_scores(SHAPES["path"], [], [], "jaccard", device=device).tolist() == []


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([0], ["x"]), gm.InputError, "'x', which is not in the graph"),
        (([0, 1], [2]), gm.InputError, "src has 2 labels but dst has 1"),
        (([0], [1], "katz"), ValueError, "method must be one of"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        gm.link_scores(SHAPES["path"], *arguments)


def test_example():
    assert doctest.testmod(links) == (0, 1)
