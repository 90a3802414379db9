"""Session-based nearest neighbours."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from scipy.sparse import csr_array
from torch import Tensor

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.baselines.options import SKNNOptions
from recbole_macl.models.scorer import Scorer, logits_of_counts
from recbole_macl.nn.sparse import first_in_rows, largest_in_rows, row_numbers


class SKNN(Scorer):
    """Of the m newest training sessions that share an item with the query, the k most similar vote for their items.

    Sessions are sets. Of equally similar sessions the newer counts; items with no vote follow by popularity.
    """

    options: SKNNOptions
    members: Tensor
    offsets: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        sessions = training_data(dataset).sessions
        newest_first = len(sessions) - 1 - sessions.owners
        sets = csr_array(
            (np.ones(len(sessions.items), bool), (newest_first, sessions.items)), (len(sessions), self.n_items)
        )
        self.register_buffer("members", torch.from_numpy(sets.indices))
        self.register_buffer("offsets", torch.from_numpy(sets.indptr))

    @cached_property
    def sets(self) -> csr_array:
        """[S, N] of ones, the newest session first."""
        arrays = np.ones(len(self.members), np.float32), self.members.cpu().numpy(), self.offsets.cpu().numpy()
        return csr_array(arrays, (len(self.offsets) - 1, self.n_items))

    @cached_property
    def sessions_of(self) -> csr_array:
        """[N, S]. Only an item's m newest sessions can be among a query's m newest."""
        return first_in_rows(self.sets.T.tocsr(), self.options.recent_sessions)

    @cached_property
    def frequency(self) -> np.ndarray:
        return np.bincount(self.sets.indices, minlength=self.n_items)

    @cached_property
    def unvoted(self) -> np.ndarray:
        """[N] distinct negative scores, the highest for the most popular."""
        return (-1 - np.argsort(np.argsort(-self.frequency, kind="stable"))).astype(np.float32) / self.n_items

    def overlaps(self, queries: csr_array) -> csr_array:
        """[B, S]: for each of the m newest candidates, the sum of the query's values over the shared items."""
        return first_in_rows(queries @ self.sessions_of, self.options.recent_sessions)

    def votes(self, places: csr_array, lengths: np.ndarray) -> csr_array:
        """[B, N]. ``places`` [B, N] holds the last position of each of a query's items, counted from 1."""
        shared = self.overlaps(places.sign())
        own, other = np.diff(places.indptr)[row_numbers(shared)], np.diff(self.sets.indptr)[shared.indices]
        cosine = self.options.similarity == "cosine"
        shared.data = np.sqrt(shared.data**2 / (own * other)) if cosine else shared.data / (own + other - shared.data)
        return largest_in_rows(shared, self.options.neighbours) @ self.sets

    def as_logits(self, scores: Tensor) -> Tensor:
        return logits_of_counts(scores)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        history, lengths = interaction[HISTORY].cpu().numpy(), interaction[LENGTH].cpu().numpy()
        rows, columns = (indices[::-1] for indices in history.nonzero())
        latest = np.unique(rows * self.n_items + history[rows, columns], return_index=True)[1]
        rows, columns = rows[latest], columns[latest]
        items = history[rows, columns]
        votes = self.votes(csr_array((columns + 1.0, (rows, items)), (len(history), self.n_items)), lengths)
        scores, unvoted = np.tile(self.unvoted, (len(history), 1)), self.unvoted[items]
        voted = votes.data > 0
        scores[row_numbers(votes)[voted], votes.indices[voted]] = votes.data[voted]
        weights = np.where(columns + 1 == lengths[rows], self.options.last_item_weight, self.options.seen_weight)
        own = scores[rows, items] * weights
        scores[rows, items] = np.where(own > 0, own, unvoted)
        return torch.from_numpy(scores).to(self.members.device)
