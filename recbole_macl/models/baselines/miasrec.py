"""MiaSRec (Choi et al., SIGIR 2024)."""

from functools import partial, reduce
from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize, pad

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH, TARGET
from recbole_macl.models.baselines.options import MiaSRecOptions
from recbole_macl.models.scorer import Scorer, candidates_for
from recbole_macl.nn.layers import Dropout, new_embedding, small_linear
from recbole_macl.nn.padding import real_positions, without_padding
from recbole_macl.nn.transformer import TransformerEncoder

_SLOTS_AT_ONCE = 8


def entmax_support(logits: Tensor, real: Tensor) -> Tensor:
    """[B, L], true where 1.5-entmax over the real slots is above 0.

    Its weights are relu(logit / 2 - t) ^ 2, with t such that they sum to 1. So a slot is kept if taking its own half
    logit for t would give a sum below 1.
    """
    excess = (logits[:, None] - logits[:, :, None]).relu() / 2 * real[:, None]
    return real & (excess.square().sum(2) < 1)


class _BestSlot(torch.autograd.Function):
    """``scores.amax(1)`` of [B, slots, n]. Torch's own backward goes through booleans, which took most of a step."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor) -> Tensor:
        best = scores.amax(1)
        if ctx.needs_input_grad[0]:
            ctx.save_for_backward(torch.eq(scores, best[:, None], out=torch.empty_like(scores)))
        return best

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        (is_best,) = ctx.saved_tensors
        return is_best * (gradients[0] / is_best.sum(1))[:, None]


class MiaSRec(Scorer):
    """Each item of the history, and their mean, gives one intent. An item is scored by its best and its mean intent.

    As in the released code, only which intents entmax keeps matters, so the vector that chooses them is not trained.
    Departures: dropped intents and padding stay out of the maximum, and the mean is not counted as an item.
    """

    options: MiaSRecOptions
    chooser: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        width = self.options.hidden_size
        self.candidates = candidates_for(config, training_data(dataset).counts)
        self.ids = nn.Embedding(self.n_items, width)
        nn.init.uniform_(self.ids.weight, -(width**-0.5), width**-0.5)
        self.occurrences = new_embedding(3, width)  # The mean, an item seen once, and one seen more often.
        self.encoder = TransformerEncoder(self.options, self.max_seq_length + 1)
        self.gate, self.dropout = small_linear(2 * width, width), Dropout(self.options.item_dropout)
        self.register_buffer("chooser", torch.randn(width) * 0.02)

    def intents(self, items: Tensor, lengths: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """Unit vectors [B, 1 + L, d], the mean's first, and which of them are kept. ``items`` is [B, L, d]."""
        encoder, history = self.encoder, history[:, : items.shape[1]]
        real = real_positions(lengths, history.shape[1])
        mean = (items * real[..., None]).sum(1, keepdim=True) / lengths[:, None, None]
        inputs = self.dropout(torch.cat([mean, items], 1))
        ages = (lengths[:, None] - torch.arange(history.shape[1], device=history.device)).clamp_min(0)
        occurrences = (history[:, :, None] == history[:, None]).sum(2).clamp_max(2)
        states = inputs + encoder.positions(pad(ages, (1, 0))) + self.occurrences(pad(occurrences, (1, 0)))
        states, real = encoder.dropout(encoder.norm(states)), pad(real, (1, 0), value=True)
        for block in encoder.blocks:
            states = block(states, block.attention(states, real))
        gate = torch.sigmoid(self.gate(torch.cat([inputs, states], 2)))
        intents = gate * inputs + (1 - gate) * states
        return normalize(intents, dim=2), entmax_support(intents.detach() @ self.chooser, real)

    def _scores(self, candidates: Tensor, items: Tensor, lengths: Tensor, history: Tensor) -> Tensor:
        """[B, n], against the unit vectors ``candidates`` [n, d]."""
        intents, kept = self.intents(items, lengths, history)
        mean = (intents * kept[..., None]).sum(1, keepdim=True) / kept.sum(1)[:, None, None]
        # The maximum of s_t + c is the maximum of s_t, plus c. And the mean, in a dropped slot, cannot raise it.
        share = self.options.best_intent_share
        mixed = (share * torch.where(kept[..., None], intents, mean) + (1 - share) * mean) / self.options.temperature
        # The whole catalogue against every slot at once would not fit in memory.
        parts = [mixed] if self.training else mixed.split(_SLOTS_AT_ONCE, 1)
        return reduce(torch.maximum, (_BestSlot.apply(part @ candidates.T) for part in parts))

    def _logits(self, table: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        scores = partial(self._scores, normalize(self.dropout(table)))
        return without_padding(scores, history, lengths, history, table=table)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        step = self.candidates(interaction[HISTORY], interaction[LENGTH], interaction[TARGET])
        table = self.ids.weight if step.items is None else embedding(step.items, self.ids.weight)
        return step.loss_of_logits(self._logits(table, step.history, step.lengths))

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        return self._logits(self.ids.weight, interaction[HISTORY], interaction[LENGTH])
