"""VSTAN (Ludewig et al., 2021)."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from recbole_macl.adapt.training_data import training_data
from recbole_macl.models.baselines.options import VSTANOptions
from recbole_macl.models.baselines.sknn import SKNN
from recbole_macl.nn.sparse import days_old, largest_in_rows, row_numbers


class VSTAN(SKNN):
    """Nearest neighbours in which every influence fades exponentially.

    A neighbour is similar by the query's newest items, and by being recent. It votes most for the items that lie near
    its last shared item, and for rare ones. Without times in the data set, all neighbours are equally recent.
    """

    options: VSTANOptions  # type: ignore[assignment]
    positions: Tensor  # Beside `members`: each one's last position in its session.
    days: Tensor  # [S], the age of each session.
    events: Tensor  # [N], the training events of each item.

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        data = training_data(dataset)
        sessions = data.sessions
        # In the order of `members`: the newest session first, and by item within a session.
        keys = (len(sessions) - 1 - sessions.owners) * self.n_items + sessions.items
        positions = np.arange(len(keys)) - sessions.offsets[sessions.owners]
        last = np.unique(keys[::-1], return_index=True)[1]
        self.register_buffer("positions", torch.from_numpy(positions[::-1][last].astype(np.int32)))
        self.register_buffer("days", torch.from_numpy(days_old(sessions)[::-1].copy()))
        self.register_buffer("events", torch.from_numpy(data.counts))

    @cached_property
    def placed(self) -> csr_array:
        """[S, N], the last position of each item in each session, counted from 1."""
        return csr_array((self.positions.cpu().numpy() + 1, self.sets.indices, self.sets.indptr), self.sets.shape)

    def _neighbours(self, places: csr_array, lengths: np.ndarray) -> csr_array:
        """[B, S], the similarity of each query to its k nearest sessions."""
        options, weights = self.options, places.copy()
        weights.data = np.exp((places.data - lengths[row_numbers(places)]) / options.history_decay)
        shared = self.overlaps(weights)
        queries, days = row_numbers(shared), self.days.cpu().numpy()[shared.indices]
        # Ages count from a query's newest candidate. That keeps the order, and keeps the factors from all being 0.
        newest = np.full(len(lengths), np.inf)
        np.minimum.at(newest, queries, days)
        norms = np.sqrt(weights.power(2).sum(1)[queries] * np.diff(self.sets.indptr)[shared.indices])
        shared.data *= np.exp((newest[queries] - days) / options.time_decay) / norms
        return largest_in_rows(shared, options.neighbours)

    def votes(self, places: csr_array, lengths: np.ndarray) -> csr_array:
        options, nearest = self.options, self._neighbours(places, lengths)
        if not nearest.nnz:
            return csr_array(places.shape)
        # A row of `held` is one neighbour of one query.
        queries, held = row_numbers(nearest), self.placed[nearest.indices]
        pairs, starts = row_numbers(held), held.indptr[:-1]
        in_query = places.astype(np.int16).toarray()[queries[pairs], held.indices]
        last_in_query = np.maximum.reduceat(in_query, starts)
        last_in_neighbour = np.maximum.reduceat(held.data * (in_query > 0), starts)
        strength = nearest.data * np.exp((last_in_query - lengths[queries]) / options.shared_item_decay)
        distances = np.abs(held.data - last_in_neighbour[pairs]).astype(np.float32)
        held.data = np.exp(-distances / options.neighbour_decay)
        votes = csr_array((strength, np.arange(nearest.nnz), nearest.indptr), (len(lengths), nearest.nnz)) @ held
        rarity = np.log(self.sets.shape[0] / self.events.cpu().numpy()[votes.indices])
        votes.data *= 1 + options.idf_weight * rarity.clip(0)
        return votes
