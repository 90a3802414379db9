"""Nearest neighbours by dot product."""

import math
from typing import Any

import torch
from torch import Tensor

from recbole_macl.hardware import rows_at_once
from recbole_macl.nn.products import products
from recbole_macl.nn.top_k import largest

_MOST_EXACT_PAIRS = 50_000**2
_PROBES = 8


def nearest(queries: Tensor, vectors: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k largest products of each query [Q, d] with ``vectors`` [N, d], and their rows: both [Q, min(k, N)].

    The search is exact up to 50,000 by 50,000. Beyond that it is approximate, and may give products of 0 with row 0.
    """
    k = min(k, len(vectors))
    if len(queries) * len(vectors) <= _MOST_EXACT_PAIRS:
        return exact_nearest(queries, vectors, k)
    index = clustered_index(vectors, max(1, min(4 * math.isqrt(len(vectors)), len(vectors) // 40)))
    index.nprobe = _PROBES
    found_products, found_rows = (torch.from_numpy(found) for found in index.search(queries.cpu().numpy(), k))
    return found_products.where(found_rows >= 0, 0).to(queries.device), found_rows.relu().to(queries.device)


def exact_nearest(queries: Tensor, vectors: Tensor, k: int) -> tuple[Tensor, Tensor]:
    vectors, blocks = vectors.contiguous(), queries.split(rows_at_once(len(vectors), vectors.device))
    values, rows = zip(*(largest(products(block, vectors), k) for block in blocks), strict=True)
    return torch.cat(values), torch.cat(rows)


def clustered_index(vectors: Tensor, centres: int, code: str = "Flat") -> Any:
    """A Faiss index that files each vector under the nearest of some centres. A search opens ``nprobe`` of them.

    ``code`` is Faiss's name for how a vector is stored.
    """
    import faiss

    points, width = vectors.cpu().contiguous().numpy(), vectors.shape[1]
    index: Any = faiss.index_factory(width, f"IVF{centres},{code}", faiss.METRIC_INNER_PRODUCT)
    index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 40, 1
    index.train(points)
    index.add(points)
    return index
