"""Which items occur in the same sessions, as raw counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from recbole_macl.data.sessions import Sessions
from recbole_macl.nn.sparse import item_counts, largest_in_rows, places_in_rows, row_numbers, transitions
from recbole_macl.ranking.tables import ItemTable

_ITEMS_AT_ONCE = 20_000
_LARGE_CATALOGUE = 50_000
_REACH = 8


@dataclass(frozen=True, eq=False)
class CoVisitation(ItemTable):
    """For each item, the K items that it is most often seen with. Each field is [N, K], and 0 fills a short row."""

    items: Tensor
    together: Tensor  # The sessions that hold both.
    discounted: Tensor  # The same, each divided by its number of distinct items.
    follows: Tensor  # How often the other came right after.
    after: Tensor  # How often it came up to 8 steps later, each time divided by the steps.
    before: Tensor  # The same for earlier.

    @classmethod
    def empty(cls, items: int) -> Self:
        shape = items, 100 if items <= _LARGE_CATALOGUE else 16
        return cls(torch.zeros(shape, dtype=torch.int32), *(torch.zeros(shape) for _ in range(5)))

    def plus(self, sessions: Sessions, frequency: np.ndarray) -> Self:
        """These counts and those of more sessions. ``frequency`` [N] is each item's sessions, old and new.

        A pair that had dropped out of an item's K starts again from its new count. It works on the CPU.
        """
        count, kept = self.items.shape
        sets = item_counts(sessions, count).sign()
        sessions_of, steps = sets.T.tocsr(), transitions(sessions, count)
        later = sum((transitions(sessions, count, gap) / gap for gap in range(2, _REACH + 1)), steps).astype(np.float32)
        earlier = later.T.tocsr()
        discounted_sets = diags_array(1 / np.diff(sets.indptr).clip(2).astype(np.float32)) @ sets
        result = {name: np.zeros_like(tensor.numpy()) for name, tensor in self.tensors().items()}
        for start in range(0, count, _ITEMS_AT_ONCE):
            block = slice(start, start + _ITEMS_AT_ONCE)
            counts = {
                "together": sessions_of[block] @ sets + self._matrix(self.together, block),
                "discounted": sessions_of[block] @ discounted_sets + self._matrix(self.discounted, block),
                "follows": steps[block] + self._matrix(self.follows, block),
                "after": later[block] + self._matrix(self.after, block),
                "before": earlier[block] + self._matrix(self.before, block),
            }
            for matrix in counts.values():
                matrix.sort_indices()
            closest = _closest(counts["discounted"], start, frequency, kept)
            if closest.nnz:
                rows, places = row_numbers(closest), places_in_rows(closest)
                result["items"][start + rows, places] = closest.indices
                for name, matrix in counts.items():
                    result[name][start + rows, places] = matrix[rows, closest.indices]
        return type(self)(**{name: torch.from_numpy(array) for name, array in result.items()})

    def _matrix(self, counts: Tensor, block: slice) -> csr_array:
        """[block, N], one field of these rows as a sparse matrix."""
        items = self.items[block].numpy()
        rows, places = items.nonzero()
        values = counts[block].numpy()[rows, places]
        return csr_array((values, (rows, items[rows, places])), (len(items), len(self.items)))


def _closest(discounted: csr_array, start: int, frequency: np.ndarray, kept: int) -> csr_array:
    """Each row's closest other items. Popular ones are marked down a little, since they occur with everything."""
    closeness = discounted.copy()
    closeness.data[closeness.indices == start + row_numbers(closeness)] = 0
    closeness.eliminate_zeros()
    return largest_in_rows(closeness, kept, closeness.data / frequency[closeness.indices] ** 0.25)
