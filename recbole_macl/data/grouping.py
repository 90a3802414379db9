"""From events in the file's order to sessions in the order of time."""

import numpy as np
import pandas as pd

from recbole_macl.data.events import DAY, Events, whole_days
from recbole_macl.errors import UserError
from recbole_macl.settings.log import gap_seconds

_LONGEST_PAUSE = 30 * 60 * 10**6  # Between a guest's last event and the first after logging in.
# A crawler's session has more events than this,
CRAWLER_EVENTS = 1000
# or more than so many times on the clock, at this mean pace or faster,
FAST_EVENTS, FAST_PACE = 100, 3 * 10**6
# or more than so many within a day, which is also this multiple of the median session's events.
ODD_EVENTS, ODD_MULTIPLE = 250, 50


def put_in_order(events: Events, file_order: str | None, label: str) -> None:
    """Sort by session and time. Equal times go by the file's order, backwards if that is newest first."""
    if file_order is None and events.timed and "finer" not in events:
        file_order = _file_order(events, label)
    if file_order == "newest_first":
        events.take(slice(None, None, -1))
        events.columns["row"] = -events["row"]
    events.sort("who", "time", "finer")


def _file_order(events: Events, label: str) -> str:
    steps, same_who = np.diff(events["time"]), np.diff(events["who"]) == 0

    def falls(steps: np.ndarray) -> bool:
        return int((steps < 0).sum()) > max(1, 9 * int((steps > 0).sum()))

    if not (events.clock and whole_days(events["time"])):
        return "newest_first" if falls(steps[same_who] if steps[same_who].any() else steps * ~same_who.any()) else ""
    within_files = steps[~events.begins("part")[1:]]
    if (falls(within_files) or falls(steps[same_who])) and pd.DataFrame(
        {"who": events["who"], "time": events["time"]}
    ).duplicated().any():
        raise UserError(
            f"{label} has days only, with the newest first, so the order within a day cannot be told. Give "
            "--file_order=newest_first if a day's rows are too, or else --file_order=oldest_first."
        )
    return "oldest_first"


def tell_users_apart(events: Events, by_device: bool) -> None:
    """Split the session ids that several users have. One who logs in halfway is still one user."""
    known = np.flatnonzero(events["user"] >= 0)
    who, user = events["who"][known], events["user"][known]
    changes = np.flatnonzero((np.diff(who) == 0) & (np.diff(user) != 0))
    count = np.bincount(who[changes], minlength=len(events.names["who"]))
    shared = count > 0
    if not by_device:  # Logging in is one change, with no long pause. Numbers that restart are seldom like that.
        before, after = known[changes], known[changes + 1]
        if events.clock and not whole_days(events["time"]):
            soon = events["time"][after] - events["time"][before] <= _LONGEST_PAUSE
        elif shared[who].sum() * 10 < len(who):  # So few are shared that the ids cannot be numbers that restart.
            soon = events["time"][after] == events["time"][before] if events.clock else np.ones(len(changes), bool)
        else:
            soon = events["row"][after] - events["row"][before] == after - before
        logs_in = np.bincount(who[changes[soon]], minlength=len(count)).astype(bool) & (count == 1)
        if logs_in.sum() * 2 > shared.sum():
            shared &= ~logs_in
    if not shared.any():
        return
    events.drop(shared[events["who"]] & (events["user"] < 0), "rows with no user, whose session id several users have")
    users = len(events.names["user"]) + 1
    codes, pairs = pd.factorize(events["who"].astype(np.int64) * users + (events["user"] + 1) * shared[events["who"]])
    names, owner = events.names["who"][pairs // users], pairs % users
    names[owner > 0] = events.names["user"][owner[owner > 0] - 1] + "/" + names[owner > 0]
    events.columns["who"], events.names["who"] = codes, names
    events.sort("who")


def cut(events: Events, gap: str) -> None:
    """Number the sessions in the column ``session``."""
    begins = events.begins("who")
    if gap == "day":
        begins[1:] |= np.diff(events["time"] // DAY) != 0
    elif gap != "none":
        begins[1:] |= np.diff(events["time"]) > gap_seconds(gap) * 1e6
    events.columns["session"] = np.cumsum(begins, dtype=np.int32) - 1


def drop_crawlers(events: Events) -> None:
    sizes = np.bincount(events["session"])
    ends = np.cumsum(sizes)
    moments = np.bincount(events["session"][events.begins("session", "time")])
    durations = events["time"][ends - 1] - events["time"][ends - sizes]
    fast = (moments > FAST_EVENTS) & (durations <= moments * FAST_PACE)
    odd = (moments > max(ODD_EVENTS, ODD_MULTIPLE * np.median(sizes))) & (durations <= DAY)
    crawls = (sizes > CRAWLER_EVENTS) | ((fast | odd) & events.clock)
    if crawls.sum() * 2 < len(sizes):  # Otherwise that is just what these sessions are like.
        events.drop(crawls[events["session"]], "events of crawlers' sessions (--crawlers=keep keeps them)")


def set_steps_aside(events: Events) -> None:
    """A counter that starts again in each session orders the session's events, but not the sessions."""
    if not events.timed or events.clock or "finer" in events:
        return
    firsts = events["time"][events.begins("who")]
    if len(firsts) > 1 and np.unique(firsts, return_counts=True)[1].max() * 2 > len(firsts):
        events.columns["finer"], events.columns["time"] = events["time"], np.zeros(len(events), np.int64)
        events.timed = False
