"""What the session encoders have in common."""

from torch import Tensor, nn

from recbole_macl.nn.packing import Lookup, Packing
from recbole_macl.nn.padding import without_padding


class SessionEncoder(nn.Module):
    """A subclass's ``forward`` maps item vectors [B, L, d] and lengths [B] to [B, d]."""

    causal = False  # Whether it has `packed`.

    def packed(self, items: Tensor, packing: Packing) -> Tensor:
        """[T, d] -> [B, d], the same as ``forward``."""
        raise NotImplementedError

    def encode(self, items: Tensor | Lookup, history: Tensor, lengths: Tensor) -> Tensor:
        """[B, d] by the cheapest way. ``items`` is the table that ``history`` [B, L] points into, or a function."""
        if self.causal and (packing := Packing.of(history, lengths)):
            tokens = items.index_select(0, packing.items) if isinstance(items, Tensor) else items(packing.items)
            return self.packed(tokens, packing)
        if isinstance(items, Tensor):
            return without_padding(self, history, lengths, table=items)
        return without_padding(lambda part, sizes: self(items(part), sizes), history, lengths)
