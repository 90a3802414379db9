"""MACLPlus's scorer. Its reranker, which is on by default, is the one that every model can have."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from recbole_macl.adapt.training_data import TrainingData, training_data
from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.macl.model import MACL
from recbole_macl.models.macl.options import MACLPlusOptions
from recbole_macl.nn.item_space import ItemSpaceEncoder
from recbole_macl.nn.padding import AGES, ages_of
from recbole_macl.nn.sampling import Step
from recbole_macl.nn.spectral import spread_over_sessions

# A logit must move by several units, and Adam moves a weight by about its learning rate a step.
_REPEAT_SCALE = 10
_FIRST_LENGTH = 0.5  # Of an ID vector. The longer it is, the less a step turns it.


def temperature_for(sessions: int) -> float:
    """A lower temperature lets scores be sharper, which many sessions can support and few would overfit."""
    return max(0.07, 0.12 * (50_000 / max(50_000, sessions)) ** 0.25)


class MACLPlus(MACL):
    """MACL's item vectors with cosine scores, a session vector in the items' space, and a learned score for repeats."""

    added_length = 1.2
    options: MACLPlusOptions  # type: ignore[assignment]

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.repeat_by_age = nn.Parameter(torch.zeros(AGES, 1))
        self.repeat_by_item = nn.Parameter(torch.zeros(self.options.hidden_size, 1))
        if not (data := training_data(dataset)).has_weights:
            spread_over_sessions(self.ids.weight, data.sessions, _FIRST_LENGTH)

    def new_encoder(self, data: TrainingData) -> ItemSpaceEncoder:
        temperature = self.options.temperature or temperature_for(len(data.sessions))
        return ItemSpaceEncoder(self.options.hidden_size, self.options.hidden_dropout_prob, temperature)

    def fused(self, items: Tensor | None = None) -> Tensor:
        return normalize(super().fused(items), eps=1e-6)

    def repeat_scores(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        """[B, L], what each of a session's own items gets on top of its cosine."""
        if self.training:
            by_item = _looked_up((items * self.repeat_by_item.T).sum(1), history)
        else:
            by_item = (embedding(history, items) @ self.repeat_by_item)[..., 0]
        by_age = _looked_up(self.repeat_by_age[:, 0], ages_of(lengths, history.shape[1]))
        return (by_item + _REPEAT_SCALE * by_age) * (history > 0)

    def recommendation_loss(self, items: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        sessions = self.session_vectors(items, step.history, step.lengths)
        return sessions, step.loss(sessions, items, self.repeat_scores(items, step.history, step.lengths))

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        repeats = self.repeat_scores(self.catalogue(), interaction[HISTORY], interaction[LENGTH])
        return super().full_sort_predict(interaction).scatter_add_(1, interaction[HISTORY], repeats)

    def scores_at(self, items: Tensor, sessions: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        repeats = self.repeat_scores(self.catalogue(), history, lengths)[:, None]
        is_same = (history[:, :, None] == items[:, None]).float()
        return super().scores_at(items, sessions, history, lengths) + (repeats @ is_same)[:, 0]


def _looked_up(numbers: Tensor, places: Tensor) -> Tensor:
    """``numbers[places]``, with a gradient that is several times as fast on each kind of device."""
    if places.is_cpu:
        return numbers.gather(0, places.flatten()).view_as(places)
    return embedding(places, numbers[:, None])[..., 0]
