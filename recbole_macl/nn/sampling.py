"""The items that a training step works on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from recbole_macl.nn.padding import first_occurrences

SAMPLED_ABOVE = 50_000
_ROUND_SIZE = 128


@dataclass(frozen=True)
class Step:
    """A batch whose item numbers are rows of the step's own table. Row 0 is still the padding."""

    items: Tensor | None  # [n], the catalogue's number of each row. None when the table is the catalogue.
    history: Tensor
    lengths: Tensor
    targets: Tensor
    bias: Tensor  # [n], added to the logits.


class Candidates(nn.Module):
    """The whole catalogue, or else the batch's items and a sample drawn by popularity.

    A sampled item stands in for those that were not drawn, so its logit is raised by minus the log of its chance to
    be in the table.
    """

    bias: Tensor
    popularity: Tensor
    proposal: Tensor
    cumulative: Tensor

    def __init__(self, counts: np.ndarray, scored: np.ndarray, samples: int | None) -> None:
        super().__init__()
        self.samples = samples
        proposal = (counts + 1.0) ** 0.5 * scored
        proposal /= proposal.sum() or 1
        tables = {
            "bias": np.where(scored, 0, -np.inf).astype(np.float32),
            "popularity": (counts / (counts.sum() or 1)).astype(np.float32),
            "proposal": proposal.astype(np.float32),
            "cumulative": proposal.cumsum(),
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.from_numpy(table), persistent=False)

    def forward(self, history: Tensor, lengths: Tensor, targets: Tensor) -> Step:
        if self.samples is None:
            return Step(None, history, lengths, targets, self.bias)
        draws = torch.rand(self.samples, dtype=torch.float64, device=targets.device) * self.cumulative[-1]
        touched = targets.new_zeros(1), history.flatten(), targets, torch.searchsorted(self.cumulative, draws)
        items, rows = torch.cat(touched).unique(return_inverse=True)
        items = nn.functional.pad(items, (0, -len(items) % _ROUND_SIZE))  # With the padding, so that shapes recur.
        _, own, own_targets, _ = rows.split([len(part) for part in touched])
        expected = self.samples * self.proposal[items] + (lengths + 1).sum() * self.popularity[items]
        bias = self.bias[items] - (-torch.expm1(-expected)).clamp_min(1e-12).log()
        return Step(items, own.view(history.shape), lengths, own_targets, bias)


def own_items_uncorrected(step: Step) -> tuple[Tensor, Tensor]:
    """A session's own items are in the table for certain, so for that session their correction is taken back."""
    columns = torch.cat([step.history, step.targets[:, None]], 1)
    return columns, torch.where(first_occurrences(columns), -step.bias[columns], 0)
