"""A session vector that stays in the items' space."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from recbole_macl.nn.layers import Dropout
from recbole_macl.nn.padding import AGES, ages_of, at_last, real_positions

_GATE_WIDTH = 32


class ItemSpaceEncoder(nn.Module):
    """A weighted mean of the session's item vectors, and a linear step from the last item, which can point one way.

    An item's weight depends on itself, its age and the last item.
    """

    def __init__(self, width: int, dropout: float, temperature: float) -> None:
        super().__init__()
        self.temperature, self.dropout = temperature, Dropout(dropout)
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
