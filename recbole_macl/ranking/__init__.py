"""From a scorer to a list: allowed items, candidates, named features and the reranker."""
