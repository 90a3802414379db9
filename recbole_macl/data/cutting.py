"""Filter a log's sessions and split them."""

from dataclasses import replace
from datetime import UTC

import numpy as np

from recbole_macl.data.dataset import Catalogue, Dataset
from recbole_macl.data.limits import check_size
from recbole_macl.data.log_sessions import LogSessions
from recbole_macl.data.repeats import collapsed
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ConvertSettings


def make_dataset(log: LogSessions, settings: ConvertSettings, leave_one_out: bool) -> Dataset:
    """Drop rare items, then short sessions, in one pass each, and split what is left."""
    shortest = 4 if leave_one_out else 2  # Leave-one-out spends two items on validation and test.
    # The sessions go by their numbers for now, and carry times even where those only give an order.
    everything = replace(log.sessions, ids=np.arange(len(log.sessions)), times=log.moments)
    sampled = (np.random.default_rng(settings.seed).random(len(everything)) < settings.sample)[everything.owners]
    counts = np.bincount(everything.items[sampled], minlength=len(log.item_ids) + 1)
    frequent = sampled & (counts >= settings.min_item_count)[everything.items]
    sessions = everything.only(frequent)
    if log.recipe["repeats"] == "collapse":  # A rare item may have stood between two of a kind.
        sessions = collapsed(sessions, log.event_types)
    distinct = len(sessions.items)
    long_enough = np.flatnonzero(sessions.lengths >= shortest)
    if not len(long_enough):
        causes = "".join(f" Dropped {count:,} {reason}." for reason, count in log.dropped.items())
        raise UserError(
            f"No session is left: of {len(frequent):,} events, {frequent.sum():,} are of items seen at least "
            f"{settings.min_item_count} times, and no session has {shortest} of those.{causes} "
            "Lower --min_item_count, or check the session column and --session_gap."
        )
    assert sessions.times is not None
    # Ordered by their end, so that no training event is later than a validation or test target.
    ends = sessions.times[sessions.offsets[1:][long_enough] - 1]
    order = np.lexsort((_of_first(log.places, everything, frequent, long_enough), ends))
    sessions = sessions.take(long_enough[order])
    used = np.bincount(sessions.items) > 0
    check_size(settings.dataset, int(used.sum()), len(sessions.items))
    cut = log.recipe["session_gap"] != "none"
    sessions = replace(
        sessions,
        ids=np.arange(1, len(sessions) + 1).astype(str).astype(object)
        if cut
        else log.sessions.ids[sessions.ids.astype(np.int64)],
        items=np.cumsum(used)[sessions.items],
        times=None if log.sessions.times is None else sessions.times,
    )
    if leave_one_out:
        train, valid, test = _shortened(sessions, 2), _shortened(sessions, 1), sessions
    else:
        train, valid, test = _split_by_time(sessions, ends[order], settings)
    dropped = log.dropped | {
        "events outside the sample": int((~sampled).sum()),
        f"events of items seen fewer than {settings.min_item_count} times": int((sampled & ~frequent).sum()),
        "repeats with only such items between them": int(frequent.sum()) - distinct,
        f"events of sessions shorter than {shortest}": distinct - len(sessions.items),
    }
    ids = log.item_ids[np.flatnonzero(used) - 1].tolist()
    manifest = statistics(sessions, len(ids)) | {
        "dropped": {reason: count for reason, count in dropped.items() if count},
        "leave_one_out": leave_one_out,
        "repeats": log.recipe["repeats"],
        "event_types": log.event_types,
        "recipe": log.recipe,
        "log": log.facts,
    }
    catalogue = Catalogue(ids, [""] * len(ids), [""] * len(ids))
    return Dataset(catalogue, in_pieces(train, settings.max_session_length), valid, test, manifest=manifest)


def _of_first(values: np.ndarray, sessions: Sessions, kept: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The value of the first kept event in each of these sessions."""
    return values[kept][np.searchsorted(sessions.owners[kept], rows)]


def statistics(sessions: Sessions, items: int) -> dict[str, object]:
    """The figures of the paper's Table 1."""
    return {"sessions": len(sessions), "items": items, "interactions": len(sessions.items)}


def _split_by_time(sessions: Sessions, ends: np.ndarray, settings: ConvertSettings) -> list[Sessions]:
    if settings.split_dates:
        moments = [date.replace(tzinfo=date.tzinfo or UTC).timestamp() * 1e6 for date in settings.split_dates]
        bounds = np.searchsorted(ends, moments)
    else:
        shares = np.cumsum(np.array(settings.split, float))
        bounds = (shares[:2] * len(sessions) / shares[2] + 1e-6).astype(int)
    parts = np.split(np.arange(len(sessions)), bounds)
    for name, part in zip(("training", "validation", "test"), parts, strict=True):
        if not len(part):
            first, last = (np.datetime64(int(end), "us").astype("datetime64[s]") for end in ends[[0, -1]])
            span = f", which end between {first} and {last}" if settings.split_dates else ""
            raise UserError(f"The {name} set would be empty with {len(sessions):,} sessions{span}. Change the split.")
    return [sessions.take(part) for part in parts]


def _shortened(sessions: Sessions, by: int) -> Sessions:
    return sessions.only(np.arange(len(sessions.items)) < sessions.offsets[1:][sessions.owners] - by)


def in_pieces(sessions: Sessions, longest: int) -> Sessions:
    """Cut long sessions into pieces that overlap by one item, so that every target is still a target once."""
    pieces = (sessions.lengths - 2) // (longest - 1) + 1
    owner = np.repeat(np.arange(len(sessions)), pieces)
    # Counted back from the end, so that the newest target has the fullest history.
    ends = sessions.offsets[1:][owner] - (np.cumsum(pieces)[owner] - 1 - np.arange(len(owner))) * (longest - 1)
    lengths = np.minimum(ends - sessions.offsets[owner], longest)
    events = np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return sessions.regrouped(sessions.ids[owner], events, lengths)
