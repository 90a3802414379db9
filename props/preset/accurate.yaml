# The reranker learns from more examples, and is wider. Training takes up to three times as long.
rerank_examples: 80000
rerank_folds: 2
rerank_width: 64
