"""MACLPlus's scorer. Its reranker, which is on by default, is the one that every model can have."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.macl.model import MACL
from recbole_macl.models.macl.options import MACLPlusOptions
from recbole_macl.nn.item_space import ItemSpaceEncoder
from recbole_macl.nn.padding import AGES, ages_of
from recbole_macl.nn.sampling import Step, own_items_uncorrected
from recbole_macl.nn.softmax import catalogue_loss

# A logit must move by several units, and Adam moves a weight by about its learning rate a step.
_REPEAT_SCALE = 10


class MACLPlus(MACL):
    """MACL's item vectors with cosine scores, a session vector in the items' space, and a learned score for repeats."""

    added_length = 1.2
    options: MACLPlusOptions  # type: ignore[assignment]

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.repeat_by_age = nn.Parameter(torch.zeros(AGES, 1))
        self.repeat_by_item = nn.Parameter(torch.zeros(self.options.hidden_size, 1))

    def new_encoder(self) -> nn.Module:
        return ItemSpaceEncoder(self.options.hidden_size, self.options.hidden_dropout_prob, self.options.temperature)

    def fused(self, items: Tensor | None = None) -> Tensor:
        return normalize(super().fused(items), eps=1e-6)

    def repeat_scores(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        """[B, L], what each of a session's own items gets on top of its cosine."""
        if self.training:
            by_item = embedding(history, items @ self.repeat_by_item)
        else:
            by_item = embedding(history, items) @ self.repeat_by_item
        by_age = embedding(ages_of(lengths, history.shape[1]), self.repeat_by_age)
        return (by_item + _REPEAT_SCALE * by_age)[..., 0] * (history > 0)

    def recommendation_loss(self, items: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        sessions = self.session_vectors(items, step.history, step.lengths)
        bonus = step.history, self.repeat_scores(items, step.history, step.lengths)
        if step.items is not None:
            columns, values = own_items_uncorrected(step)
            bonus = torch.cat([bonus[0], columns], 1), torch.cat([bonus[1], values], 1)
        return sessions, catalogue_loss(sessions, items, step.targets, step.bias, bonus)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        repeats = self.repeat_scores(self.catalogue(), interaction[HISTORY], interaction[LENGTH])
        return super().full_sort_predict(interaction).scatter_add_(1, interaction[HISTORY], repeats)
