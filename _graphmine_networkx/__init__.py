"""Describes the backend to NetworkX. Every `import networkx` loads this, so it imports nothing."""

NAME = "graphmine"

FUNCTIONS = {
    "cluster": (
        "all_triangles",
        "average_clustering",
        "clustering",
        "generalized_degree",
        "square_clustering",
        "transitivity",
        "triangles",
    ),
    "components": (
        "connected_components",
        "is_connected",
        "is_weakly_connected",
        "node_connected_component",
        "number_connected_components",
        "number_weakly_connected_components",
        "weakly_connected_components",
    ),
    "core": ("core_number", "k_core", "k_corona", "k_crust", "k_shell", "k_truss", "onion_layers"),
    "link_analysis": ("pagerank",),
    "link_prediction": ("adamic_adar_index", "jaccard_coefficient", "resource_allocation_index"),
}
"""The functions of each module of `gpu_graphmine.nx_backend`."""

_DIFFERENCES = {
    "all_triangles": "The triangles at a node may come in another order.",
    "pagerank": "The L1 error is at most `tol`, whatever the number of nodes.",
}


def backend_info() -> dict[str, object]:
    return {
        "backend_name": NAME,
        "project": "gpu_graphmine",
        "package": "gpu_graphmine",
        "short_summary": "Compiled kernels on all cores, or on a GPU.",
        "default_config": {"device": "auto"},
        "functions": {
            name: {"additional_docs": _DIFFERENCES[name]} if name in _DIFFERENCES else {}
            for names in FUNCTIONS.values()
            for name in names
        },
    }
