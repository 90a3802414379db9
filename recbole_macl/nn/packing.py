"""Encode a session once for all its prefixes.

A causal encoder's state at an item depends only on the items up to it. So where one history of a batch continues the
one before, only its further items need encoding. Those of all the histories are laid end to end as T tokens.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from recbole_macl.nn.padding import real_positions

_ROUND_TOKENS = 64  # So that shapes recur.
_WORTHWHILE = 0.75


class Packing(NamedTuple):
    items: Tensor  # [T]
    positions: Tensor  # [T], each token's place in its history.
    lasts: Tensor  # [B], the token at which each history ends.
    # [T / C, 1, C, 2C]. Tokens are cut into chunks of C, and each looks at the chunk before its own and at its own.
    hidden: Tensor

    @classmethod
    def of(cls, history: Tensor, lengths: Tensor) -> Self | None:
        """None where it would save little, or where reading the lengths would make a GPU wait."""
        if not history.is_cpu or not torch.is_grad_enabled():
            return None
        real = real_positions(lengths, history.shape[1])
        continues = ((history[1:] == history[:-1]) | ~real[:-1]).all(1) & (lengths[1:] >= lengths[:-1])
        shared = pad(lengths[:-1] * continues, (1, 0))
        rows, positions = (real & ~real_positions(shared, history.shape[1])).nonzero().T
        if len(rows) > _WORTHWHILE * lengths.sum():
            return None
        chunk = 1 << int(positions.max()).bit_length()
        filling = 0, -len(rows) % max(chunk, _ROUND_TOKENS)
        items, positions = pad(history[rows, positions], filling), pad(positions, filling)
        back = chunk + torch.arange(chunk)[:, None] - torch.arange(2 * chunk)  # From a token to each that it may see.
        hidden = (back < 0) | (back > positions.view(-1, 1, chunk, 1))
        return cls(items, positions, (lengths - shared).cumsum(0) - 1, hidden)

    def pairs(self) -> tuple[Tensor, Tensor]:
        """Both [P]: for every item of every history, that history's row and the item's age, 0 for the last."""
        lengths = self.positions[self.lasts] + 1
        rows = torch.repeat_interleave(lengths)
        return rows, torch.arange(len(rows)) - (lengths.cumsum(0) - lengths)[rows]

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int, dropout: nn.Module) -> Tensor:
        """Causal attention within each history. The inputs and the result are [T, d]."""
        chunk = self.hidden.shape[2]
        queries, keys, values = (
            part.unflatten(1, (heads, -1)).unflatten(0, (-1, chunk)).transpose(1, 2) for part in (queries, keys, values)
        )
        keys, values = (torch.cat([part.roll(1, 0), part], 2) for part in (keys, values))
        logits = (queries * queries.shape[3] ** -0.5 @ keys.mT).masked_fill_(self.hidden, -torch.inf)
        return (dropout(logits.softmax(3)) @ values).transpose(1, 2).flatten(2).flatten(0, 1)


# From item numbers [...] to their vectors [..., d].
Lookup = Callable[[Tensor], Tensor]
