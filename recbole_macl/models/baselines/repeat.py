"""The history itself."""

import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.baselines.pop import Pop


class Repeat(Pop):
    """The session's own items, newest first, and then the popular ones. It shows how much of a score is repeats."""

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        history, lengths = interaction[HISTORY], interaction[LENGTH]
        ages = lengths[:, None] - torch.arange(history.shape[1], device=history.device)  # 1 for the newest item.
        popularity = self.counts / (self.counts.max() + 1) - 1
        recency = torch.where(ages > 0, 1 / ages, -1)
        return popularity.repeat(len(history), 1).scatter_reduce_(1, history, recency, "amax")
