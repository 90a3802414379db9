"""Rows that overlapping exports hold twice."""

from itertools import pairwise

import numpy as np
import pandas as pd

from recbole_macl.data.events import Events, whole_days

_COPIES = "rows that overlapping exports hold twice"


def drop_copies(events: Events, across_files_only: bool) -> None:
    """Rows that are equal down to their time are one event. Where the time is too rough to tell, whole runs must be.

    The events are sorted by session and time.
    """
    if events.begins("who", "time", "finer").all() or (across_files_only and "part" not in events):
        return
    if "finer" in events or (events.timed and not (events.clock and whole_days(events["time"]))):
        events.drop(_equal_rows(events, across_files_only), _COPIES)
        return
    if "part" in events:
        events.drop(_in_the_file_before(events), _COPIES)
    if not across_files_only:
        events.drop(_second_halves(events), _COPIES)


def _equal_rows(events: Events, across_files_only: bool) -> np.ndarray:
    moment = np.cumsum(events.begins("who", "time", "finer")) - 1
    tied = np.flatnonzero(np.bincount(moment)[moment] > 1)
    rows = pd.DataFrame(
        {"moment": moment[tied]} | {key: events[key][tied] for key in ("item", "type") if key in events}
    )
    copies = np.zeros(len(events), bool)
    if across_files_only:
        parts = pd.Series(events["part"][tied])
        copies[tied] = parts != parts.groupby([rows[key] for key in rows]).transform("first")
    else:
        copies[tied] = rows.duplicated()
    return copies


def _in_the_file_before(events: Events) -> np.ndarray:
    """Where a session's day begins in one file with the items that it ends with in the file before.

    That may be chance, unless most of the sessions that two files share are like that.
    """
    begins_day, begins_piece = events.begins("who", "time"), events.begins("who", "time", "part")
    pieces = np.append(np.flatnonzero(begins_piece), len(events))
    copies, overlaps = np.zeros(len(events), bool), []
    for piece in np.flatnonzero(~begins_day[pieces[:-1]]):
        before, after = (events["item"][start:end] for start, end in pairwise(pieces[piece - 1 : piece + 2]))
        overlaps.append(_overlap(before, after))
        copies[pieces[piece] : pieces[piece] + overlaps[-1]] = True
    return copies & (np.count_nonzero(overlaps) * 2 > len(overlaps) and sum(overlaps) > 1)


def _overlap(before: np.ndarray, after: np.ndarray) -> int:
    """The most items that end ``before`` and also begin ``after``."""
    lengths = len(before) - np.flatnonzero(before == after[0])
    return next((int(length) for length in lengths if np.array_equal(before[-length:], after[:length])), 0)


def _second_halves(events: Events) -> np.ndarray:
    """A day that one file holds twice has the items of every one of its sessions twice over."""
    group = np.cumsum(events.begins("who", "time")) - 1
    sizes = np.bincount(group)
    starts, halves = np.cumsum(sizes) - sizes, sizes // 2
    second = np.flatnonzero((np.arange(len(group)) >= (starts + halves)[group]) & (sizes % 2 == 0)[group])
    equal = events["item"][second] == events["item"][second - halves[group[second]]]
    doubled = (np.bincount(group[second[equal]], minlength=len(sizes)) == halves) & (sizes % 2 == 0)
    middle = starts + halves
    apart = doubled & (halves > 1) & (events["row"][middle] - events["row"][middle - 1] > 1)
    days = pd.DataFrame({"doubled": doubled, "apart": apart}).groupby(events["time"][starts])
    whole_day = (days["doubled"].transform("all") & days["apart"].transform("any")).to_numpy()
    return np.isin(np.arange(len(group)), second[whole_day[group[second]]])
