"""An item with no events borrows from the trained items that read or look most like it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from recbole_macl.nn.nearest import nearest

_LENDERS, _SHARPNESS, _BORROWED_SHARE = 8, 8.0, 0.6


class Borrowing(nn.Module):
    """For n ``items`` [n]: their ``lenders`` [n, 8], and the ``weights`` [n, 8] of those."""

    items: Tensor
    lenders: Tensor
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("items", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("lenders", torch.zeros(0, _LENDERS, dtype=torch.int64))
        self.register_buffer("weights", torch.zeros(0, _LENDERS))

    @torch.no_grad()
    def add(self, items: Tensor, content: Tensor, trained: Tensor) -> None:
        """``content`` is [N, width], and ``trained`` [N] is true for the items that may lend."""
        items, lenders = items[content[items].any(1)], trained.nonzero()[:, 0]
        if len(items) and len(lenders) >= _LENDERS:
            likeness, places = nearest(content[items], content[lenders], _LENDERS)
            self.items = torch.cat([self.items, items])
            self.lenders = torch.cat([self.lenders, lenders[places]])
            self.weights = torch.cat([self.weights, (_SHARPNESS * likeness).softmax(1)])

    def forward(self, vectors: Tensor) -> Tensor:
        """[N, d] -> [N, d], with each borrower's vector turned towards its lenders' and as long as before."""
        if not len(self.items):
            return vectors
        own = vectors[self.items]
        lent = (embedding(self.lenders, vectors) * self.weights[:, :, None]).sum(1)
        turned = normalize(torch.lerp(normalize(own), normalize(lent), _BORROWED_SHARE))
        return vectors.index_copy(0, self.items, turned * own.norm(dim=1, keepdim=True))
