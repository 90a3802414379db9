"""Skip the padding: most sessions are far shorter than the longest in their batch."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from recbole_macl.data.batches import round_width

# One more pass through a network costs about as much as this many positions.
_PASS_COST = 400
# Groups are made of whole blocks of rows, so that their shapes recur.
_BLOCKS = 16
AGES = 12  # Older items share the last age.


def ages_of(lengths: Tensor, width: int) -> Tensor:
    """[B, L], 0 for the last item."""
    return (lengths[:, None] - 1 - torch.arange(width, device=lengths.device)).clamp(0, AGES - 1)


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


def without_padding(
    encode: Callable[..., Tensor], history: Tensor, lengths: Tensor, *by_row: Tensor, table: Tensor | None = None
) -> Tensor:
    """``encode(history, lengths, *by_row)``, run on groups of like length, each cut to its own longest.

    With a ``table`` of item vectors, ``encode`` gets the history's vectors [B, L, d] in place of its numbers.
    """
    # On a GPU padding is cheap, and reading the lengths would stall it.
    if not history.is_cpu or torch.compiler.is_exporting() or history.numel() <= _PASS_COST:
        return encode(history if table is None else embedding(history, table), lengths, *by_row)
    ordered, order = lengths.sort(stable=True)
    rows = -(-len(order) // _BLOCKS)
    widths = np.array([round_width(length) for length in ordered.flip(0)[::rows].tolist()[::-1]])
    ends = [len(order) - rows * (len(widths) - cut) for cut in (*_cuts(widths, rows), len(widths))]
    bounds = list(pairwise([0, *ends]))
    parts = [history[order[start:end], : round_width(int(ordered[end - 1]))] for start, end in bounds]
    if table is not None:  # One look-up for all groups, since the gradient of each is as large as the table.
        vectors = embedding(torch.cat([part.flatten() for part in parts]), table).split(
            [part.numel() for part in parts]
        )
        parts = [flat.unflatten(0, part.shape) for flat, part in zip(vectors, parts, strict=True)]
    results = [
        encode(part, *(values[order[start:end]] for values in (lengths, *by_row)))
        for part, (start, end) in zip(parts, bounds, strict=True)
    ]
    return torch.cat(results).index_select(0, order.argsort())


def _cuts(widths: np.ndarray, rows: int) -> list[int]:
    """Cut the sorted blocks where that saves most positions, for as long as a cut saves more than it costs."""
    saved = rows * np.arange(1, len(widths) + 1) * (widths[-1] - widths)
    cut = int(saved.argmax()) + 1
    if saved[cut - 1] <= _PASS_COST:
        return []
    return [*_cuts(widths[:cut], rows), cut, *(cut + later for later in _cuts(widths[cut:], rows))]
