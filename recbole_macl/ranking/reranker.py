"""The small network that orders a shortlist by its features."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, silu

WIDTH = 32
_BATCH, _RATE = 64, 0.025
_FEWEST_STEPS, _MOST_STEPS = 100, 700
_PASSES = 8  # More passes would learn the examples by heart.


class Reranker(nn.Module):
    """A weight on the first feature, which is the scorer's log-probability, plus an MLP of all the features.

    It starts with the scorer's own order. ``names`` are its F features.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, names: Sequence[str], width: int = WIDTH) -> None:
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
        hidden = silu(self.first((features - self.mean) / self.deviation))
        return self.trust * features[..., 0] + self.output(hidden + silu(self.second(hidden)))[..., 0]

    @torch.enable_grad()
    def fit(self, features: Tensor, usable: Tensor, targets: Tensor, rows: Tensor, amp: bool = False) -> Self:
        """Learn from these ``rows`` of E examples to pick out ``targets`` [E], which are places among the candidates.

        ``features`` is [E, C, F], and ``usable`` [E, C] is false at the places that hold no candidate. With
        ``amp`` it multiplies in bfloat16.
        """
        sample = rows[:: len(rows) // 1000 + 1]
        self.deviation, self.mean = torch.std_mean(features[sample][usable[sample]].float(), 0)
        self.deviation += 0.05
        optimizer = torch.optim.AdamW(self.parameters(), _RATE, weight_decay=0.1, fused=True)
        steps = min(_MOST_STEPS, max(_FEWEST_STEPS, _PASSES * len(rows) // _BATCH))
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = _RATE * (1 - step / steps)
            batch = rows[torch.randint(len(rows), (_BATCH,), device=rows.device)]
            with torch.autocast(rows.device.type, torch.bfloat16, enabled=amp):
                logits = self(features.index_select(0, batch).float()).masked_fill(~usable[batch], -torch.inf)
            cross_entropy(logits, targets[batch]).backward()
            optimizer.step()
            optimizer.zero_grad()
        return self.requires_grad_(False)
