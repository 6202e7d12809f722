"""How a graph hangs together: cores, trusses, components, and the links that it is likely to lack."""

from gpu_graphmine.structure.components import connected_components
from gpu_graphmine.structure.cores import core_number, k_core, onion_layers
from gpu_graphmine.structure.links import link_scores
from gpu_graphmine.structure.trusses import k_truss, truss_number

__all__ = [
    "connected_components",
    "core_number",
    "k_core",
    "k_truss",
    "link_scores",
    "onion_layers",
    "truss_number",
]
