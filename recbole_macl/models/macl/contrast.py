"""The adaptive contrastive loss."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


class AdaptiveContrast(nn.Module):
    """Eq. 14 and 15 for items, or Eq. 16 and 17 for sessions.

    The paper divides raw cosines, whose sum can reach 0, and leaves the weight free, so that its loss has no minimum.
    Here each anchor's loss is InfoNCE on cosines, and its weight is exp(tanh(MLP)) scaled to a mean of 1: positive
    and within a factor e^2 of the mean. The MLP's inputs are detached, so vectors cannot move to earn a small weight.
    """

    def __init__(self, width: int, temperature: float, adaptive: bool) -> None:
        super().__init__()
        self.temperature = temperature
        layers = nn.Linear(3 * width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        self.weigher = nn.Sequential(*layers) if adaptive else None
        self.latest: tuple[Tensor, Tensor, Tensor] | None = None

    def forward(self, anchors: Tensor, positives: Tensor, negatives: Tensor, usable: Tensor, against: Tensor) -> Tensor:
        """Anchors and positives are [A, d], negatives [M, d].

        ``usable`` [A] marks the anchors that count, and ``against`` [A, M] the negatives of each.
        """
        anchors, positives, negatives = (
            normalize(vectors.float(), dim=1) for vectors in (anchors, positives, negatives)
        )
        near = (anchors * positives).sum(1, keepdim=True) / self.temperature
        far = ((anchors / self.temperature) @ negatives.T).masked_fill(~against, -torch.inf)
        losses = -torch.cat([near, far], 1).log_softmax(1)[:, 0]
        weights = usable.float()
        if self.weigher is not None:
            with torch.no_grad():
                signal = torch.cat(
                    [anchors, positives, against.float() @ negatives / against.sum(1, keepdim=True).clamp_min(1)], 1
                )
            weights = weights * self.weigher(signal)[:, 0].float().tanh().exp()
        shares = weights / weights.sum().clamp_min(1e-6)
        self.latest = shares.detach(), losses.detach(), usable
        return (shares * losses).sum()

    def spread(self) -> dict[str, Any]:
        """The quantiles of the latest step's weights, and how the weights correlate with the losses."""
        if self.weigher is None or self.latest is None or self.latest[2].sum() < 2:
            return {}
        shares, losses = (values[self.latest[2]].cpu() for values in self.latest[:2])
        quantiles = (shares * len(shares)).quantile(torch.tensor([0.05, 0.25, 0.5, 0.75, 0.95]))
        correlation = torch.stack([shares, losses]).corrcoef()[0, 1].nan_to_num()
        return {"quantiles": quantiles.tolist(), "correlation": correlation.item()}
