"""Files, data frames and other libraries' graphs in; tables and saved objects out."""

from gpu_graphmine.io.convert import as_graph
from gpu_graphmine.io.reading import read_graph

__all__ = ["as_graph", "read_graph"]
