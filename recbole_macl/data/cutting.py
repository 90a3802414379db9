"""Cut events into sessions, filter them and split them."""

from dataclasses import dataclass
from datetime import UTC

import numpy as np

from recbole_macl.data.dataset import Catalogue, Dataset
from recbole_macl.data.limits import check_size
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ConvertSettings, gap_seconds

_DAY = 86_400_000_000


@dataclass(frozen=True)
class Events:
    """Numbered events, sorted by ``who``, then by time, then by their row in the file."""

    who: np.ndarray
    item: np.ndarray
    time: np.ndarray  # microseconds
    row: np.ndarray
    who_names: np.ndarray
    item_names: np.ndarray
    gap: str | None
    incomplete_rows: int


def make_dataset(events: Events, settings: ConvertSettings, leave_one_out: bool) -> Dataset:
    """Drop rare items, then short sessions, in one pass each, and split what is left."""
    session = _session_numbers(events)
    total = int(session[-1]) + 1
    sampled = (np.random.default_rng(settings.seed).random(total) < settings.sample)[session]
    counts = np.bincount(events.item[sampled], minlength=len(events.item_names))
    frequent = sampled & (counts >= settings.min_item_count)[events.item]
    shortest = 4 if leave_one_out else 2  # Leave-one-out spends two items on validation and test.
    kept = frequent & (np.bincount(session[frequent], minlength=total) >= shortest)[session]
    if not kept.any():
        raise UserError(
            f"No session is left: of {len(session):,} events, {frequent.sum():,} are of items seen at least "
            f"{settings.min_item_count} times, and no session has {shortest} of those. "
            "Lower --min_item_count, or check the session column and --session_gap."
        )
    used, items = np.unique(events.item[kept], return_inverse=True)
    check_size(settings.dataset, len(used), len(items))
    lengths = np.unique(session[kept], return_counts=True)[1]
    last = np.flatnonzero(kept)[np.cumsum(lengths) - 1]
    # Ordered by their end, so that no training event is later than a validation or test target.
    order = np.lexsort((events.row[kept][np.cumsum(lengths) - lengths], events.time[last]))
    ids = events.who_names[events.who[last]]
    sessions = Sessions.from_lengths(ids, items + 1, lengths).take(order)
    if events.gap:
        sessions = Sessions(
            np.arange(1, len(sessions) + 1).astype(str).astype(object), sessions.items, sessions.offsets
        )
    if leave_one_out:
        train, valid, test = _shortened(sessions, 2), _shortened(sessions, 1), sessions
    else:
        train, valid, test = _split_by_time(sessions, events.time[last][order], settings)
    dropped = {
        "rows without an id or a time": events.incomplete_rows,
        "events outside the sample": int((~sampled).sum()),
        f"events of items seen fewer than {settings.min_item_count} times": int((sampled & ~frequent).sum()),
        f"events of sessions shorter than {shortest}": int((frequent & ~kept).sum()),
    }
    manifest = statistics(sessions, len(used)) | {
        "dropped": {reason: count for reason, count in dropped.items() if count},
        "leave_one_out": leave_one_out,
    }
    catalogue = Catalogue(events.item_names[used].tolist(), [""] * len(used), [""] * len(used))
    return Dataset(catalogue, in_pieces(train, settings.max_session_length), valid, test, manifest=manifest)


def statistics(sessions: Sessions, items: int) -> dict[str, object]:
    """The figures of the paper's Table 1."""
    return {"sessions": len(sessions), "items": items, "interactions": len(sessions.items)}


def _session_numbers(events: Events) -> np.ndarray:
    begins = np.diff(events.who) != 0
    if events.gap == "day":
        begins |= np.diff(events.time // _DAY) != 0
    elif events.gap:
        begins |= np.diff(events.time) > gap_seconds(events.gap) * 1e6
    return np.concatenate([[0], np.cumsum(begins)])


def _split_by_time(sessions: Sessions, ends: np.ndarray, settings: ConvertSettings) -> list[Sessions]:
    if settings.split_dates:
        moments = [date.replace(tzinfo=date.tzinfo or UTC).timestamp() * 1e6 for date in settings.split_dates]
        bounds = np.searchsorted(ends, moments)
    else:
        bounds = (np.cumsum(settings.split)[:2] * len(sessions) / sum(settings.split) + 1e-6).astype(int)
    parts = np.split(np.arange(len(sessions)), bounds)
    for name, part in zip(("training", "validation", "test"), parts, strict=True):
        if not len(part):
            first, last = (np.datetime64(int(end), "us").astype("datetime64[s]") for end in ends[[0, -1]])
            span = f", which end between {first} and {last}" if settings.split_dates else ""
            raise UserError(f"The {name} set would be empty with {len(sessions):,} sessions{span}. Change the split.")
    return [sessions.take(part) for part in parts]


def _shortened(sessions: Sessions, by: int) -> Sessions:
    kept = np.arange(len(sessions.items)) < sessions.offsets[1:][sessions.owners] - by
    return Sessions.from_lengths(sessions.ids, sessions.items[kept], sessions.lengths - by)


def in_pieces(sessions: Sessions, longest: int) -> Sessions:
    """Cut long sessions into pieces that overlap by one item, so that every target is still a target once."""
    pieces = (sessions.lengths - 2) // (longest - 1) + 1
    owner = np.repeat(np.arange(len(sessions)), pieces)
    # Counted back from the end, so that the newest target has the fullest history.
    ends = sessions.offsets[1:][owner] - (np.cumsum(pieces)[owner] - 1 - np.arange(len(owner))) * (longest - 1)
    lengths = np.minimum(ends - sessions.offsets[owner], longest)
    events = np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return Sessions.from_lengths(sessions.ids[owner], sessions.items[events], lengths)
