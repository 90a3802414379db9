"""DGNN (Li et al., WSDM 2023), without its label leak."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.baselines.options import DGNNOptions
from recbole_macl.models.scorer import ProductScorer
from recbole_macl.nn.layers import Dropout, GatedSum
from recbole_macl.nn.padding import at_last, first_occurrences, real_positions, without_padding


class _ImplicitBlock(nn.Module):
    """Attention over a graph's nodes with tanh in place of a softmax."""

    def __init__(self, width: int, heads: int, dropout: float, attention_dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.output = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width)
        self.dropout, self.attention_dropout = Dropout(dropout), Dropout(attention_dropout)

    def forward(self, states: Tensor, nodes: Tensor) -> Tensor:
        queries, keys, values = self.project(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = self.attention_dropout((queries @ keys.mT).tanh()) * nodes[:, None, None]
        return states + self.dropout(self.output((weights @ values).transpose(1, 2).flatten(2)).relu())


class DGNN(ProductScorer):
    """An explicit branch over adjacent items and an implicit branch over all pairs, then SR-GNN's read-out.

    The released code builds one graph for a whole batch, where a longer prefix of the same session shows the target.
    Here each history has its own graph, in training and in evaluation. For the same reason the correlation step
    normalises each position by itself, not over the batch, and it averages over the width where the code sums.
    """

    options: DGNNOptions

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        options, width = self.options, self.options.hidden_size
        self.ids = nn.Embedding(self.n_items, width)
        self.spread, self.gather = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, 2 * width, bias=False)
        block = width, options.n_heads, options.hidden_dropout_prob, options.attn_dropout_prob
        self.blocks = nn.ModuleList(_ImplicitBlock(*block) for _ in range(options.n_layers))
        self.join, self.read, self.output = nn.Linear(2 * width, width), GatedSum(width), nn.Linear(2 * width, width)
        for weight in self.parameters():
            nn.init.uniform_(weight, -(width**-0.5), width**-0.5)

    def item_vectors(self) -> Tensor:
        return self.ids.weight

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        return without_padding(self._encode, history, lengths, history, table=items)

    def _encode(self, vectors: Tensor, lengths: Tensor, history: Tensor) -> Tensor:
        history = history[:, : vectors.shape[1]]
        # Every position carries its item's node, and only an item's first position is listened to.
        real, nodes = real_positions(lengths, history.shape[1]), first_occurrences(history)
        same = ((history[:, :, None] == history[:, None]) & real[:, None]).float()
        edges = same[:, :, :-1] @ same[:, :, 1:].mT
        edges = torch.where(same > 0, 1, edges + edges.mT) * nodes[:, None]
        edges = edges / edges.sum(2, keepdim=True).clamp_min(1)
        explicit = implicit = vectors
        for _ in range(self.options.step):
            sent, gate, kept = self.spread(explicit).chunk(3, 2)
            opened, received = self.gather(edges @ sent).chunk(2, 2)
            explicit = kept + (opened + gate).relu() * received
        for block in self.blocks:
            implicit = block(implicit, nodes)
        states = self.join(torch.cat([explicit, implicit], 2))
        normal = layer_norm(states, states.shape[2:]) * real[..., None]
        states = states + (normal @ normal.mT / states.shape[2]) @ states
        last = at_last(states, lengths)
        return self.output(torch.cat([self.read(states, states, last, real), last], 1))

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        sessions = self.session_vectors(self.ids.weight, interaction[HISTORY], interaction[LENGTH])
        return self.softmax_loss(sessions, self.ids.weight, interaction)
