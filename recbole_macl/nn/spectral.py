"""Item vectors to start training from, in which items that share sessions already lie close together."""

import numpy as np
import torch
from scipy.sparse import diags_array
from torch import Tensor
from torch.nn.functional import normalize

from recbole_macl.data.sessions import Sessions
from recbole_macl.nn.products import products
from recbole_macl.nn.sparse import item_counts

_ROUNDS = 20
_OWN_SHARE = 0.5  # Of its own vector, that an item keeps in each round.
_LEAST_VARIANCE = 1e-3  # Of the mean. A direction that has died out is not blown up again.
_COLUMNS_AT_ONCE = 32  # Bounds the memory, since there are as many sums as sessions.


@torch.no_grad()
def spread_over_sessions(vectors: Tensor, sessions: Sessions, length: float) -> None:
    """Turn random ``vectors`` [N, d] towards the leading eigenvectors of the co-visitation graph, in place.

    In each round an item takes in the vectors of the items that it shares sessions with, and all are whitened so
    that they do not end up alike. They end with this ``length``. An item that shares no session is left as it is.
    """
    sets = item_counts(sessions, len(vectors)).sign()
    sets = sets[np.diff(sets.indptr) > 1]
    linked = np.flatnonzero(sets.sum(0))
    if not len(linked):
        return
    sets, sizes = sets[:, linked], np.diff(sets.indptr).astype(np.float32)
    weights = sizes**-0.5  # A long session says less about each of its pairs.
    # The graph is D S'WS D without its diagonal, for the sets S. It is never formed, since its factors are far smaller.
    scales = (sets.T @ (weights * (sizes - 1)) + 1) ** -0.5
    scaled = sets @ diags_array(scales)
    to_sessions, to_items = (diags_array(weights) @ scaled).tocsr(), scaled.T.tocsr()
    kept = torch.from_numpy(_OWN_SHARE - (sets.T @ weights) * scales**2)[:, None]
    rows = torch.from_numpy(linked)
    current = vectors[rows]
    for _ in range(_ROUNDS):
        for part in current.split(_COLUMNS_AT_ONCE, 1):
            taken = to_items @ (to_sessions @ part.numpy())
            part.mul_(kept).add_(torch.from_numpy(taken))
        current = normalize(_whitened(current))
    vectors[rows] = length * current


def _whitened(rows: Tensor) -> Tensor:
    """[n, d] with columns that are uncorrelated and of equal spread. It centres its argument."""
    rows -= rows.mean(0)
    variances, axes = torch.linalg.eigh((rows.T @ rows).double())
    stretch = variances.clamp_min(_LEAST_VARIANCE * variances.mean() + 1e-30).rsqrt()
    return products(rows, (axes * stretch @ axes.T).float())
