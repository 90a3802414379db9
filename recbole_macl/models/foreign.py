"""RecBole's own models, and users' classes written for RecBole, as scorers."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from recbole.data.transform import InverseItemSequence
from recbole.utils import InputType
from torch import Tensor

from recbole_macl.data.batches import HISTORY
from recbole_macl.models.scorer import Ability, Scorer


class Foreign(Scorer):
    """Such a class declares nothing, so this is the one place where a model is inspected."""

    def __init__(self, model: Any, config: Any, dataset: Any) -> None:
        super(Scorer, self).__init__(config, dataset)
        self.model = model
        self.abilities = Ability.ANY_WIDTH if getattr(model, "any_width", False) else Ability.NONE
        self.input_type = getattr(model, "input_type", InputType.POINTWISE)
        ancestors = {base.__name__ for base in type(model).__mro__}
        self.gives_probabilities = "RepeatNet" in ancestors
        self.inversion = InverseItemSequence(config) if "SHAN" in ancestors else None

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        losses = self.model.calculate_loss(interaction)
        return torch.stack([loss.sum() for loss in losses]).sum() if isinstance(losses, tuple) else losses

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        if self.inversion:
            interaction = self.inversion(None, interaction).to(self.device)
        scores = self.model.full_sort_predict(interaction).reshape(len(interaction[HISTORY]), self.n_items).float()
        # A view may share its memory with the model's weights, and the pipeline writes to it.
        return scores if scores._base is None else scores.clone()

    def as_logits(self, scores: Tensor) -> Tensor:
        return scores.clamp_min(1e-12).log() if self.gives_probabilities else scores


def new_scorer(model_class: Any, config: Any, dataset: Any) -> Scorer:
    model = model_class(config, dataset)
    return model if isinstance(model, Scorer) else Foreign(model, config, dataset)
