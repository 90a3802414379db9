"""RecBole's own SASRec, NARM and SR-GNN, spared the padding. Their weights and scores are RecBole's."""

from typing import Any

import numpy as np
from recbole.data.interaction import Interaction
from recbole.model import sequential_recommender as recbole_models
from torch import Tensor, nn

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH, TARGET
from recbole_macl.models.scorer import Ability, Scorer, candidates_for
from recbole_macl.nn.layers import Dropout
from recbole_macl.nn.packing import Packing
from recbole_macl.nn.padding import without_padding
from recbole_macl.nn.products import products


class _Unpadded(Scorer):
    """For a model whose ``forward`` ignores padding and whose logits are products with ``item_embedding``."""

    item_embedding: Any
    loss_type: str

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.candidates = candidates_for(config, training_data(dataset).counts, np.ones(self.n_items, bool))
        for module in self.modules():  # Ours draws its masks faster.
            for name, child in module.named_children():
                if type(child) is nn.Dropout:
                    module.add_module(name, Dropout(child.p))

    def forward(self, item_seq: Tensor, item_seq_len: Tensor) -> Tensor:
        stock: Any = super()
        return without_padding(stock.forward, item_seq, item_seq_len)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        if self.loss_type != "CE":
            stock: Any = super()
            return stock.calculate_loss(interaction)
        history, lengths, targets = (interaction[name] for name in (HISTORY, LENGTH, TARGET))
        return self.candidates.loss(
            self.forward(history, lengths), self.item_embedding.weight, history, lengths, targets
        )

    def catalogue(self) -> Tensor:
        return self.item_embedding.weight

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        return products(self.forward(interaction[HISTORY], interaction[LENGTH]), self.catalogue())


class SASRec(_Unpadded, recbole_models.SASRec):
    abilities = Ability.ANY_WIDTH | Ability.EXPORT | Ability.WHOLE_SESSIONS

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        for layer in self.trm_encoder.layer if self.hidden_act == "gelu" else ():
            layer.feed_forward.intermediate_act_fn = nn.functional.gelu  # RecBole's takes five passes for the same.

    def forward(self, item_seq: Tensor, item_seq_len: Tensor) -> Tensor:
        packing = Packing.of(item_seq, item_seq_len)
        if packing is None:
            return super().forward(item_seq, item_seq_len)
        vectors = self.item_embedding(packing.items) + self.position_embedding(packing.positions)
        states = self.dropout(self.LayerNorm(vectors))
        for layer in self.trm_encoder.layer:
            attention = layer.multi_head_attention
            inputs = attention.query(states), attention.key(states), attention.value(states)
            attended = attention.dense(packing.attend(*inputs, self.n_heads, attention.attn_dropout))
            states = layer.feed_forward(attention.LayerNorm(attention.out_dropout(attended) + states))
        return states.index_select(0, packing.lasts)


class NARM(_Unpadded, recbole_models.NARM):
    pass


class SRGNN(_Unpadded, recbole_models.SRGNN):
    pass
