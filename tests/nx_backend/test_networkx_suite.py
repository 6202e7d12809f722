"""NetworkX's own tests. They pass without any backend too, so what counts is how many calls came to ours."""

import json
import os
import subprocess
import sys
from pathlib import Path

from _graphmine_networkx import FUNCTIONS

MODULES = [
    "cluster",
    "components.connected",
    "components.tests.test_connected",
    "components.tests.test_weakly_connected",
    "components.weakly_connected",
    "core",
    "link_analysis.pagerank_alg",
    "link_analysis.tests.test_pagerank",
    "link_prediction",
    "tests.test_cluster",
    "tests.test_core",
    "tests.test_link_prediction",
]
# A little below what NetworkX 3.6.1 makes, since its tests change between releases.
FLOORS = {
    "adamic_adar_index": 5,
    "all_triangles": 7,
    "average_clustering": 16,
    "clustering": 45,
    "connected_components": 9,
    "core_number": 24,
    "generalized_degree": 8,
    "is_connected": 6,
    "is_weakly_connected": 5,
    "jaccard_coefficient": 4,
    "k_core": 4,
    "k_corona": 3,
    "k_crust": 4,
    "k_shell": 4,
    "k_truss": 6,
    "node_connected_component": 1,
    "number_connected_components": 6,
    "number_weakly_connected_components": 5,
    "onion_layers": 1,
    "pagerank": 13,
    "resource_allocation_index": 5,
    "square_clustering": 17,
    "transitivity": 4,
    "triangles": 16,
    "weakly_connected_components": 7,
}


def test_networkx_passes_its_tests_on_the_backend(tmp_path):
    settings = {
        "NETWORKX_TEST_BACKEND": "graphmine",
        "NETWORKX_FALLBACK_TO_NX": "1",
        "CALL_COUNTS": str(tmp_path / "counts.json"),
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-p", "tests.nx_backend.call_counter"]
    modules = [f"networkx.algorithms.{name}" for name in MODULES]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--doctest-modules", "--pyargs", *modules],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    counts = json.loads((tmp_path / "counts.json").read_text())
    assert set(FLOORS) == {name for names in FUNCTIONS.values() for name in names}
    assert not {name: counts.get(name) for name, floor in FLOORS.items() if counts.get(name, 0) < floor}
