"""Sessions held without padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Sessions:
    """Session ``i`` is ``items[offsets[i]:offsets[i + 1]]``, oldest first.

    An item is its row in the catalogue, counted from 1. Number 0 is padding.
    """

    ids: np.ndarray  # [S] str objects
    items: np.ndarray  # [events] int64
    offsets: np.ndarray  # [S + 1] int64
    times: np.ndarray | None = None  # [events] int64, microseconds since 1970 in UTC. Only where the log has a clock.
    types: np.ndarray | None = None  # [events] uint8, places in the data set's event types from 1. 0 is unknown.

    @classmethod
    def from_lengths(
        cls,
        ids: Sequence[str] | np.ndarray,
        items: np.ndarray,
        lengths: np.ndarray,
        times: np.ndarray | None = None,
        types: np.ndarray | None = None,
    ) -> Self:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        offsets[1:] = np.add.accumulate(lengths, dtype=np.int64)
        return cls(np.asarray(ids, dtype=object), np.asarray(items, dtype=np.int64), offsets, times, types)

    @classmethod
    def from_lists(cls, sessions: Sequence[Sequence[int]], first_id: int = 1) -> Self:
        ids = [str(first_id + row) for row in range(len(sessions))]
        items = np.fromiter(chain.from_iterable(sessions), np.int64)
        return cls.from_lengths(ids, items, np.fromiter(map(len, sessions), np.int64))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Times and types are kept if every part has them."""

        def column(name: str) -> Any:
            arrays = [getattr(part, name) for part in parts]
            return None if any(array is None for array in arrays) else np.concatenate(arrays)

        return cls.from_lengths(*map(column, ("ids", "items", "lengths", "times", "types")))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def targets(self) -> np.ndarray:
        """The last item of each session."""
        return self.items[self.offsets[1:] - 1]

    @property
    def owners(self) -> np.ndarray:
        """The session of each event."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: np.ndarray) -> Self:
        """The sessions at these row numbers, or where this mask is set."""
        lengths, starts = self.lengths[rows], self.offsets[:-1][rows]
        events = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        return self.regrouped(self.ids[rows], events, lengths)

    def only(self, kept: np.ndarray) -> Self:
        """The same sessions, with just the events where this mask is set."""
        return self.regrouped(self.ids, kept, np.bincount(self.owners[kept], minlength=len(self)))

    def regrouped(self, ids: np.ndarray, events: np.ndarray, lengths: np.ndarray) -> Self:
        """New sessions of these lengths, made of the events at these places, or where this mask is set."""
        times, types = (None if column is None else column[events] for column in (self.times, self.types))
        return self.from_lengths(ids, self.items[events], lengths, times, types)
