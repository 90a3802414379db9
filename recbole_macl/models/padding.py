"""Skip the padding: most sessions are far shorter than the longest in their batch."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

# One more pass through a network costs about as much as this many positions.
_PASS_COST = 400


def real_positions(lengths: Tensor, width: int) -> Tensor:
    """[B, width], true where there is an item."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


def first_occurrences(items: Tensor) -> Tensor:
    """[B, L], true where an item other than the padding occurs for the first time in its row."""
    places = torch.arange(items.shape[1], device=items.device)
    return ~((items[:, :, None] == items[:, None]) & (places[:, None] > places)).any(2) & (items > 0)


def at_last(states: Tensor, lengths: Tensor) -> Tensor:
    """[B, L, d] -> [B, d], each session's last real position."""
    return states.gather(1, (lengths - 1)[:, None, None].expand(-1, 1, states.shape[2]))[:, 0]


def without_padding(encode: Callable[..., Tensor], history: Tensor, lengths: Tensor, *by_row: Tensor) -> Tensor:
    """``encode(history, lengths, *by_row)``, run on groups of like length, each cut to its own longest."""
    # On a GPU padding is cheap, and reading the lengths would stall it.
    if history.is_cuda or torch.compiler.is_exporting() or history.numel() <= _PASS_COST:
        return encode(history, lengths, *by_row)
    ordered, order = lengths.sort(stable=True)
    sizes = ordered.numpy()
    parts = []
    for start, end in pairwise([0, *_cuts(sizes), len(sizes)]):
        rows = order[start:end]
        parts.append(encode(history[rows, : sizes[end - 1]], lengths[rows], *(values[rows] for values in by_row)))
    return torch.cat(parts).index_select(0, order.argsort())


def _cuts(sizes: np.ndarray) -> list[int]:
    """Cut sorted lengths where that saves most positions, for as long as a cut saves more than it costs."""
    saved = np.arange(1, len(sizes) + 1) * (sizes[-1] - sizes)
    cut = int(saved.argmax()) + 1
    if saved[cut - 1] <= _PASS_COST:
        return []
    return [*_cuts(sizes[:cut]), cut, *(cut + later for later in _cuts(sizes[cut:]))]
