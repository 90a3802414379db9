"""Session encoders (Eq. 9). Each maps item vectors [B, L, d] and lengths [B] to session vectors [B, d]."""

from collections.abc import Callable
from types import SimpleNamespace

from torch import Tensor, nn

from recbole_macl.models.layers import Attention, Dropout
from recbole_macl.models.transformer import TransformerEncoder


class AttentionEncoder(nn.Module):
    """The encoder of the authors' code: one attention layer read at the last item, with no residual or positions."""

    def __init__(self, options: SimpleNamespace, max_length: int) -> None:
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(options.hidden_size), Dropout(options.hidden_dropout_prob)
        self.attention = Attention(options.hidden_size, options.n_heads, options.attn_dropout_prob)
        import os

        import torch

        if g := float(os.environ.get("X_std", 0)):
            self.attention.key_value.weight.data[options.hidden_size :].normal_(std=g)
            self.attention.output.weight.data.normal_(std=g)
        if os.environ.get("X_nonorm"):
            self.norm = nn.Identity()
        if g := float(os.environ.get("X_eye", 0)):
            w = options.hidden_size
            self.attention.key_value.weight.data[w:] += torch.eye(w) * g
            self.attention.output.weight.data += torch.eye(w) * g

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        return self.dropout(self.attention.from_last(self.dropout(self.norm(items)), lengths))


ENCODERS: dict[str, Callable[[SimpleNamespace, int], nn.Module]] = {
    "attention": AttentionEncoder,
    "sasrec": TransformerEncoder,
}
