"""DuoRec (Qiu et al., WSDM 2022)."""

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor
from torch.nn.functional import pad

from recbole_macl.data.batches import EXAMPLE, HISTORY, LENGTH, Examples
from recbole_macl.models.baselines.options import DuoRecOptions
from recbole_macl.models.baselines.transformer import TransformerScorer
from recbole_macl.nn.nce import nce


def draw_partners(targets: np.ndarray) -> np.ndarray:
    """For each example, another with the same target, drawn uniformly; or itself if there is none."""
    order = targets.argsort(kind="stable")
    counts = np.bincount(targets)
    size, start = counts[targets[order]], (counts.cumsum() - counts)[targets[order]]
    ahead = 1 + (torch.rand(len(order), dtype=torch.float64).numpy() * (size - 1)).astype(int)
    partners = np.empty_like(order)
    partners[order] = order[start + (np.arange(len(order)) - start + ahead) % size]
    return partners


class DuoRec(TransformerScorer):
    """SASRec, and a contrast between a second dropout pass and an example with the same target (mode ``us_x``)."""

    options: DuoRecOptions

    def begin_epoch(self, examples: Examples) -> None:
        self.examples, self.partners = examples, draw_partners(examples.targets)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        items = self.item_vectors()
        partner = self.examples.batch(self.partners[interaction[EXAMPLE].cpu().numpy()]).to(items.device)
        passes = interaction, interaction, partner
        width = max(batch[HISTORY].shape[1] for batch in passes)
        history = torch.cat([pad(batch[HISTORY], (0, width - batch[HISTORY].shape[1])) for batch in passes])
        sessions, again, alike = self.session_vectors(
            items, history, torch.cat([batch[LENGTH] for batch in passes])
        ).chunk(3)
        contrast = nce(again, alike, self.options.contrast_temperature)
        return self.softmax_loss(sessions, items, interaction) + self.options.session_weight * contrast
