"""A session vector that stays in the items' space."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from recbole_macl.nn.layers import Dropout
from recbole_macl.nn.packing import Packing
from recbole_macl.nn.padding import AGES, ages_of, at_last, real_positions
from recbole_macl.nn.session_encoder import SessionEncoder

_GATE_WIDTH = 32
_LARGEST_GATE = 40  # Keeps exp() finite.


class ItemSpaceEncoder(SessionEncoder):
    """A weighted mean of the session's item vectors, and a linear step from the last item, which can point one way.

    An item's weight depends on itself, its age and the last item.
    """

    causal = True
    temperature: Tensor

    def __init__(self, width: int, dropout: float, temperature: float) -> None:
        super().__init__()
        self.register_buffer("temperature", torch.tensor(temperature))
        self.dropout = Dropout(dropout)
        self.own, self.last = nn.Linear(width, _GATE_WIDTH), nn.Linear(width, _GATE_WIDTH, bias=False)
        self.ages, self.gate = nn.Embedding(AGES, _GATE_WIDTH), nn.Linear(_GATE_WIDTH, 1, bias=False)
        self.step = nn.Linear(width, width)
        for weight in (self.ages.weight, self.step.weight, self.step.bias):
            nn.init.zeros_(weight)

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        """[B, L, d] and [B] -> [B, d]"""
        items = self.dropout(items)
        last = at_last(items, lengths)
        states = self.own(items) + self.last(last)[:, None] + self.ages(ages_of(lengths, items.shape[1]))
        gates = self.gate(states.tanh()).masked_fill(~real_positions(lengths, items.shape[1])[..., None], -torch.inf)
        return normalize((gates.softmax(1) * items).sum(1) + self.step(last)) / self.temperature

    def packed(self, items: Tensor, packing: Packing) -> Tensor:
        """It works on the P pairs of a history and one of its tokens."""
        items = self.dropout(items.float())
        last, (rows, ages) = items.index_select(0, packing.lasts), packing.pairs()
        tokens = packing.lasts[rows] - ages
        states = (
            self.own(items).float().index_select(0, tokens)
            + self.last(last).float().index_select(0, rows)
            + self.ages.weight.index_select(0, ages.clamp_max(AGES - 1))
        )
        weights = (states.tanh() * self.gate.weight).sum(1).clamp(-_LARGEST_GATE, _LARGEST_GATE).exp()
        shares = weights / weights.new_zeros(len(last)).index_add(0, rows, weights)[rows]
        means = torch.zeros_like(last).index_add(0, rows, shares[:, None] * items.index_select(0, tokens))
        return normalize(means + self.step(last)) / self.temperature
