"""The items that read or look most like each item. No events are needed, so rare and new items are found too."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from recbole_macl.nn.nearest import nearest
from recbole_macl.ranking.tables import ItemTable


@dataclass(frozen=True, eq=False)
class ContentNeighbours(ItemTable):
    """One modality's. Both fields are [N, K], nearest first, and 0 where fewer items have a positive cosine."""

    items: Tensor
    cosines: Tensor

    @classmethod
    def of(cls, vectors: Tensor, count: int) -> Self:
        """``vectors`` [N, width] have length 1, or 0 for an item that lacks the modality."""
        none = vectors.new_zeros(0, count)
        return cls(none.int(), none).extended(vectors)

    def extended(self, vectors: Tensor) -> Self:
        """For a longer catalogue. The new items get their neighbours, and may become those of the earlier items."""
        known, count = self.items.shape
        if known == len(vectors):
            return self
        cosines, items = nearest(vectors[known:], vectors, count + 1)
        is_itself = items == torch.arange(known, len(vectors), device=vectors.device)[:, None]
        parts = [_best(items, cosines * ~is_itself, count)]
        if known:
            cosines, items = nearest(vectors[:known], vectors[known:], count)
            both = torch.cat([self.items, known + items], 1), torch.cat([self.cosines, cosines], 1)
            parts.insert(0, _best(*both, count))
        return type(self)(*map(torch.cat, zip(*parts, strict=True)))


def _best(items: Tensor, cosines: Tensor, count: int) -> tuple[Tensor, Tensor]:
    items, cosines = pad(items, (0, count)), pad(cosines.relu(), (0, count))  # A catalogue may be smaller than K.
    cosines, places = cosines.topk(count)
    return (items.gather(1, places) * (cosines > 0)).int(), cosines
