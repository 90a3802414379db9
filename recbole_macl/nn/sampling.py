"""The items that a training step works on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from recbole_macl.nn.softmax import catalogue_loss

# `auto` samples where the catalogue is so many times the sample.
_WORTH_SAMPLING = 3
_ROUND_SIZE = 128


@dataclass(frozen=True)
class Step:
    """A batch whose item numbers are rows of the step's own table. Row 0 is still the padding."""

    items: Tensor | None  # [n], the catalogue's number of each row. None when the table is the catalogue.
    history: Tensor
    lengths: Tensor
    targets: Tensor
    bias: Tensor  # [n], added to the logits.

    def loss(self, sessions: Tensor, items: Tensor, bonus: Tensor | None = None) -> Tensor:
        """The cross-entropy of ``sessions`` [B, d] against the table [n, d]. ``bonus`` [B, L] goes to the history."""
        at_history = None if bonus is None else (self.history, bonus)
        return catalogue_loss(sessions, items, self.targets, self.bias, at_history, self._own_items())

    def loss_of_logits(self, logits: Tensor) -> Tensor:
        """The same for scores [B, n] that are not one product."""
        bias, own = self.bias, self._own_items()
        if own is not None:
            bias = bias.expand_as(logits).scatter(1, own, torch.where(own > 0, 0.0, -torch.inf))
        return nn.functional.cross_entropy(logits + bias, self.targets)

    def _own_items(self) -> Tensor | None:
        """A session's own items are in a sampled table for certain, so they need no correction."""
        return None if self.items is None else torch.cat([self.history, self.targets[:, None]], 1)


class Candidates(nn.Module):
    """The whole catalogue, or else the batch's items and a sample drawn by popularity.

    A sampled item stands in for those that were not drawn, so its logit is raised by minus the log of its chance to
    be in the table.
    """

    bias: Tensor
    popularity: Tensor
    proposal: Tensor
    cumulative: Tensor

    def __init__(self, counts: np.ndarray, scored: np.ndarray, softmax: str, samples: int) -> None:
        """``counts`` [N] are training events, and ``scored`` [N] is false for the items that stay out of the loss."""
        super().__init__()
        sampled = softmax == "sampled" or (softmax == "auto" and len(counts) > _WORTH_SAMPLING * samples)
        self.samples = samples if sampled else None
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
        items, rows, is_filler = distinct(torch.cat(touched), len(self.bias))
        _, own, own_targets, _ = rows.split([len(part) for part in touched])
        expected = self.samples * self.proposal[items] + (lengths + 1).sum() * self.popularity[items]
        bias = self.bias[items] - (-torch.expm1(-expected)).clamp_min(1e-12).log()
        bias = bias.masked_fill(is_filler | (items == 0), -torch.inf)
        return Step(items, own.view(history.shape), lengths, own_targets, bias)

    def loss(self, sessions: Tensor, items: Tensor, history: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        """The cross-entropy of ``sessions`` [B, d] against the catalogue's vectors [N, d], or a sample of them."""
        step = self(history, lengths, targets)
        return step.loss(sessions, items if step.items is None else items.index_select(0, step.items))


def distinct(items: Tensor, catalogue: int) -> tuple[Tensor, Tensor, Tensor]:
    """As ``items.unique(return_inverse=True)``, filled up to a size that a GPU need not be asked for.

    The third result marks the fillers. They are other items, and not zeros, since a GPU adds up the gradients of a
    row that repeats one after another.
    """
    present = items.new_zeros(catalogue).index_fill_(0, items, 1)
    places = present.cumsum(0)
    count = int(places[-1]) if items.is_cpu else len(items)
    count = min(catalogue, count + -count % _ROUND_SIZE)
    table = torch.searchsorted(places, torch.arange(1, count + 1, device=items.device))
    is_filler, absent_last = table == catalogue, present[:count].argsort(descending=True, stable=True)
    return torch.where(is_filler, absent_last, table), places[items] - 1, is_filler
