"""The one events table that every source gives."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from recbole_macl.data.atomic_format import decode
from recbole_macl.data.events import DAY, Events, whole_days
from recbole_macl.errors import UserError
from recbole_macl.sources.columns import NOT_INTEREST
from recbole_macl.sources.ids import (
    check_ids,
    guests_id,
    item_placeholders,
    names_nobody,
    placeholders,
    without_decimals,
)
from recbole_macl.sources.recipe import Request
from recbole_macl.sources.sql import Database, first_row, literals
from recbole_macl.sources.tables import words
from recbole_macl.sources.times import Spelling, spelling_of
from recbole_macl.sources.unpacking import reading

_NO_TIME = np.iinfo(np.int64).min
_NULL_DATES = ["0000-00-00", "0000-00-00 00:00:00"]


@dataclass(frozen=True)
class Log:
    """A query, in the file's order, for the text columns ``who`` and ``item``.

    It may also have ``user``, ``moment``, ``finer`` and ``type``; the number of the file as ``part``; the ``line``, if
    each is a session; and a ``reason`` to drop the row, which counts from 1 in ``reasons``.
    """

    query: str
    label: str
    # The request with the columns that were chosen.
    resolved: Request | None = None
    # Whether ``who`` is a user, whose events are yet to be cut into sessions.
    by_user: bool = False
    # Whether ``user`` stays the same on logging in.
    by_device: bool = False
    reasons: list[str] = field(default_factory=list)
    # Whether the user chose the types, so that none is dropped by its name.
    all_types: bool = False
    # The columns of text and photos, which the query has as content0, content1 and so on.
    content: list[str] = field(default_factory=list)
    # Whether ids are percent-encoded.
    atomic: bool = False


def number_events(db: Database, log: Log, request: Request) -> tuple[Events, dict[str, Any]]:
    """The usable rows, with times parsed and ids as numbers, and facts about the log. It stays in the table ``raw``."""
    missing = request.settings.missing
    present = db.sql(log.query).columns
    usable = "reason = 0" if "reason" in present else "true"
    cells = [_time_cell(name, usable, missing) if name in ("moment", "finer") else f'"{name}"' for name in present]
    with reading(log.label):
        db.execute(f"CREATE TABLE raw AS SELECT {', '.join(cells)} FROM ({log.query})")
    rows = first_row(db, "SELECT count() FROM raw")[0]
    events = Events({"row": np.arange(rows, dtype=np.int32), "time": np.zeros(rows, np.int64)})
    facts: dict[str, Any] = {}
    for name in ("who", "item", "user", "type"):
        if name in present:
            events.columns[name], events.names[name] = _numbered(db, log, name, missing, request.known)
    for name in ("part", "line", "reason"):
        if name in present and ((column := _fetched(db, name)).any() or name == "line"):
            events.columns[name] = column
    if "line" in events:
        _name_lines(events)
    empty = _fetched(
        db, " AND ".join(f"{name} IS NULL" for name in ("who", "item", "moment", "line") if name in present)
    )
    if "type" in events:
        counts = np.bincount(events["type"] + 1, minlength=len(events.names["type"]) + 1)[1:].tolist()
        facts["types"] = dict(sorted(zip(events.names["type"], counts, strict=True), key=lambda pair: -pair[1])[:255])
    if "moment" in present:
        facts["time_format"] = _read_times(db, log, request, events, "finer" in present)
    if empty.any():  # These are gaps in the table rather than rows.
        events.take(~empty)
    facts["rows"] = len(events)
    _drop_unusable(events, log)
    return events, facts


def _time_cell(name: str, usable: str, missing: list[str] | None) -> str:
    """SQL for a time as trimmed text. No usual placeholder starts as a time does, and that is quicker to see."""
    plain = f"{name} BETWEEN '1' AND ':' AND NOT ends_with({name}, ' ')" if missing is None else "false"
    blank = f"list_contains({literals(placeholders(missing) + _NULL_DATES)}, trim({name}))"
    return f"CASE WHEN NOT {usable} THEN NULL WHEN {plain} THEN {name} WHEN NOT {blank} THEN trim({name}) END AS {name}"


def _fetched(db: Database, cell: str, table: str = "raw") -> np.ndarray:
    return np.asarray(db.execute(f"SELECT {cell} AS cell FROM {table}").fetchnumpy()["cell"])


def _numbered(
    db: Database, log: Log, name: str, missing: list[str] | None, known: Container[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number, or -1, and the ids. Items and types are sorted, and the others in the order of the file."""
    column = db.sql(f'SELECT "{name}" FROM raw').to_arrow_table()[name].dictionary_encode().combine_chunks()
    ids = pd.Series(column.dictionary, dtype="string[pyarrow]")
    check_ids(ids if name in ("who", "item") else ids[:0], log.label)
    if name == "item":
        blank = [word for word in item_placeholders(ids, missing) if word not in known]
        ids = without_decimals(ids.mask(ids.isin(blank)), known)
    else:
        ids = without_decimals(ids.mask(names_nobody(ids, missing)))
    if missing is None and (name == "user" or (name == "who" and log.by_user)):
        ids = ids.mask(guests_id(ids, np.bincount(column.indices.drop_null(), minlength=len(ids))))
    if log.atomic:
        ids = ids.map(decode, na_action="ignore")
    numbers, names = pd.factorize(ids, sort=name in ("item", "type"))
    return np.append(numbers, -1).astype(np.int32)[column.indices.fill_null(-1)], np.asarray(names, dtype=object)


def _name_lines(events: Events) -> None:
    """Each line is a session, which goes by its number if it has no id."""
    lines, first, numbers = np.unique(events.columns.pop("line"), return_index=True, return_inverse=True)
    who = events["who"][first]
    names = np.where(who < 0, lines.astype(str).astype(object), np.append(events.names["who"], "")[who])
    events.columns["who"], events.names["who"] = numbers, names
    events.columns.pop("user", None)
    events.by_line = True


def _read_times(db: Database, log: Log, request: Request, events: Events, has_finer: bool) -> str | None:
    """Fill ``time`` and ``finer``, and return the time_format that reads later logs alike."""
    pattern = request.settings.time_format
    with reading(log.label):
        times, spelling = _parsed(db, log, events, "raw", pattern, request.needs_clock)
        if spelling.clock:
            times[times == 0] = _NO_TIME
        if has_finer:
            finer, kind = _parsed(db, log, events, "(SELECT finer AS moment FROM raw)", None, False)
            both = (times != _NO_TIME) & (finer != _NO_TIME)
            days = spelling.clock and whole_days(times[both])
            if days and kind.time_of_day:
                times = np.where(both, times + finer, _NO_TIME)
            elif days and kind.clock and (np.abs(finer - times)[both] < 2 * DAY).all():
                times = np.where(both, finer, _NO_TIME)
            else:
                events.columns["finer"] = finer
    events.columns["time"], events.timed, events.clock = times, True, spelling.clock
    return pattern or spelling.settled


def _parsed(
    db: Database, log: Log, events: Events, table: str, pattern: str | None, needs_clock: bool
) -> tuple[np.ndarray, Spelling]:
    spelling = spelling_of(db, table, pattern, needs_clock)
    unread = _NO_TIME + 1
    times = _fetched(db, f"coalesce({spelling.sql}, if(moment IS NULL, {_NO_TIME}, {unread}))::BIGINT", table).copy()
    if (faulty := (times == unread) & (events["item"] >= 0) & (events["who"] >= 0)).any():
        (value,) = first_row(db, f"SELECT moment FROM {table} OFFSET {faulty.argmax()}")
        raise UserError(
            f"{log.label}, data row {faulty.argmax() + 1}: cannot read the time {value[:60]!r}. "
            "Mend it, or give --time_format (%d/%m/%Y, say) or another --time_col."
        )
    if spelling.doubt:
        raise UserError(f"{log.label}: {spelling.doubt}")
    times[times == unread] = _NO_TIME
    return times, spelling


def _drop_unusable(events: Events, log: Log) -> None:
    if "reason" in events:
        for number, reason in enumerate(log.reasons, 1):
            events.drop(events["reason"] == number, reason)
        del events.columns["reason"]
    events.drop(events["item"] < 0, "rows without an item")
    events.drop(events["who"] < 0, f"rows without a {'user' if log.by_user else 'session'}")
    events.drop(events["time"] == _NO_TIME, "rows without a time")
    for number, name in enumerate([] if log.all_types else events.names.get("type", [])):
        if NOT_INTEREST.search(" ".join(words(name))):
            events.drop(events["type"] == number, f"rows of the type {name}, which is not interest")
