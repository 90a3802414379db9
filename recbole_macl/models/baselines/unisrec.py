"""UniSRec (Hou et al., KDD 2022), without pre-training."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.baselines.options import UniSRecOptions
from recbole_macl.models.baselines.transformer import TransformerScorer
from recbole_macl.models.scorer import Ability
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.nn.layers import Dropout
from recbole_macl.nn.products import products


class UniSRec(TransformerScorer):
    """Text through a mixture of whitening experts, plus an ID, into SASRec; cosine scores.

    Departures: the text vector is the data set's ``text`` view, scaled to unit variance, not BERT's [CLS] output; and
    histories and candidates share one draw of noise and dropout.
    """

    options: UniSRecOptions
    abilities = TransformerScorer.abilities | Ability.CONTENT | Ability.WHOLE_SESSIONS

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        text = training_data(dataset).text_for("UniSRec")
        self.content = FrozenContent({"text": text}, self.n_items)
        width, experts = text.shape[1], self.options.experts
        self.shifts = nn.Parameter(torch.zeros(experts, width))
        self.experts = nn.Parameter(torch.randn(experts, width, self.options.hidden_size) * 0.02)
        self.gate, self.noise = nn.Parameter(torch.zeros(width, experts)), nn.Parameter(torch.zeros(width, experts))
        self.dropout = Dropout(0.2)

    def item_vectors(self) -> Tensor:
        text = self.content.originals * self.content.originals.shape[1] ** 0.5
        logits = text @ self.gate
        if self.training:
            logits = logits + torch.randn_like(logits) * (softplus(text @ self.noise) + 0.01)
        gates = logits.softmax(1)
        # The sum over k of g_k (x - b_k) W_k, as two products.
        gated = (gates[:, :, None] * self.dropout(text).to(gates.dtype)[:, None]).flatten(1)
        vectors = gated @ self.experts.flatten(0, 1) - gates @ (self.shifts[:, :, None] * self.experts).sum(1)
        return vectors + self.ids.weight if self.options.use_ids else vectors

    def _queries(self, items: Tensor, interaction: Interaction) -> Tensor:
        return (
            normalize(self.session_vectors(items, interaction[HISTORY], interaction[LENGTH])) / self.options.temperature
        )

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        items = self.item_vectors()
        return self.softmax_loss(self._queries(items, interaction), normalize(items), interaction)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        items = self.catalogue()
        return products(self._queries(items, interaction), normalize(items))
