"""Session encoders made of self-attention."""

from typing import Any, Protocol

from torch import Tensor, nn

from recbole_macl.nn.layers import Attention, Dropout, new_embedding, small_linear
from recbole_macl.nn.packing import Packing
from recbole_macl.nn.padding import at_last
from recbole_macl.nn.session_encoder import SessionEncoder


class Sizes(Protocol):
    """The options that an encoder reads, under RecBole's names."""

    hidden_size: int
    n_layers: int
    n_heads: int
    inner_size: int
    hidden_dropout_prob: float
    attn_dropout_prob: float


class _Block(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.hidden_size
        self.attention = Attention(width, sizes.n_heads, sizes.attn_dropout_prob)
        self.feed = nn.Sequential(
            small_linear(width, sizes.inner_size), nn.GELU(), small_linear(sizes.inner_size, width)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)
        self.dropout = Dropout(sizes.hidden_dropout_prob)

    def forward(self, states: Tensor, attended: Tensor) -> Tensor:
        states = self.first_norm(states + self.dropout(attended))
        return self.second_norm(states + self.dropout(self.feed(states)))


class TransformerEncoder(SessionEncoder):
    """Causal post-norm blocks over item and position vectors. It computes what RecBole's SASRec computes."""

    causal = True

    def __init__(self, sizes: Sizes, max_length: int) -> None:
        super().__init__()
        self.positions = new_embedding(max_length, sizes.hidden_size)
        self.norm, self.dropout = nn.LayerNorm(sizes.hidden_size, 1e-12), Dropout(sizes.hidden_dropout_prob)
        self.blocks: Any = nn.ModuleList(_Block(sizes) for _ in range(sizes.n_layers))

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

    def packed(self, items: Tensor, packing: Packing) -> Tensor:
        states = self.dropout(self.norm(items + self.positions(packing.positions)))
        for block in self.blocks:
            states = block(states, block.attention.packed(states, packing))
        return states.index_select(0, packing.lasts)


class AttentionEncoder(SessionEncoder):
    """One attention layer read at the last item, with no residual or positions."""

    causal = True

    def __init__(self, sizes: Sizes, max_length: int) -> None:
        super().__init__()
        width = sizes.hidden_size
        self.norm, self.dropout = nn.LayerNorm(width), Dropout(sizes.hidden_dropout_prob)
        self.attention = Attention(width, sizes.n_heads, sizes.attn_dropout_prob)
        # With no residual, the usual small weights would let next to nothing through at the start.
        for weight in (self.attention.key_value.weight[width:], self.attention.output.weight):
            nn.init.normal_(weight, std=2 / width**0.5)

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        """[B, L, d] -> [B, d]"""
        return self.dropout(self.attention.from_last(self.dropout(self.norm(items)), lengths))

    def packed(self, items: Tensor, packing: Packing) -> Tensor:
        return self.dropout(
            self.attention.packed(self.dropout(self.norm(items)), packing).index_select(0, packing.lasts)
        )
