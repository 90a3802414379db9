"""The gate that mixes the network's scores with counts and likeness."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from recbole_macl.models.macl_plus.shortlist import FEATURES

_WIDTH, _BATCH, _RATE = 32, 64, 0.025
_MOST_STEPS, _MOST_PASSES = 700, 25  # More passes over few examples would learn them by heart.


class _Correction(nn.Module):
    """An MLP with two hidden layers that starts as no correction."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(FEATURES, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.output = nn.Linear(_WIDTH, 1, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, features: Tensor) -> Tensor:
        hidden = silu(self.first(features))
        return self.output(hidden + silu(self.second(hidden)))[..., 0]


class Reranker(nn.Module):
    """Corrects the network's log-probability of each candidate."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("deviation", torch.ones(FEATURES))
        self.correction = _Correction().requires_grad_(False)  # The trainer's optimiser leaves it alone.

    def forward(self, features: Tensor) -> Tensor:
        return features[..., 0] + self.correction(self._standardised(features))

    def _standardised(self, features: Tensor) -> Tensor:
        return (features - self.mean).div_(self.deviation)

    @torch.enable_grad()
    def fit(self, features: Tensor, targets: Tensor) -> None:
        """``targets`` [E] are places among the candidates of ``features`` [E, C, F]."""
        self.deviation, self.mean = torch.std_mean(features, (0, 1))
        self.deviation += 0.05
        self.correction = _Correction().to(features.device)
        optimizer = torch.optim.AdamW(self.correction.parameters(), _RATE, weight_decay=0.1, fused=True)
        logits, features = features[..., 0], self._standardised(features)
        steps = min(_MOST_STEPS, _MOST_PASSES * len(targets) // _BATCH)
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = _RATE * (1 - step / steps)
            rows = torch.randint(len(targets), (_BATCH,), device=targets.device)
            nn.functional.cross_entropy(logits[rows] + self.correction(features[rows]), targets[rows]).backward()
            optimizer.step()
            optimizer.zero_grad()
        self.correction.requires_grad_(False)
