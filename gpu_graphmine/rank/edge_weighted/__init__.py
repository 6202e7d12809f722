"""PageRank with weights by edge type, by model reduction (Xie, Bindel, Demers and Gehrke, KDD 2015).

These modules import SciPy inside their functions, so that a plain `pagerank` call does not wait for it.
"""

from gpu_graphmine.rank.edge_weighted.model import EdgeWeightedPPR

__all__ = ["EdgeWeightedPPR"]
