"""Popularity."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_macl.adapt.config import recbole_config
from recbole_macl.adapt.training_data import TrainingData, training_data
from recbole_macl.data.sessions import Sessions
from recbole_macl.models.base import SessionModel
from recbole_macl.settings.train import TrainSettings


class Pop(SessionModel):
    """An item's score is its number of training events. RecBole's Pop counts an item once a batch."""

    counts: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.register_buffer("counts", torch.from_numpy(training_data(dataset).counts).float())

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        return self.counts.repeat(len(interaction), 1)


def popularity_model(settings: TrainSettings, counts: np.ndarray, device: torch.device) -> Pop:
    model = Pop(recbole_config(settings, device), TrainingData(len(counts), Sessions.from_lists([])))
    model.counts = torch.from_numpy(counts).float().to(device)
    return model
