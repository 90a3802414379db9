"""The catalogue as it is on offer: titles, columns to filter by, and what is out of stock."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from recbole_macl.data.dataset import Catalogue
from recbole_macl.errors import UserError
from recbole_macl.serving.item_filters import ItemFilter, Where


@dataclass(frozen=True, eq=False)
class Shelf:
    catalogue: Catalogue
    titles: np.ndarray  # [N - 1] str objects
    filter: ItemFilter
    out_of_stock: np.ndarray | None = None  # [N]

    @classmethod
    def of(cls, catalogue: Catalogue) -> Self:
        return cls(catalogue, np.array(catalogue.titles, object), ItemFilter(catalogue))

    def without(self, items: list[int]) -> Self:
        """With just these items out of stock."""
        mask = np.zeros(len(self.catalogue) + 1, bool)
        mask[items] = True
        return replace(self, out_of_stock=mask if items else None)

    def plus(self, new: Catalogue) -> Self:
        """With new items, and nothing out of stock. A column that the earlier items lack is left out."""
        columns = {name: cells for name, cells in new.columns.items() if name in self.catalogue.columns}
        return self.of(self.catalogue.plus(replace(new, columns=columns)))

    def list_length(self, k: int) -> int:
        if k < 1:
            raise UserError(f"k={k}: a list has at least one item.")
        return min(k, len(self.catalogue))

    def ruled_out(self, excluded: list[int], candidates: list[int] | None, where: Where) -> np.ndarray | None:
        """[N], true for the items that may not be listed. None if all may."""
        if not excluded and candidates is None and not where:
            return self.out_of_stock
        mask = np.full(len(self.catalogue) + 1, candidates is not None)
        mask[candidates or []] = False
        mask[excluded] = True
        if where:
            mask[1:] |= ~self.filter.allowed(where)
        return mask if self.out_of_stock is None else mask | self.out_of_stock
