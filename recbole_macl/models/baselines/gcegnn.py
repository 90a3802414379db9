"""GCE-GNN (Wang et al., SIGIR 2020)."""

from functools import partial
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import embedding, leaky_relu

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.data.sessions import Sessions
from recbole_macl.models.baselines.options import GCEGNNOptions
from recbole_macl.models.scorer import ProductScorer
from recbole_macl.nn.layers import Dropout, GatedSum
from recbole_macl.nn.padding import first_occurrences, real_positions, without_padding
from recbole_macl.nn.sparse import largest_in_rows, transitions

_WINDOW, _NEIGHBOURS, _SLOPE = 3, 12, 0.2


def global_graph(sessions: Sessions, items: int) -> tuple[np.ndarray, np.ndarray]:
    """[N, 12] twice: the items most often within three steps of each item, and how often. A short list repeats."""
    counts = sum((transitions(sessions, items, gap) for gap in range(1, _WINDOW + 1)), csr_array((items, items)))
    best = largest_in_rows((counts + counts.T).tocsr(), _NEIGHBOURS)
    sizes = np.diff(best.indptr)[:, None]
    places = np.where(sizes, best.indptr[:-1, None] + np.arange(_NEIGHBOURS) % sizes.clip(1), best.nnz)
    return np.append(best.indices, 0)[places].astype(np.int64), np.append(best.data, 0)[places].astype(np.float32)


class _GlobalLayer(nn.Module):
    """An item gathers its neighbours, weighing each by its likeness to the session and by its count."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.likeness, self.count = nn.Linear(width, width, bias=False), nn.Parameter(torch.empty(width))
        self.weight, self.output = nn.Linear(width, 1, bias=False), nn.Linear(2 * width, width, bias=False)
        self.dropout = Dropout(dropout)

    def forward(self, items: Tensor, neighbours: Tensor, counts: Tensor, session: Tensor) -> Tensor:
        """[B, M, d], from ``items`` [B, M, d], ``neighbours`` [B, 12 M, d], ``counts`` [B, 12 M] and [B, d]."""
        likeness = self.likeness(session[:, None] * neighbours)
        hidden = torch.addcmul(likeness, counts[..., None].to(likeness.dtype), self.count.to(likeness.dtype))
        weights = self.weight(leaky_relu(hidden, _SLOPE)).unflatten(1, (-1, _NEIGHBOURS)).softmax(2)
        gathered = (weights * neighbours.unflatten(1, (-1, _NEIGHBOURS))).sum(2)
        return self.output(self.dropout(torch.cat([items, gathered], 2))).relu()


class GCEGNN(ProductScorer):
    """An item's state is the sum of two graphs' messages: the session's own graph, and one of all training sessions.

    Departures: the global graph holds only the sessions that are trained on, never validation's; and a short list of
    neighbours is filled by repeating it, not at random.
    """

    options: GCEGNNOptions
    frozen = ("neighbours", "neighbour_counts")
    neighbours: Tensor
    neighbour_counts: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        options, width = self.options, self.options.hidden_size
        neighbours, counts = global_graph(training_data(dataset).sessions, self.n_items)
        self.register_buffer("neighbours", torch.from_numpy(neighbours))
        self.register_buffer("neighbour_counts", torch.from_numpy(counts))
        self.ids, self.positions = nn.Embedding(self.n_items, width), nn.Embedding(self.max_seq_length, width)
        self.edge_kinds = nn.Parameter(torch.empty(4, width))  # Self, forward, backward and both.
        self.layers = nn.ModuleList(_GlobalLayer(width, options.neighbour_dropout) for _ in range(options.hops))
        self.local_dropout, self.global_dropout = Dropout(options.local_dropout), Dropout(options.global_dropout)
        self.with_position, self.read_out = nn.Linear(2 * width, width, bias=False), GatedSum(width)
        for weight in self.parameters():
            nn.init.uniform_(weight, -(width**-0.5), width**-0.5)

    def item_vectors(self) -> Tensor:
        return self.ids.weight

    def _local(self, vectors: Tensor, history: Tensor, same: Tensor) -> Tensor:
        """[B, L, d]. ``same`` [B, L, L] marks the positions that hold one item; the first of them is its node."""
        forward = same[:, :, :-1].float() @ same[:, 1:].float() > 0
        kinds = (forward + 2 * forward.mT) * ~same
        by_kind = (vectors[:, None] * self.edge_kinds[:, None]) @ vectors[:, None].mT
        logits = leaky_relu(by_kind.gather(1, kinds[:, None])[:, 0], _SLOPE)
        edges = (same | (kinds > 0)) & first_occurrences(history)[:, None]
        return logits.masked_fill(~edges, -1e4).softmax(2) @ vectors

    def _encode(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        real = real_positions(lengths, history.shape[1])
        hops = [history]
        for _ in self.layers:
            hops.append(self.neighbours[hops[-1]].flatten(1))
        # Each group of sessions would otherwise make a gradient as large as the catalogue.
        states = [embedding(hop, items, sparse=items.is_cpu) for hop in hops]
        vectors, shares = states[0], (real / lengths[:, None])[..., None]
        session, counts = (vectors * shares).sum(1), [self.neighbour_counts[hop].flatten(1) for hop in hops[:-1]]
        for layer in self.layers:
            states = [layer(states[hop], states[hop + 1], counts[hop], session) for hop in range(len(states) - 1)]
        same = (history[:, :, None] == history[:, None]) & real[:, None]
        nodes = self.local_dropout(self._local(vectors, history, same)) + self.global_dropout(states[0])
        nodes = nodes.gather(1, same.byte().argmax(2, keepdim=True).expand_as(nodes))
        ages = (lengths[:, None] - 1 - torch.arange(history.shape[1], device=history.device)).clamp_min(0)
        placed = self.with_position(torch.cat([self.positions(ages), nodes], 2)).tanh()
        return self.read_out(nodes, placed, (nodes * shares).sum(1), real)

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        return without_padding(partial(self._encode, items), history, lengths)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        items = self.item_vectors()
        sessions = self.session_vectors(items, interaction[HISTORY], interaction[LENGTH])
        return self.softmax_loss(sessions, items, interaction)
