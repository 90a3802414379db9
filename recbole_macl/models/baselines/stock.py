"""RecBole's own SASRec, NARM and SR-GNN, spared the padding. Their weights and scores are RecBole's."""

from typing import Any

from recbole.data.interaction import Interaction
from recbole.model import sequential_recommender as recbole_models
from torch import Tensor

from recbole_macl.data.batches import HISTORY, LENGTH, TARGET
from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.nn.padding import without_padding
from recbole_macl.nn.softmax import catalogue_loss


class _Unpadded(Scorer):
    """For a model whose ``forward`` ignores padding and whose logits are products with ``item_embedding``."""

    item_embedding: Any
    loss_type: str

    def forward(self, item_seq: Tensor, item_seq_len: Tensor) -> Tensor:
        stock: Any = super()
        return without_padding(stock.forward, item_seq, item_seq_len)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        if self.loss_type != "CE":
            stock: Any = super()
            return stock.calculate_loss(interaction)
        sessions = self.forward(interaction[HISTORY], interaction[LENGTH])
        return catalogue_loss(sessions, self.item_embedding.weight, interaction[TARGET])


class SASRec(_Unpadded, recbole_models.SASRec):
    abilities = Ability.ANY_WIDTH | Ability.EXPORT


class NARM(_Unpadded, recbole_models.NARM):
    pass


class SRGNN(_Unpadded, recbole_models.SRGNN):
    pass
