"""BSARec (Shin et al., AAAI 2024)."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn

from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.baselines.options import BSARecOptions
from recbole_macl.models.baselines.transformer import TransformerScorer
from recbole_macl.nn.padding import at_last, real_positions
from recbole_macl.nn.transformer import TransformerEncoder


def low_pass(length: int, frequencies: int) -> Tensor:
    """[L, L]. Multiplying by it keeps the first ``frequencies // 2 + 1`` bins of the real FFT along time."""
    spectrum = torch.fft.rfft(torch.eye(length), dim=0)
    return torch.fft.irfft(spectrum[: frequencies // 2 + 1], length, dim=0).contiguous()


class _FilteredEncoder(TransformerEncoder):
    """Each attention layer is mixed with a filter that rescales the fast changes along the history."""

    causal = False  # The filter reads later items too, so each prefix needs its own pass.
    low_pass: Tensor

    def __init__(self, options: BSARecOptions, max_length: int) -> None:
        super().__init__(options, max_length)
        self.filter_share = options.filter_share
        self.high_scales = nn.Parameter(torch.randn(options.n_layers, options.hidden_size))
        self.filter_norms = nn.ModuleList(nn.LayerNorm(options.hidden_size, 1e-12) for _ in self.blocks)
        self.register_buffer("low_pass", low_pass(max_length, options.low_frequencies), persistent=False)

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        """[B, L, d] -> [B, d]. The last block works on the last position only."""
        width = items.shape[1]
        ages = (lengths[:, None] - 1 - torch.arange(width, device=lengths.device)).clamp_min(0)
        states = self.dropout(self.norm(items + self.positions(ages)))
        # The filter depends only on the distance between two positions, so it fits right padding as well as left.
        smoothing = self.low_pass[:width, :width] * real_positions(lengths, width)[:, None]
        for block, scale, norm in zip(self.blocks, self.high_scales, self.filter_norms, strict=True):
            low = smoothing @ states
            if block is self.blocks[-1]:
                attended = block.attention.from_last(states, lengths)
                states, low = at_last(states, lengths), at_last(low, lengths)
            else:
                attended = block.attention(states)
            filtered = norm(states + self.dropout(low + scale**2 * (states - low)))
            attended = block.first_norm(states + self.dropout(attended))
            states = self.filter_share * filtered + (1 - self.filter_share) * attended
            states = block.second_norm(states + self.dropout(block.feed(states)))
        return states


class BSARec(TransformerScorer):
    """SASRec with a learnt balance between a history's slow and fast changes.

    Departure: the filter reads the padding as zeros, where the released code reads its position vectors. A short
    history then costs only its own length.
    """

    options: BSARecOptions

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.encoder = _FilteredEncoder(self.options, self.max_seq_length)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        items = self.item_vectors()
        sessions = self.session_vectors(items, interaction[HISTORY], interaction[LENGTH])
        return self.softmax_loss(sessions, items, interaction)
