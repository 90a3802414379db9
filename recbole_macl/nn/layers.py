"""Layers that several models use."""

import math

import torch
from torch import Tensor, nn

from recbole_macl.nn.packing import Packing
from recbole_macl.nn.padding import at_last, real_positions


class Dropout(nn.Dropout):
    """On a CPU, drawing the mask is most of dropout's cost. This takes four decisions from each random number."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p:
            return input
        if not input.is_cpu:
            return super().forward(input)
        bits = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        kept = bits.view(torch.int16)[: input.numel()].view(input.shape) >= int(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).mul_(1 / (1 - self.p))


def new_embedding(count: int, width: int, sparse: bool = False) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.empty(count, width).normal_(std=0.02), freeze=False, sparse=sparse)


def small_linear(inputs: int, outputs: int) -> nn.Linear:
    """Initialised as in RecBole's SASRec."""
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer


class Attention(nn.Module):
    """Multi-head causal self-attention."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, Dropout(dropout)
        self.query, self.key_value = small_linear(width, width), small_linear(width, 2 * width)
        self.output = small_linear(width, width)

    def forward(self, states: Tensor, visible: Tensor | None = None) -> Tensor:
        """[B, L, d] -> [B, L, d]. Padding lies to the right, where no real position looks.

        Given ``visible`` [B, L], it is not causal: every position looks at all of those.
        """
        queries = self.query(states).unflatten(2, (self.heads, -1)).transpose(1, 2)
        keys, values = self.key_value(states).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        dropout = self.dropout.p if self.training else 0
        mask = None if visible is None else visible[:, None, None]
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, mask, dropout, mask is None)
        return self.output(attended.transpose(1, 2).flatten(2))

    def packed(self, states: Tensor, packing: Packing) -> Tensor:
        """[T, d] -> [T, d]"""
        keys, values = self.key_value(states).chunk(2, 1)
        return self.output(packing.attend(self.query(states), keys, values, self.heads, self.dropout))

    def from_last(self, states: Tensor, lengths: Tensor) -> Tensor:
        """[B, L, d] -> [B, d]: the last real row of ``forward``, and no other."""
        query = self.query(at_last(states, lengths)).unflatten(1, (self.heads, -1))[:, None]
        keys, values = self.key_value(states).unflatten(2, (2, self.heads, -1)).unbind(2)
        logits = (query * keys).sum(3) / math.sqrt(query.shape[3])
        weights = logits.masked_fill(~real_positions(lengths, states.shape[1])[..., None], -torch.inf).softmax(1)
        return self.output((self.dropout(weights)[..., None] * values).sum(1).flatten(1))


class GatedSum(nn.Module):
    """SR-GNN's read-out: the sum of a session's states, each under a gate that also sees one query, with no softmax."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.state, self.query = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(width, 1, bias=False)

    def forward(self, values: Tensor, states: Tensor, query: Tensor, real: Tensor) -> Tensor:
        gates = self.gate(torch.sigmoid(self.state(states) + self.query(query)[:, None]))
        return (gates * real[..., None] * values).sum(1)
