"""Which events of a log a run has had already, and the run's past with the others added."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recbole_macl.data.log_sessions import LogSessions
from recbole_macl.data.repeats import collapsed
from recbole_macl.data.sessions import Sessions
from recbole_macl.storage.past import NOBODY, Past, owners_of


def already_had(past: Past, log: LogSessions) -> np.ndarray:
    """True for each session's events up to the last one that is in the past.

    An event is known by its session's id, its item and its time. Where convert did not keep the id, the other two do.
    """
    old, new = past.sessions, log.numbered_as(past.item_ids, [])
    timed = old.times is not None and new.times is not None
    had, given = _events(old, old.ids.astype(np.int64), timed), _events(new, owners_of(new, timed), timed)
    had = had[had["time"] >= given["time"].min()]
    nameless = had.loc[had["owner"] == NOBODY, ["item", "time"]]
    found = _counted(given).isin(_counted(had)) | _hashed(given[["item", "time"]]).isin(_hashed(nameless))
    by_session = found.to_numpy() * np.arange(1, len(given) + 1)
    ends = np.maximum.reduceat(by_session, new.offsets[:-1])
    if not timed:  # Ids may start again in each export, and then one shared item is chance.
        ends *= np.bincount(new.owners, found) >= np.minimum(2, new.lengths)
    return np.arange(len(given)) < ends[new.owners]


def _events(sessions: Sessions, owners: np.ndarray, timed: bool) -> pd.DataFrame:
    times = sessions.times if timed else np.zeros(len(sessions.items), np.int64)
    return pd.DataFrame({"owner": owners[sessions.owners], "item": sessions.items, "time": times}, dtype=np.int64)


def _hashed(rows: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(rows, index=False)


def _counted(events: pd.DataFrame) -> pd.Series:
    """A hash of each event that tells the second of a kind from the first."""
    kinds = _hashed(events)
    return _hashed(pd.DataFrame({"kind": kinds, "earlier": kinds.groupby(kinds, sort=False).cumcount()}))


def with_events(past: Past, log: LogSessions, is_new: np.ndarray) -> Past:
    """The past and then these events of the log. Their items need not be the run's."""
    unseen = log.item_ids[np.unique(log.sessions.items[is_new]) - 1]
    item_ids, old = list(dict.fromkeys([*past.item_ids, *unseen])), past.sessions
    new = log.numbered_as(item_ids, past.event_types)
    types = np.zeros(len(new.items), np.uint8) if new.types is None else new.types
    new = replace(new, ids=owners_of(new, old.times is not None), types=types).only(is_new)
    return replace(past, sessions=Sessions.joined([old, new.take(new.lengths > 0)]), item_ids=item_ids)


def to_learn_from(past: Past, item_ids: list[str], collapses_repeats: bool, first: int = 0) -> Sessions:
    """The sessions from ``first`` on, in the numbers of these items and filtered as convert would."""
    sessions = past.sessions.take(np.arange(first, len(past.sessions)))
    numbers = pd.Index(item_ids).get_indexer(past.item_ids) + 1
    sessions = replace(sessions, items=numbers[sessions.items - 1].astype(np.int64))
    sessions = sessions.only(sessions.items > 0)
    if collapses_repeats:
        sessions = collapsed(sessions, past.event_types)
    return sessions.take(sessions.lengths > 1)
