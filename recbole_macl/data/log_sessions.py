"""A log as sessions, before any item is filtered out and before any split."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from recbole_macl.data.sessions import Sessions
from recbole_macl.settings.convert import ItemSettings


@dataclass(frozen=True)
class LogSessions:
    # Items count from 1 in ``item_ids``, and types from 1 in ``event_types``.
    sessions: Sessions
    item_ids: np.ndarray
    event_types: list[str]
    # For each event: its time, even where that is only a counter, and what orders sessions that end together.
    moments: np.ndarray
    places: np.ndarray
    # Where the items' text and photos are. If the log names them itself, ``items`` is a DataFrame of them.
    catalogue: ItemSettings
    # The settings that read another log in the same way.
    recipe: dict[str, Any]
    # Rows by the reason that they were dropped. With the events of ``sessions`` they add up to ``facts["rows"]``.
    dropped: dict[str, int]
    # The files, the rows read, the span of time and the rows of each type.
    facts: dict[str, Any]

    def histories(self) -> Iterator[tuple[str, list[Any]]]:
        """Each session's id and items, oldest first."""
        items = self.item_ids[self.sessions.items - 1]
        for name, (start, end) in zip(self.sessions.ids, pairwise(self.sessions.offsets), strict=True):
            yield name, items[start:end].tolist()
