"""The small network that orders a shortlist by its features."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, silu

from recbole_macl.nn.products import products

_BATCH, _FEWEST_STEPS = 64, 100
_RATE_BY_WIDTH = 0.8  # The learning rate is this over the width.
_PASSES = 8  # More passes would learn the examples by heart.


class Reranker(nn.Module):
    """A weight on the first feature, which is the scorer's log-probability, plus an MLP of all the features.

    It starts with the scorer's own order. ``names`` are its F features.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, names: Sequence[str], width: int = 32) -> None:
        super().__init__()
        self.names = list(names)
        self.register_buffer("mean", torch.zeros(len(names)))
        self.register_buffer("deviation", torch.ones(len(names)))
        self.trust = nn.Parameter(torch.ones(()))
        self.first, self.second = nn.Linear(len(names), width), nn.Linear(width, width)
        self.output = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, features: Tensor) -> Tensor:
        """[B, C, F] -> [B, C]"""
        hidden = silu(_through(self.first, (features - self.mean) / self.deviation))
        return self.trust * features[..., 0] + self.output(hidden + silu(_through(self.second, hidden)))[..., 0]

    @torch.enable_grad()
    def fit(self, features: Tensor, usable: Tensor, targets: Tensor, rows: Tensor, most_steps: int, amp: bool) -> Self:
        """Learn from these ``rows`` of E examples to pick out ``targets`` [E], which are places among the candidates.

        ``features`` is [E, C, F], and ``usable`` [E, C] is false at the places that hold no candidate. With
        ``amp`` it multiplies in bfloat16.
        """
        sample = rows[:: len(rows) // 1000 + 1]
        self.deviation, self.mean = torch.std_mean(features[sample][usable[sample]].float(), 0)
        self.deviation += 0.05
        rate = _RATE_BY_WIDTH / self.first.out_features
        optimizer = torch.optim.AdamW(self.parameters(), rate, weight_decay=0.1, fused=True)
        steps = max(_FEWEST_STEPS, min(most_steps, _PASSES * len(rows) // _BATCH))
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = rate * (1 - step / steps)
            batch = rows[torch.randint(len(rows), (_BATCH,), device=rows.device)]
            with torch.autocast(rows.device.type, torch.bfloat16, enabled=amp):
                logits = self(features.index_select(0, batch).float()).masked_fill(~usable[batch], -torch.inf)
            cross_entropy(logits, targets[batch]).backward()
            optimizer.step()
            optimizer.zero_grad()
        return self.requires_grad_(False)


def _through(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """``layer(inputs)`` for inputs [B, C, width], by the faster product."""
    return products(inputs.flatten(0, 1), layer.weight, layer.bias).unflatten(0, inputs.shape[:2])
