"""PageRank: global, personalized, in batches, as recommendations, and with weights by edge type."""

from gpu_graphmine.rank.edge_weighted import EdgeWeightedPPR
from gpu_graphmine.rank.pagerank import pagerank
from gpu_graphmine.rank.personalized import personalized_pagerank
from gpu_graphmine.rank.recommend import recommend

__all__ = ["EdgeWeightedPPR", "pagerank", "personalized_pagerank", "recommend"]
