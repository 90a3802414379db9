"""A column of times, however they are spelt, as microseconds since 1970 in UTC."""

import re
from dataclasses import dataclass, replace
from itertools import product

from recbole_macl.sources.sql import Database, first_row, literal

_NUMERIC_DATES = [
    mark.join((*order, year)) for year, order, mark in product(("%y", "%Y"), (("%d", "%m"), ("%m", "%d")), "/.-")
]
_NAMED_DATES = [
    date.replace("%b", month)
    for date in ("%d %b %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%A, %b %d, %Y")
    for month in ("%b", "%B")
]
_DATES = [*_NUMERIC_DATES, *_NAMED_DATES, "%Y.%m.%d", "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%b/%Y", "%Y年%m月%d日"]
_DATES += ["%Y. %m. %d."]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%g", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z"]
_CLOCKS += [", %H:%M", ", %H:%M:%S", ", %I:%M %p", ", %I:%M:%S %p", " %H:%M:%S GMT", "T%H%M%S", "T%H%M%SZ"]
_CLOCKS += [":%H:%M:%S %z", " %H:%M:%S UTC", " %H.%M", " %H.%M.%S", " at %I:%M %p", " %I:%M%p", " %I:%M:%S%p"]
_WHOLE = ["%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S UTC %Y", "[%d/%b/%Y:%H:%M:%S %z]"]
# Looking up a zone is slow, so it is done only for a time that may name one.
_ISO = r"""CASE
    WHEN regexp_full_match(moment, '\d{4}-\d\d-\d\d[ T\d:.]*(Z| UTC)?') THEN epoch_us(try_cast(moment AS TIMESTAMP))
    WHEN regexp_matches(moment, '^\d{4}\D') AND NOT regexp_matches(moment, '(?i)[ap]m$') THEN epoch_us(try_cast(
        regexp_replace(moment, ' (?:UTC|GMT)?([+-]\d\d:?\d\d)$', '\1') AS TIMESTAMPTZ
    )) END"""
_NUMBER = """CASE WHEN contains(moment, ':') THEN NULL
    WHEN contains(moment, ',') THEN try_cast(replace(moment, ',', '.') AS DOUBLE)
    ELSE try_cast(moment AS DOUBLE) END"""
TIME_OF_DAY = r"(?i)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-][\d:]+)?"
_SINCE_MIDNIGHT = """coalesce(
    epoch_us(try_strptime(replace(moment, ' ', ''), ['%I:%M:%S%p', '%I:%M%p'])::TIME),
    epoch_us(try_cast(replace(moment, ',', '.') AS TIME)))"""
_EARLIEST = 1e8  # Seconds since 1970. A smaller number counts something else.


@dataclass(frozen=True)
class Spelling:
    """How to read a column named ``moment``."""

    sql: str
    # False for a counter, which only puts events in order.
    clock: bool = True
    # A time_format that reads later logs the same way, where one is needed.
    settled: str | None = None
    # Why this reading may be the wrong one.
    doubt: str | None = None
    time_of_day: bool = False


def spelling_of(db: Database, table: str, pattern: str | None, needs_clock: bool = False) -> Spelling:
    """``needs_clock`` says that lengths of time matter, and not just their order."""
    first = first_row(db, f"SELECT moment FROM {table} WHERE moment IS NOT NULL")
    if first and re.fullmatch(TIME_OF_DAY, first[0]):
        return Spelling(_SINCE_MIDNIGHT, clock=False, time_of_day=True)
    if pattern == "seconds":
        return Spelling(f"try_cast({_NUMBER} * 1e6 AS BIGINT)")
    if pattern == "spreadsheet":
        return Spelling(f"try_cast(round(({_NUMBER} - 25569) * 86400) * 1e6 AS BIGINT)")
    if pattern and "%" in pattern:
        return Spelling(f"coalesce({_parsed([pattern])}, {_ISO})")
    numbers, total, low, high = first_row(
        db,
        "SELECT count(number), count(moment), min(number) FILTER (number > 0), max(number) "
        f"FROM (SELECT moment, if(isfinite(read), read, NULL) AS number "
        f"FROM (SELECT moment, {_NUMBER} AS read FROM {table}))",
    )
    if not numbers:
        return _from_dates(db, table, pattern)
    counted = _from_numbers(db, table, low or 0, high, needs_clock)
    if numbers == total or (not counted.clock and numbers * 2 > total):
        return counted
    dates = _from_dates(db, f"(FROM {table} WHERE {_NUMBER} IS NULL)", pattern)
    return replace(dates, sql=f"coalesce({counted.sql}, {dates.sql})") if counted.clock else dates


def _parsed(patterns: list[str]) -> str:
    return "coalesce(" + ", ".join(f"epoch_us(try_strptime(moment, {literal(one)}))" for one in patterns) + ")"


def _micros(size: object) -> str:
    """Seconds, milliseconds, microseconds and nanoseconds since 1970 lie a factor of 1000 apart."""
    scale = f"CASE WHEN {size} < 1e11 THEN 1e6 WHEN {size} < 1e14 THEN 1e3 WHEN {size} < 1e17 THEN 1 ELSE 1e-3 END"
    return f"try_cast({_NUMBER} * {scale} AS BIGINT)"


def _from_numbers(db: Database, table: str, low: float, high: float, needs_clock: bool) -> Spelling:
    for pattern, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M", 1e4), ("%Y%m%d%H%M%S", 1e6)):
        compact = _parsed([pattern, f"{pattern}.0"])
        unread = f"FROM {table} WHERE {_NUMBER} > 0 AND {compact} IS NULL"
        if 19_000_000 * scale < low <= high < 21_000_000 * scale and not first_row(db, unread):
            return Spelling(compact)
    doubt = None
    if low >= _EARLIEST:  # Each by its own size, since a log's unit may change.
        if rounded := first_row(
            db,
            rf"SELECT moment FROM {table} WHERE contains(moment, 'E') AND regexp_matches(moment, '^\d.\d{{1,5}}E\+')",
        ):
            doubt = f"the time {rounded[0]} lost digits in a spreadsheet. Export the log again with its times as text."
        return Spelling(_micros(high if len(f"{low:.0f}") == len(f"{high:.0f}") else _NUMBER), doubt=doubt)
    if needs_clock and 20_000 < low <= high < 60_000:
        doubt = (
            f"the time {low:g} is ambiguous. It may count a spreadsheet's days or seconds. "
            "Give --time_format=spreadsheet or --time_format=seconds."
        )
    return Spelling(_micros(high), clock=False, doubt=doubt)


def _from_dates(db: Database, table: str, order: str | None) -> Spelling:
    others = f"SELECT DISTINCT moment FROM {table} WHERE moment IS NOT NULL AND ({_ISO}) IS NULL"
    db.execute(f"CREATE OR REPLACE TABLE spelt AS {others}")
    if not first_row(db, "FROM spelt"):
        return Spelling(_ISO)
    # One value of each shape shows which patterns are worth trying on them all.
    shapes = (
        "SELECT unnest([min(moment), max(moment)]) AS moment FROM spelt "
        r"GROUP BY regexp_replace(moment, '\d', '0', 'g') LIMIT 2000"
    )
    patterns = [date + clock for date in _DATES for clock in _CLOCKS] + _WHOLE
    counts = first_row(db, f"SELECT {', '.join(f'count({_parsed([one])})' for one in patterns)} FROM ({shapes})")
    fitting = [pattern for pattern, count in zip(patterns, counts, strict=True) if count]
    day_first, month_first = (
        _parsed([one for one in fitting if not one.startswith(other) or one[3:5] not in ("%d", "%m")] or ["#%Y"])
        for other in ("%m", "%d")
    )
    days, months = first_row(db, f"SELECT count({day_first}), count({month_first}) FROM spelt")
    doubt = None
    if days != months:
        order = "day_first" if days > months else "month_first"
    elif not order and (differing := first_row(db, f"FROM spelt WHERE {day_first} <> {month_first} ORDER BY 1")):
        doubt = (
            f"the date {differing[0]!r} is ambiguous, since no value shows whether the day or the month comes first. "
            "Give --time_format=day_first or --time_format=month_first."
        )
    return Spelling(f"coalesce({_ISO}, {month_first if order == 'month_first' else day_first})", True, order, doubt)
