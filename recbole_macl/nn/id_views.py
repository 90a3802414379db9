"""Crop, Mask and Reorder: views of a session made from its item ids. None changes its input."""

import torch
from torch import Tensor

from recbole_macl.nn.padding import real_positions

View = tuple[Tensor, Tensor]  # A history [B, L] and its lengths [B].


def _share(lengths: Tensor, share: float) -> Tensor:
    return (lengths * share + 1e-4).long()


def _window_starts(lengths: Tensor, sizes: Tensor) -> Tensor:
    return (torch.rand(len(lengths), device=lengths.device) * (lengths - sizes + 1)).long()


def crop(history: Tensor, lengths: Tensor, share: float = 0.6) -> View:
    """Keep a window of this share of the items, and at least one."""
    width, sizes = history.shape[1], _share(lengths, share).clamp_min(1)
    places = _window_starts(lengths, sizes)[:, None] + torch.arange(width, device=history.device)
    return history.gather(1, places.clamp_max(width - 1)) * real_positions(sizes, width), sizes


def mask(history: Tensor, lengths: Tensor, share: float = 0.3) -> View:
    """Replace this share of the items by item 0."""
    draws = torch.rand(history.shape, device=history.device).masked_fill(~real_positions(lengths, history.shape[1]), 2)
    return history.masked_fill(draws.argsort(1).argsort(1) < _share(lengths, share)[:, None], 0), lengths


def reorder(history: Tensor, lengths: Tensor, share: float = 0.6) -> View:
    """Shuffle a window of this share of the items."""
    sizes = _share(lengths, share)
    starts = _window_starts(lengths, sizes)[:, None]
    places = torch.arange(history.shape[1], device=history.device)
    inside = (places >= starts) & (places < starts + sizes[:, None])
    keys = torch.where(inside, starts + 0.5 * torch.rand(history.shape, device=history.device), places)
    return history.gather(1, keys.argsort(1)), lengths


OPERATORS = crop, mask, reorder


def mixed_view(history: Tensor, lengths: Tensor, choice: Tensor, shares: tuple[float, float, float]) -> View:
    """Row ``i`` under the operator ``choice[i]``."""
    views = [operator(history, lengths, share) for operator, share in zip(OPERATORS, shares, strict=True)]
    histories, sizes = (torch.stack(parts) for parts in zip(*views, strict=True))
    rows = torch.arange(len(choice), device=choice.device)
    return histories[choice, rows], sizes[choice, rows]
