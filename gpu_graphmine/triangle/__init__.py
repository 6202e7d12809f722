"""Triangle counts of whole graphs and of edge streams, and the clustering measures built on them."""

from gpu_graphmine.triangle.coefficients import average_clustering, clustering, transitivity
from gpu_graphmine.triangle.exact import triangles
from gpu_graphmine.triangle.listing import all_triangles
from gpu_graphmine.triangle.squares import square_clustering
from gpu_graphmine.triangle.stream.counter import TriangleCounter
from gpu_graphmine.triangle.stream.series import TriangleSeries

__all__ = [
    "TriangleCounter",
    "TriangleSeries",
    "all_triangles",
    "average_clustering",
    "clustering",
    "square_clustering",
    "transitivity",
    "triangles",
]
