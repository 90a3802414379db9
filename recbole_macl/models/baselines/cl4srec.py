"""CL4SRec (Xie et al., ICDE 2022)."""

import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.baselines.options import CL4SRecOptions
from recbole_macl.models.baselines.transformer import TransformerScorer
from recbole_macl.nn.id_views import mixed_view
from recbole_macl.nn.nce import nce

_SHARES = 0.6, 0.3, 0.6  # crop, mask, reorder


class CL4SRec(TransformerScorer):
    """SASRec, and a contrast between two views of each history under two different operators."""

    options: CL4SRecOptions

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        history, lengths, items = interaction[HISTORY], interaction[LENGTH], self.item_vectors()
        first = torch.randint_like(lengths, 3)
        second = (first + torch.randint_like(lengths, 1, 3)) % 3
        views = (history, lengths), *(mixed_view(history, lengths, choice, _SHARES) for choice in (first, second))
        sessions, one, other = self.session_vectors(items, *map(torch.cat, zip(*views, strict=True))).chunk(3)
        contrast = nce(one, other, self.options.contrast_temperature)
        return self.softmax_loss(sessions, items, interaction) + self.options.session_weight * contrast
