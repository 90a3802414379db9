"""A column of times, however they are spelt, as microseconds since 1970 in UTC."""

from itertools import product

from recbole_macl.errors import UserError
from recbole_macl.sources.tables import Database, literal

_NUMERIC_DATES = [
    mark.join((*order, year)) for year, order, mark in product(("%y", "%Y"), (("%d", "%m"), ("%m", "%d")), "/.-")
]
_NAMED_DATES = [
    date.replace("%b", month)
    for date in ("%d %b %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%A, %b %d, %Y")
    for month in ("%b", "%B")
]
_DATES = [*_NUMERIC_DATES, *_NAMED_DATES, "%Y.%m.%d", "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%g", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z"]
_CLOCKS += [", %H:%M", ", %H:%M:%S", ", %I:%M %p", ", %I:%M:%S %p", " %H:%M:%S GMT", "T%H%M%S", "T%H%M%SZ"]
_ISO = r"CASE WHEN regexp_matches(moment, '^\d{4}\D') THEN epoch_us(try_cast(moment AS TIMESTAMPTZ)) END"
_NUMBER = "try_cast(moment AS DOUBLE)"
_SPREADSHEET_DAYS = f"(round(({_NUMBER} - 25569) * 86400) * 1e6)::BIGINT"


def time_expression(db: Database, label: str, pattern: str | None, needs_clock: bool) -> str:
    """SQL for the time of the ``moment`` column of the table ``raw``.

    ``needs_clock`` says that lengths of time matter, and not just their order.
    """
    if pattern in ("seconds", "spreadsheet"):
        expression = f"({_NUMBER} * 1e6)::BIGINT" if pattern == "seconds" else _SPREADSHEET_DAYS
    elif pattern:
        expression = _parsed([pattern])
    else:
        numbers, total = db.execute(f"SELECT count({_NUMBER}), count(moment) FROM raw").fetchall()[0]
        expression = _from_numbers(db, label, needs_clock) if numbers * 2 > total else _from_dates(db, label)
    if unread := db.execute(f"SELECT rowid, moment FROM raw WHERE {_unread(expression)} LIMIT 1").fetchall():
        row, value = unread[0]
        raise UserError(
            f"{label}, data row {row + 1}: cannot read the time {value!r}. "
            "Mend it, or give --time_format (%d/%m/%Y, say)."
        )
    return expression


def _unread(expression: str) -> str:
    return f"moment IS NOT NULL AND ({expression}) IS NULL"


def _parsed(patterns: list[str]) -> str:
    return "coalesce(" + ", ".join(f"epoch_us(try_strptime(moment, {literal(one)}))" for one in patterns) + ")"


def _from_numbers(db: Database, label: str, needs_clock: bool) -> str:
    low, high = db.execute(f"SELECT min({_NUMBER}), max({_NUMBER}) FROM raw WHERE isfinite({_NUMBER})").fetchall()[0]
    if low is None:
        return "NULL"
    for pattern, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 1e6)):
        compact = _parsed([pattern])
        in_range = 19_000_000 * scale < low <= high < 21_000_000 * scale
        if in_range and not db.execute(f"FROM raw WHERE {_unread(compact)} LIMIT 1").fetchall():
            return compact
    if needs_clock and 20_000 < low <= high < 60_000:
        raise UserError(
            f"{label}: the time {low:g} is ambiguous. It may count a spreadsheet's days or seconds. "
            "Give --time_format=spreadsheet or --time_format=seconds."
        )
    # Seconds, milliseconds, microseconds and nanoseconds since 1970 lie a factor of 1000 apart.
    micro = next((scale for limit, scale in ((1e11, 1e6), (1e14, 1e3), (1e17, 1)) if high < limit), 1e-3)
    return f"try_cast({_NUMBER} * {micro} AS BIGINT)"


def _from_dates(db: Database, label: str) -> str:
    db.execute(f"CREATE OR REPLACE TABLE spelt AS SELECT DISTINCT moment FROM raw WHERE {_unread(_ISO)}")
    # One value of each shape shows which patterns are worth trying on them all.
    db.execute(
        "CREATE OR REPLACE TABLE shapes AS SELECT unnest([min(moment), max(moment)]) AS moment FROM spelt "
        r"GROUP BY regexp_replace(moment, '\d', '0', 'g') LIMIT 2000"
    )
    patterns = [date + clock for date in _DATES for clock in _CLOCKS]
    counts = db.execute(f"SELECT {', '.join(f'count({_parsed([one])})' for one in patterns)} FROM shapes").fetchall()[0]
    fitting = [pattern for pattern, count in zip(patterns, counts, strict=True) if count]
    if not fitting:
        return _ISO
    day_first, month_first = (
        _parsed([one for one in fitting if not one.startswith(other) or one[3:5] not in ("%d", "%m")] or ["#%Y"])
        for other in ("%m", "%d")
    )
    days, months = db.execute(f"SELECT count({day_first}), count({month_first}) FROM spelt").fetchall()[0]
    differing = db.execute(f"FROM spelt WHERE {day_first} <> {month_first} ORDER BY 1 LIMIT 1").fetchall()
    if days == months and differing:
        raise UserError(
            f"{label}: the date {differing[0][0]!r} is ambiguous, since no value shows whether the day or the month "
            "comes first. Give --time_format, such as %d/%m/%Y or %m/%d/%Y."
        )
    return f"coalesce({_ISO}, {day_first if days >= months else month_first})"
