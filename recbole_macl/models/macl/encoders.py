"""Session encoders (Eq. 9). Each maps item vectors [B, L, d] and lengths [B] to session vectors [B, d]."""

from collections.abc import Callable
from types import SimpleNamespace

from torch import Tensor, nn

from recbole_macl.models.transformer import TransformerEncoder
from recbole_macl.nn.layers import Attention, Dropout


class AttentionEncoder(nn.Module):
    """The encoder of the authors' code: one attention layer read at the last item, with no residual or positions."""

    def __init__(self, options: SimpleNamespace, max_length: int) -> None:
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(options.hidden_size), Dropout(options.hidden_dropout_prob)
        self.attention = Attention(options.hidden_size, options.n_heads, options.attn_dropout_prob)
        # With no residual, the usual small weights would let next to nothing through at the start.
        for weight in (self.attention.key_value.weight[options.hidden_size :], self.attention.output.weight):
            nn.init.normal_(weight, std=2 / options.hidden_size**0.5)

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        return self.dropout(self.attention.from_last(self.dropout(self.norm(items)), lengths))


ENCODERS: dict[str, Callable[[SimpleNamespace, int], nn.Module]] = {
    "attention": AttentionEncoder,
    "sasrec": TransformerEncoder,
}
