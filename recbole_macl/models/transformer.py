"""SASRec's encoder, for the models that are built on it."""

from types import SimpleNamespace
from typing import Any

from torch import Tensor, nn

from recbole_macl.models.base import VectorModel, new_embedding
from recbole_macl.nn.layers import Attention, Dropout, small_linear
from recbole_macl.nn.padding import at_last, without_padding
from recbole_macl.nn.softmax import padding_bias


class _Block(nn.Module):
    def __init__(self, options: SimpleNamespace) -> None:
        super().__init__()
        width = options.hidden_size
        self.attention = Attention(width, options.n_heads, options.attn_dropout_prob)
        self.feed = nn.Sequential(
            small_linear(width, options.inner_size), nn.GELU(), small_linear(options.inner_size, width)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)
        self.dropout = Dropout(options.hidden_dropout_prob)

    def forward(self, states: Tensor, attended: Tensor) -> Tensor:
        states = self.first_norm(states + self.dropout(attended))
        return self.second_norm(states + self.dropout(self.feed(states)))


class TransformerEncoder(nn.Module):
    """Causal post-norm blocks over item and position vectors. It computes what RecBole's SASRec computes."""

    def __init__(self, options: SimpleNamespace, max_length: int) -> None:
        super().__init__()
        self.positions = new_embedding(max_length, options.hidden_size)
        self.norm, self.dropout = nn.LayerNorm(options.hidden_size, 1e-12), Dropout(options.hidden_dropout_prob)
        self.blocks: Any = nn.ModuleList(_Block(options) for _ in range(options.n_layers))

    def states(self, items: Tensor, layers: int | None = None) -> Tensor:
        """[B, L, d] -> [B, L, d]"""
        states = self.dropout(self.norm(items + self.positions.weight[: items.shape[1]]))
        for block in list(self.blocks)[:layers]:
            states = block(states, block.attention(states))
        return states

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        """[B, L, d] -> [B, d]. The last block works on the last position only."""
        states, block = self.states(items, -1), self.blocks[-1]
        return block(at_last(states, lengths), block.attention.from_last(states, lengths))


class TransformerModel(VectorModel):
    """SASRec without a loss. Item 0, which is never scored, serves as the mask token."""

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.ids = new_embedding(self.n_items, self.options.hidden_size)
        self.encoder = TransformerEncoder(self.options, self.max_seq_length)
        self.register_buffer("bias", padding_bias(self.n_items), persistent=False)

    def item_vectors(self) -> Tensor:
        return self.ids.weight

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        return without_padding(self.encoder, history, lengths, table=items)
