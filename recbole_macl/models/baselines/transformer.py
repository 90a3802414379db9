"""What the baselines that are built on SASRec share."""

from typing import Any

from torch import Tensor

from recbole_macl.models.baselines.options import TransformerOptions
from recbole_macl.models.scorer import Ability, ProductScorer
from recbole_macl.nn.layers import new_embedding
from recbole_macl.nn.transformer import TransformerEncoder


class TransformerScorer(ProductScorer):
    """SASRec without a loss. Item 0, which is never scored, serves as the mask token."""

    abilities = Ability.ANY_WIDTH | Ability.EXPORT
    options: TransformerOptions

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.ids = new_embedding(self.n_items, self.options.hidden_size)
        self.encoder = TransformerEncoder(self.options, self.max_seq_length)

    def item_vectors(self) -> Tensor:
        return self.ids.weight

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        return self.encoder.encode(items, history, lengths)
