"""The one way in which every verb reads a log."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_macl.data import grouping
from recbole_macl.data.copies import drop_copies
from recbole_macl.data.events import Events
from recbole_macl.data.log_sessions import LogSessions
from recbole_macl.data.repeats import collapsed, not_repeats
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ItemSettings, ReadingSettings
from recbole_macl.settings.log import LogSettings
from recbole_macl.sources.events import Log, number_events
from recbole_macl.sources.formats import FORMATS
from recbole_macl.sources.recipe import Request
from recbole_macl.sources.sql import Database, database, quoted
from recbole_macl.sources.unpacking import files_of, suffix_of


def read_later_log(
    source: Any, flags: ReadingSettings | Mapping[str, Any], recipe: Mapping[str, Any], known: Container[str]
) -> LogSessions:
    """The whole sessions of a log that came after a run's own, read as that one was unless ``flags`` say otherwise.

    For a loaded run, ``recipe`` is ``recommender.recipe`` and ``known`` is the recommender. No item or session is left
    out for being rare, unknown or short. The sessions are in the order in which they end, as in a data set.
    """
    return read_log(source, flags, recipe, known).by_end()


def read_log(
    source: Any,
    flags: ReadingSettings | Mapping[str, Any],
    recipe: Mapping[str, Any] | None = None,
    known: Container[str] = (),
    histories: bool = False,
    splits_by_date: bool = False,
) -> LogSessions:
    """The sessions of a log, with every item and of any length.

    ``flags`` override a run's ``recipe``, of which as much applies as fits this log. With no recipe it is the first
    log, and the defaults for a shop apply. The ``known`` ids are items even if they look like placeholders.
    ``histories`` says that the sessions are to be continued: a target in its own column is left out, a .txt file may
    hold a session a line, and users are cut into sessions only where the flags or the recipe say so.
    """
    settings = flags if isinstance(flags, ReadingSettings) else ReadingSettings.resolve(flags)
    paths = [] if isinstance(source, pd.DataFrame) else files_of(source)
    suffix = suffix_of(paths[0]) if paths else ""
    request = _with_defaults(Request(source, settings, recipe or {}, known, histories, splits_by_date), recipe, suffix)
    with database() as db:
        log = FORMATS[str(request.settings.format)].read_log(db, request)
        request = log.resolved or request
        events, facts = number_events(db, log, request)
        catalogue = _catalogue(db, log, events, request, paths)
    if not len(events) and not (histories and events.by_line):
        causes = "".join(f" Dropped {count:,} {reason}." for reason, count in events.dropped.items())
        raise UserError(f"{log.label} has no events.{causes}")
    gap = _group(events, log, request)
    sessions, event_types = _sessions(events, histories)
    settings = request.settings
    moments, places = events["time"], _places(events)
    if settings.repeats == "collapse":
        first = not_repeats(sessions)
        moments, places = moments[first], places[first]
        sessions = collapsed(sessions, event_types)
        events.dropped["repeats of the item before (--repeats=keep keeps them)"] = len(events) - len(sessions.items)
    stored = settings.model_dump(mode="json", include={*LogSettings.model_fields, "item_col", "encoding"})
    stored |= {"session_gap": gap, "time_format": facts.pop("time_format", None), "suffix": suffix}
    if log.content:
        stored |= {"text_cols": settings.text_cols, "image_col": settings.image_col}
    facts["files"] = [path.name for path in paths]
    if events.clock and len(events):
        facts["span"] = [str(np.datetime64(int(end(events["time"])) // 10**6, "s")) for end in (np.min, np.max)]
    stored = {key: value for key, value in stored.items() if value is not None}
    return LogSessions(
        sessions, events.names["item"], event_types, moments, places, catalogue, stored, dict(+events.dropped), facts
    )


def _with_defaults(request: Request, recipe: Mapping[str, Any] | None, suffix: str) -> Request:
    """Settle what does not depend on the log's columns."""
    stored = request.stored
    alike = not request.histories and stored.get("suffix") == suffix
    request = request.with_defaults({"format": stored["format"] if alike else "table"})
    request = request.with_defaults({key: stored.get(key) for key in ("missing", "repeats", "crawlers")})
    if request.settings.encoding == "utf-8":
        request = request.with_settings({"encoding": stored.get("encoding", "utf-8")})
    name = request.settings.format
    if name not in FORMATS:
        raise UserError(f"--format={name} holds finished sessions, which only convert reads.")
    if name != "table" and isinstance(request.source, pd.DataFrame):
        raise UserError(f"--format={name} needs a path as --events.")
    if name not in ("table", "amazon") and (request.settings.keep or request.settings.drop):
        raise UserError(f"--keep and --drop name a table's columns, so they do not apply to --format={name}.")
    if name != "table":  # Published data is read as its papers read it.
        request = request.with_defaults({"missing": [], "file_order": "oldest_first"})
    repeats = request.settings.repeats or ("collapse" if name == "table" and recipe is None else "keep")
    crawlers = "drop" if repeats == "collapse" else "keep"
    return request.with_defaults({"repeats": repeats, "crawlers": crawlers})


def _group(events: Events, log: Log, request: Request) -> str:
    """Put the events into sessions, and return the gap that cut them."""
    settings = request.settings
    if request.needs_clock and not events.timed:
        raise UserError(f"--session_gap and --split_dates need times, and {log.label} has none. Give --time_col.")
    grouping.put_in_order(events, settings.file_order, log.label)
    if "user" in events:
        grouping.tell_users_apart(events, log.by_device)
    if settings.format == "table" and not request.needs_clock:
        grouping.set_steps_aside(events)
    gap = settings.session_gap or ("day" if log.by_user and events.timed and not request.histories else "none")
    if len(events) and not events.by_line:
        drop_copies(events, across_files_only=settings.repeats == "keep")
    grouping.cut(events, gap)
    are_visits = (events.clock or not events.by_line) and not (log.by_user and gap == "none")
    if settings.crawlers == "drop" and are_visits and len(events):
        grouping.drop_crawlers(events)
    return gap


def _sessions(events: Events, histories: bool) -> tuple[Sessions, list[str]]:
    """Of several sessions with one owner, the newest has the owner's id and the others ``id#1``, ``id#2``, ..."""
    if histories and events.by_line:  # Even an empty line gets its list.
        ids = events.names["who"]
        lengths = np.bincount(events["who"], minlength=len(ids))
    else:
        starts = np.flatnonzero(events.begins("session"))
        ids, lengths = events.names["who"][events["who"][starts]], np.diff(starts, append=len(events))
        owners = pd.Series(ids if events.by_line else events["who"][starts])
        earlier = owners.duplicated(keep="last").to_numpy()
        numbers = owners[earlier].groupby(owners[earlier]).cumcount() + 1
        ids[earlier] = [f"{name}#{number}" for name, number in zip(ids[earlier], numbers, strict=True)]
    types, names = None, []
    if "type" in events:  # The 255 commonest, and those first, since the reranker reads only the first few.
        counts = np.bincount(events["type"] + 1)[1:]
        used = np.argsort(-counts, kind="stable")[: min(255, np.count_nonzero(counts))]
        number = np.zeros(len(counts) + 1, np.uint8)
        number[used] = np.arange(1, len(used) + 1)
        types, names = number[events["type"]], events.names["type"][used].tolist()
    times = events["time"] if events.clock else None
    return Sessions.from_lengths(ids, events["item"] + 1, lengths, times, types), names


def _places(events: Events) -> np.ndarray:
    """Where a counter orders each day, the file's order means nothing, so sessions of one day go by their ids."""
    if not (events.clock and "finer" in events):
        return events["row"]
    names = pd.Series(events.names["who"], dtype="string[pyarrow]")
    return names.str.zfill(int(names.str.len().max())).rank(method="first").to_numpy(np.int64)[events["who"]]


def _catalogue(db: Database, log: Log, events: Events, request: Request, paths: list[Path]) -> ItemSettings:
    """Where the log has the text or the photos, an item gets the commonest value of each column."""
    settings = request.settings
    values = {key: getattr(settings, key) for key in ItemSettings.model_fields}
    if FORMATS[str(settings.format)].has_items:
        values["items"] = request.source
    elif log.content:
        db.register("kept", pa.table({"row": events["row"], "number": events["item"]}))
        items = pd.DataFrame({"item_id": events.names["item"]})
        for at, name in enumerate(log.content):
            cell = quoted(f"content{at}")
            counted = f"SELECT number, {cell} AS cell, count() AS votes FROM raw JOIN kept ON raw.rowid = kept.row"
            best = f"SELECT number, first(cell ORDER BY votes DESC, cell) FROM ({counted} GROUP BY ALL)"
            found = dict(db.execute(f"{best} WHERE cell IS NOT NULL GROUP BY ALL").fetchall())
            items[name] = pd.Series(found, dtype=object)
        if settings.image_col and paths and not settings.images:  # Paths start from the log's folder.
            items[settings.image_col] = items[settings.image_col].map(
                lambda place: place if "://" in place else str(paths[0].absolute().parent / place.strip()), "ignore"
            )
        values |= {"items": items, "items_id_col": None, "item_col": None, "items_columns": None}
    return ItemSettings.model_construct(**values)
