"""How often each item occurs: overall, in the newest sessions, and by the clock."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from recbole_macl.data.sessions import Sessions
from recbole_macl.nn.sparse import item_counts
from recbole_macl.ranking.tables import ItemTable

# A session's weight falls by a factor e over this share of all sessions, and an event's over this many days.
SESSION_SPANS, DAY_SPANS = (0.3, 0.05), (7.0, 1.0)
_DAY = 86_400_000_000
_LISTED = 160


@dataclass(frozen=True, eq=False)
class Popularity(ItemTable):
    sessions: Tensor  # [N], the sessions that hold the item.
    repeats: Tensor  # [N], those that hold it more than once.
    recent: Tensor  # [N, 2], its sessions, with older ones discounted over each of SESSION_SPANS.
    by_clock: Tensor  # [N, 2], its events, discounted over each of DAY_SPANS. Zeros where there are no times.
    total: Tensor  # The number of sessions counted.
    now: Tensor  # The time of the newest event, in microseconds.

    @classmethod
    def empty(cls, items: int) -> Self:
        zero = torch.tensor(0)
        return cls(torch.zeros(items), torch.zeros(items), torch.zeros(items, 2), torch.zeros(items, 2), zero, zero)

    def plus(self, sessions: Sessions) -> Self:
        """These counts and those of later sessions, oldest first. It works on the CPU."""
        items, total = len(self.sessions), int(self.total) + len(sessions)
        occurrences = item_counts(sessions, items)
        sessions_of = occurrences.sign().T
        ages = np.arange(len(sessions))[::-1, None] / max(1, total - 1)
        spans = np.array(SESSION_SPANS)
        recent = self.recent.numpy() * np.exp(-len(sessions) / max(1, total - 1) / spans)
        recent += sessions_of @ np.exp(-ages / spans)
        by_clock, now = self.by_clock.numpy(), int(self.now)
        if sessions.times is not None and len(sessions):
            now = max(now, int(sessions.times.max())) if self.total else int(sessions.times.max())
            by_clock = by_clock * np.exp(-abs(now - int(self.now)) / _DAY / np.array(DAY_SPANS))
            for column, span in enumerate(DAY_SPANS):
                by_clock[:, column] += np.bincount(sessions.items, np.exp((sessions.times - now) / _DAY / span), items)
        return type(self)(
            self.sessions + torch.from_numpy(np.bincount(occurrences.indices, minlength=items)),
            self.repeats + torch.from_numpy(np.bincount(occurrences.indices[occurrences.data > 1], minlength=items)),
            torch.from_numpy(recent).float(),
            torch.from_numpy(by_clock).float(),
            torch.tensor(total),
            torch.tensor(now),
        )

    @cached_property
    def merit(self) -> Tensor:
        """[N] distinct numbers that order the items by their newest sessions, and then by their place."""
        earliness = torch.arange(len(self.sessions), 0, -1, device=self.sessions.device) / len(self.sessions)
        return self.recent[:, 1].log1p().double() + 0.01 * earliness.double()

    @cached_property
    def leaders(self) -> Tensor:
        """[160], the items of highest merit. A smaller catalogue is filled up with item 0."""
        best = self.merit[1:].topk(min(_LISTED, len(self.merit) - 1)).indices + 1
        return torch.nn.functional.pad(best, (0, _LISTED - len(best)))
