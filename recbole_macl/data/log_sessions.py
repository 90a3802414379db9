"""A log as sessions, before any item is filtered out and before any split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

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

    def by_end(self) -> Self:
        """With the sessions in the order in which they end. None may be empty."""
        sessions = self.sessions
        order = np.lexsort((self.places[sessions.offsets[:-1]], self.moments[sessions.offsets[1:] - 1]))
        events = replace(sessions, items=np.arange(len(sessions.items))).take(order).items
        return replace(self, sessions=sessions.take(order), moments=self.moments[events], places=self.places[events])

    def histories(self) -> Iterator[tuple[str, list[Any]]]:
        """Each session's id and its events, oldest first, as ``Recommender.recommend`` takes them.

        An event is its item's id or, if the log has a clock or types, ``{"id", "time", "type"}`` with those that it
        has. The time is in seconds since 1970.
        """
        sessions = self.sessions
        columns = {"id": self.item_ids[sessions.items - 1]}
        if sessions.times is not None:
            columns["time"] = sessions.times / 1e6
        if sessions.types is not None:
            columns["type"] = np.array([None, *self.event_types], object)[sessions.types]
        for name, (start, end) in zip(sessions.ids, pairwise(sessions.offsets), strict=True):
            own = [column[start:end].tolist() for column in columns.values()]
            events = [dict(zip(columns, event, strict=True)) for event in zip(*own, strict=True)]
            yield name, events if len(columns) > 1 else own[0]

    def numbered_as(self, item_ids: Sequence[str] | np.ndarray, event_types: Sequence[str]) -> Sessions:
        """The sessions in a run's own numbers. An item or a type that the run does not know is 0."""
        items = pd.Index(item_ids).get_indexer(self.item_ids) + 1
        sessions = replace(self.sessions, items=items[self.sessions.items - 1].astype(np.int64))
        if sessions.types is None:
            return sessions
        number = {name.casefold(): at for at, name in enumerate(event_types, 1)}
        types = np.array([0, *(number.get(name.casefold(), 0) for name in self.event_types)], np.uint8)
        return replace(sessions, types=types[sessions.types])
