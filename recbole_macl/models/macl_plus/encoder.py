"""A session vector that stays in the items' space."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from recbole_macl.nn.layers import Dropout
from recbole_macl.nn.padding import at_last, real_positions

AGES = 12  # Older items share the last age.
_GATE_WIDTH = 32


def ages_of(lengths: Tensor, width: int) -> Tensor:
    """[B, L], 0 for the last item."""
    return (lengths[:, None] - 1 - torch.arange(width, device=lengths.device)).clamp(0, AGES - 1)


class ItemSpaceEncoder(nn.Module):
    """A weighted mean of the session's item vectors, and a linear step from the last item, which can point one way.

    An item's weight depends on itself, its age and the last item.
    """

    def __init__(self, options: SimpleNamespace) -> None:
        super().__init__()
        width = options.hidden_size
        self.temperature, self.dropout = options.temperature, Dropout(options.hidden_dropout_prob)
        self.own, self.last = nn.Linear(width, _GATE_WIDTH), nn.Linear(width, _GATE_WIDTH, bias=False)
        self.ages, self.gate = nn.Embedding(AGES, _GATE_WIDTH), nn.Linear(_GATE_WIDTH, 1, bias=False)
        self.step = nn.Linear(width, width)
        for weight in (self.ages.weight, self.step.weight, self.step.bias):
            nn.init.zeros_(weight)

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        items = self.dropout(items)
        last = at_last(items, lengths)
        states = self.own(items) + self.last(last)[:, None] + self.ages(ages_of(lengths, items.shape[1]))
        gates = self.gate(states.tanh()).masked_fill(~real_positions(lengths, items.shape[1])[..., None], -torch.inf)
        return normalize((gates.softmax(1) * items).sum(1) + self.step(last)) / self.temperature
