"""Counts from the training sessions, as tables that a batch can look up."""

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor, nn

from recbole_macl.data.sessions import Sessions
from recbole_macl.nn.sparse import largest_in_rows, places_in_rows, row_numbers

_ITEMS_AT_ONCE = 20_000


class Evidence(nn.Module):
    """For each item, its K closest companions and how it occurs with each.

    ``pairs`` [N, K, 3] holds, as shares of the item's sessions: those with the companion; the same with long sessions
    discounted; and those where the companion comes next. ``facts`` [N, 4] holds the logs of the item's number of
    sessions, overall and with older ones discounted mildly and steeply, and how often it is repeated.
    ``popularity`` [N] orders the items by recent sessions and then by number, on a scale far below the shares.
    """

    companions: Tensor
    pairs: Tensor
    facts: Tensor
    popularity: Tensor

    def __init__(self, sessions: Sessions, count: int, per_item: int) -> None:
        super().__init__()
        owners = sessions.owners
        sets = csr_array((np.ones(len(owners), np.float32), (owners, sessions.items)), (len(sessions), count))
        repeated = np.bincount(sets.indices[sets.data > 1], minlength=count)
        sets = sets.sign()
        sessions_of = sets.T.tocsr()
        frequency = np.diff(sessions_of.indptr)
        steps = np.flatnonzero(np.diff(owners) == 0)
        follows = csr_array((np.ones(len(steps)), (sessions.items[steps], sessions.items[steps + 1])), (count, count))
        # One product gives the plain count and the discounted one.
        weighted = diags_array((1 + 1j / np.diff(sets.indptr).clip(2)).astype(np.complex64)) @ sets
        companions, pairs = np.zeros((count, per_item), np.int32), np.zeros((count, per_item, 3), np.float16)
        for start in range(0, count if len(sessions) else 0, _ITEMS_AT_ONCE):
            together = sessions_of[start : start + _ITEMS_AT_ONCE] @ weighted
            together.sort_indices()
            together.data[together.indices == start + row_numbers(together)] = 0
            together.eliminate_zeros()
            closeness = together.data.imag / frequency[together.indices] ** 0.25
            together = largest_in_rows(together, per_item, closeness)
            if together.nnz:
                rows, places = start + row_numbers(together), places_in_rows(together)
                companions[rows, places] = together.indices
                counts = together.data.real, together.data.imag, follows[rows, together.indices]
                pairs[rows, places] = np.stack(counts, 1) / (frequency[rows, None] + 2)
        age = np.linspace(1, 0, len(sessions))
        recent = [sessions_of @ np.exp(-age / span) for span in (0.3, 0.05)]
        facts = np.stack([*np.log1p([frequency, *recent]), repeated / (frequency + 2)], 1).astype(np.float32)
        for name, table in (("companions", companions), ("pairs", pairs), ("facts", facts)):
            self.register_buffer(name, torch.from_numpy(table))
        self._order_by_popularity()
        self.register_load_state_dict_post_hook(Evidence._order_by_popularity)

    def _order_by_popularity(self, _: object = None) -> None:
        earliness = torch.arange(len(self.facts), 0, -1, device=self.facts.device) / len(self.facts)
        self.register_buffer("popularity", (self.facts[:, 2] + 0.01 * earliness) * 1e-4, persistent=False)

    def append(self, count: int) -> None:
        for name, table in self.state_dict().items():
            setattr(self, name, torch.cat([table, table.new_zeros(count, *table.shape[1:])]))
        self._order_by_popularity()
