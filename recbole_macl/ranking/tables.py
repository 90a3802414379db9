"""What the tables that retrievers and features look things up in have in common."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class ItemTable:
    """Every field is a tensor. One with any dimension has a row for each item, the padding included."""

    def tensors(self) -> dict[str, Tensor]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    def to(self, device: torch.device) -> Self:
        return replace(self, **{name: tensor.to(device) for name, tensor in self.tensors().items()})

    def with_items(self, count: int) -> Self:
        """A copy with so many more rows, all zeros."""
        by_item = {name: tensor for name, tensor in self.tensors().items() if tensor.ndim}
        return replace(self, **{name: torch.cat([t, t.new_zeros(count, *t.shape[1:])]) for name, t in by_item.items()})
