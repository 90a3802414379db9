"""Popularity."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_macl.adapt.training_data import training_data
from recbole_macl.models.scorer import Scorer, logits_of_counts


class Pop(Scorer):
    """An item's score is its number of training events. RecBole's Pop counts an item once a batch."""

    counts: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.register_buffer("counts", torch.from_numpy(training_data(dataset).counts).float())

    def as_logits(self, scores: Tensor) -> Tensor:
        return logits_of_counts(scores)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        return self.counts.repeat(len(interaction), 1)
