"""SLIST (Choi et al., WWW 2021)."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from scipy.sparse import csr_array, diags_array
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.data.sessions import Sessions
from recbole_macl.models.baselines.options import SLISTOptions
from recbole_macl.models.scorer import Scorer, logits_of_counts
from recbole_macl.nn.sparse import days_old, item_counts

_TOLERANCE, _MOST_STEPS = 1e-3, 100
_SESSIONS_AT_ONCE = 64  # The solver's arrays then stay in the processor's cache.


class _SparseMatrix(nn.Module):
    """[N, N], held as plain buffers so that it is stored and moved like any weight."""

    columns: Tensor
    offsets: Tensor
    values: Tensor

    def __init__(self, matrix: csr_array) -> None:
        super().__init__()
        self.register_buffer("columns", torch.from_numpy(matrix.indices.astype(np.int32)))
        self.register_buffer("offsets", torch.from_numpy(matrix.indptr[:-1].astype(np.int32)))
        self.register_buffer("values", torch.from_numpy(matrix.data.astype(np.float32)))

    def forward(self, dense: Tensor) -> Tensor:
        """Its product with ``dense`` [N, B]."""
        return embedding_bag(self.columns, dense, self.offsets, mode="sum", per_sample_weights=self.values)


def _followers(sessions: Sessions, weights: np.ndarray, decay: float, items: int) -> csr_array:
    """Y'WZ, [N, N]: how strongly the column's item follows the row's, at any distance within a session."""
    owners, total = sessions.owners, csr_array((items, items))
    starts = np.arange(len(owners))
    for distance in range(1, sessions.lengths.max(initial=0)):
        starts = starts[starts + distance < sessions.offsets[owners[starts] + 1]]
        pairs = sessions.items[starts], sessions.items[starts + distance]
        total += csr_array((weights[owners[starts]] * np.exp((1 - distance) / decay), pairs), total.shape)
    return total


class SLIST(Scorer):
    """A linear map from a session's items to scores, fitted by ridge regression on two tasks at once.

    One task rebuilds a session's set of items T from X, which is T over its sum. The other predicts an item's
    followers Z from the item Y. With W weighing recent sessions more, the map is B = G^-1 C, where

        G = a X'WX + (1 - a) Y'WY + ridge I        C = a X'WT + (1 - a) Y'WZ

    B is dense and would take 7.4 GB for 43,000 items, while G and C are sparse. So B is never formed: the scores of
    a history q are (q G^-1) C, by conjugate gradients. Without times in the data set, W is the identity.
    """

    options: SLISTOptions
    frozen = ("gram.", "targets.", "diagonal")
    diagonal: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        sessions, options, share = training_data(dataset).sessions, self.options, self.options.similarity_share
        weights = np.exp(-days_old(sessions) / options.time_decay)
        sets = item_counts(sessions, self.n_items).sign()
        inputs = diags_array(1 / np.diff(sets.indptr), shape=(len(sessions),) * 2) @ sets
        weighted = share * inputs.T.multiply(weights).tocsr()
        followed = np.delete(np.arange(len(sessions.items)), sessions.offsets[1:] - 1)
        departures = np.bincount(sessions.items[followed], weights[sessions.owners[followed]], self.n_items)
        gram = weighted @ inputs + diags_array((1 - share) * departures + options.ridge)
        targets = weighted @ sets + (1 - share) * _followers(sessions, weights, options.follower_decay, self.n_items)
        self.gram, self.targets = _SparseMatrix(gram.tocsr()), _SparseMatrix(targets.T.tocsr())
        self.register_buffer("diagonal", torch.from_numpy(gram.diagonal()).float()[:, None])

    def _solve(self, queries: Tensor) -> Tensor:
        """G^-1 ``queries`` [N, B]. Each column stops by itself, so it does not depend on the others."""
        solution, residual, direction = torch.zeros_like(queries), queries, queries / self.diagonal
        error = (residual * direction).sum(0)
        small_enough = error * _TOLERANCE**2
        for _ in range(_MOST_STEPS):
            unsolved = error > small_enough
            if not unsolved.any():
                break
            change = self.gram(direction)
            step = torch.where(unsolved, error / (direction * change).sum(0), 0)
            solution.addcmul_(direction, step)
            scaled = residual.addcmul_(change, -step) / self.diagonal
            error, before = (residual * scaled).sum(0), error
            direction = scaled.addcmul_(direction, torch.where(unsolved, error / before, 0))
        return solution

    def as_logits(self, scores: Tensor) -> Tensor:
        return logits_of_counts(100 * scores)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        history, lengths = interaction[HISTORY], interaction[LENGTH]
        ages = lengths[:, None] - 1 - torch.arange(history.shape[1], device=history.device)
        weights = torch.where(ages >= 0, torch.exp(-ages / self.options.history_decay), 0)
        scores = []
        for items, values in zip(history.split(_SESSIONS_AT_ONCE), weights.split(_SESSIONS_AT_ONCE), strict=True):
            queries = values.new_zeros(self.n_items, len(items)).scatter_add_(0, items.T, values.T)
            scores.append(self.targets(self._solve(queries)).T)
        return torch.cat(scores).contiguous()
