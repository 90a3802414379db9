"""AlphaFuse (Hu et al., SIGIR 2025)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.models.baselines.options import AlphaFuseOptions
from recbole_macl.models.scorer import Ability, ProductScorer
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.nn.layers import Attention
from recbole_macl.nn.packing import Packing
from recbole_macl.nn.padding import at_last
from recbole_macl.nn.transformer import TransformerEncoder


def whitened(text: np.ndarray, width: int) -> Tensor:
    """[items, width]: principal components of variance 1, the strongest first, and zeros where the text has no more.

    An item without text is a row of zeros, before and after.
    """
    vectors = torch.tensor(text, dtype=torch.float64)
    present = vectors.any(1, keepdim=True)
    count = present.sum().clamp_min(1)
    centred = (vectors - vectors.sum(0) / count) * present
    variances, axes = (part.flip(-1)[..., :width] for part in torch.linalg.eigh(centred.T @ centred / count))
    stretch = torch.where(variances > 1e-9 * variances[0], variances.rsqrt(), 0)
    return pad(centred @ axes * stretch, (0, width - len(variances))).float()


class _PreNormEncoder(TransformerEncoder):
    def _states(self, inputs: Tensor, attend: Callable[[Attention, Tensor], Tensor]) -> Tensor:
        states = self.dropout(inputs)
        for block in self.blocks:
            states = states + self.dropout(attend(block.attention, block.first_norm(states)))
            states = states + self.dropout(block.feed(block.second_norm(states)))
        return self.norm(states)

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        inputs = items + self.positions.weight[: items.shape[1]]
        return at_last(self._states(inputs, lambda attention, states: attention(states)), lengths)

    def packed(self, items: Tensor, packing: Packing) -> Tensor:
        inputs = items + self.positions(packing.positions)
        states = self._states(inputs, lambda attention, states: attention.packed(states, packing))
        return states.index_select(0, packing.lasts)


class AlphaFuse(ProductScorer):
    """Frozen, whitened text, with an ID vector learnt only on its weakest components, into a pre-norm SASRec.

    Departures: it ranks by the cosines that it is trained on, where the released code ranks by dot products; and its
    softmax is that of every model here, not one over 64 negatives.
    """

    options: AlphaFuseOptions
    abilities = Ability.ANY_WIDTH | Ability.EXPORT | Ability.CONTENT | Ability.WHOLE_SESSIONS
    frozen = ("content.", "text")
    text: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        text, width = training_data(dataset).text_for("AlphaFuse"), self.options.hidden_size
        self.content = FrozenContent({"text": text}, self.n_items)
        self.register_buffer("text", pad(whitened(text, width), (0, 0, 1, 0)))
        self.ids = nn.Parameter(torch.zeros(self.n_items, max(1, round(width * self.options.id_share))))
        # An item without text would have no direction to start from.
        self.ids.data += torch.randn_like(self.ids) * ~self.text.any(1, keepdim=True)
        self.encoder = _PreNormEncoder(self.options, self.max_seq_length)

    def item_vectors(self) -> Tensor:
        return self.text + pad(self.ids, (self.text.shape[1] - self.ids.shape[1], 0))

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        return normalize(self.encoder.encode(items, history, lengths)) / self.options.temperature

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        items = self.item_vectors()
        sessions = self.session_vectors(items, interaction[HISTORY], interaction[LENGTH])
        return self.softmax_loss(sessions, normalize(items), interaction)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        return super().full_sort_predict(interaction) / self.catalogue().norm(dim=1)
