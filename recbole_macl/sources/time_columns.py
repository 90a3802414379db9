"""Which columns of a log put its events in order, by what they hold."""

import re

import pandas as pd

from recbole_macl.data.events import DAY, whole_days
from recbole_macl.errors import UserError
from recbole_macl.sources.sql import Database
from recbole_macl.sources.tables import Table, words
from recbole_macl.sources.times import TIME_OF_DAY, spelling_of

_TIME_NAMES = ["timestamp", "time", "event_time", "event_timestamp", "datetime", "ts", "created_at", "date"]
_TIME_NAMES += ["event_date", "t_dat", "time_list"]
_COUNTER_NAMES = ["timeframe", "add_to_cart_order", "hit_number", "event_index", "event_order"]
_ORDER_WORDS = re.compile(
    r"time|date|stamp|\b(at|ts|t|when|day|hour|ms|sec|seconds|elapsed|offset|step|seq|sequence|pos|position|order)\b"
)
_OTHER_WORDS = re.compile(
    r"duration|dwell|spent|length|on page|engagement|watch time|play ?time|load|version|zone|price|total|amount|value"
    r"|birth|phone|\b(id|ean|gtin|upc|isbn|barcode|sku)$"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)\d{4}[-/.年]\d\d?[-/.月]\d\d?($|[ T日])|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})($|[ ,T])|\d{8}[T ]\d\d"
    rf"|(\w+,? )?(\d\d?[-/. ]+{_MONTH}[-/., ]+\d\d|{_MONTH}\.? +\d\d?,? \d\d)"
    r"|.{0,20}(19|20)\d\d\D.{0,20}\d:\d\d"  # A year and a time of day, in whatever spelling.
)
_PLAUSIBLE = 631_152_000_000_000, 2_208_988_800_000_000  # 1990 to 2040.


def mostly(values: pd.Series, pattern: str) -> bool:
    values = values.dropna()[:1000]
    return sum(bool(re.match(pattern, value)) for value in values) > len(values) / 2


def time_columns(
    db: Database, table: Table, sample: pd.DataFrame, who: pd.Series, item: pd.Series, given: str | None
) -> list[str]:
    """No column, one, or a day and then what orders the day. ``sample`` has the columns with no other role."""
    named = [name for name in table.matching(_TIME_NAMES) if name in sample and sample[name].count()]
    names = [name for name in sample if name in named or not _OTHER_WORDS.search(" ".join(words(name)))]
    filled = sample[names].count()
    found = {name: times for name in names if (times := _times(db, sample[name], name in named)) is not None}
    fullest = max((filled[name] for name in found), default=0)
    found = {name: times for name, times in found.items() if filled[name] * 2 > fullest}
    main = given or (_best(table, found, named, who, item) if found else None)
    if main and not (main in found and whole_days(found[main])):
        return [main]
    days = found[main] if main else pd.Series(0, sample.index)
    finer = next((name for name in found if _refines(found[name], days)), None)
    rest = [name for name in names if name not in found and filled[name] * 2 > len(sample)]
    finer = finer or _finer(table, sample[rest], named, [who, days], item, main)
    # A column that is named as the time is taken even if it cannot be read, so that the error shows the value.
    return [name for name in (main, finer) if name] or named[:1]


def _refines(times: pd.Series, rough: pd.Series) -> bool:
    return not whole_days(times) and ((times - rough).dropna().abs() < 1.6 * DAY).mean() > 0.9


def _times(db: Database, values: pd.Series, named: bool) -> pd.Series | None:
    """The values as times, NaN where one cannot be read, or nothing if the column does not hold times."""
    written = mostly(values, _DATE)
    if not (written or mostly(values, r"\d{8,}([.,]\d+)?$|\d\.\d+[eE]\+?\d+$")):
        return None
    db.register("candidate", values.to_frame("moment"))
    spelling = spelling_of(db, "candidate", None)
    times = db.execute(f"SELECT ({spelling.sql})::DOUBLE AS time FROM candidate").df()["time"].set_axis(values.index)
    if written or (spelling.clock and (named or times.dropna().between(*_PLAUSIBLE).mean() > 0.95)):
        return times
    return None


def _varies(values: pd.Series, within: pd.Series) -> bool:
    return bool((values.groupby(within).nunique() > 1).any())


def _best(table: Table, found: dict[str, pd.Series], named: list[str], who: pd.Series, item: pd.Series) -> str:
    def of_item(name: str) -> bool:  # Such as its release date.
        return _varies(who, item) and found[name].nunique() > 1 and not _varies(found[name], item)

    def refined(name: str) -> bool:  # A day, or a session's start, beside the event's own time.
        return any(
            (whole_days(found[name]) or (not _varies(found[name], who) and _varies(other, who)))
            and _refines(other, found[name])
            for other in found.values()
            if other is not found[name]
        )

    names = [name for name in found if not of_item(name)] or [name for name in found if name in named]
    names = [name for name in names if not refined(name)] or names
    # What stays the same through a session, such as when its user signed up, cannot order it.
    varying = [name for name in names if _varies(found[name], who)]
    if obvious := [name for name in named if name in (varying or names)]:
        return obvious[0]
    orders = {tuple(found[name].groupby(who).rank(method="first").fillna(0)) for name in varying or names}
    if len(orders) == 1 and not set(named) & set(names):
        return max(varying or names, key=lambda name: found[name].nunique())
    choices = " or ".join(f"--time_col={name}" for name in [*(names or found), "none"])
    raise UserError(f"Cannot tell which column of {table.label} is the time of an event. Give {choices}.")


def _finer(
    table: Table, sample: pd.DataFrame, named: list[str], groups: list[pd.Series], item: pd.Series, day: str | None
) -> str | None:
    """A time of day or a counter that orders the events of one day, or of a log with no dates."""
    if clocks := [name for name in sample if mostly(sample[name], f"{TIME_OF_DAY}$")]:
        return next((name for name in named if name in clocks), clocks[0])
    numbers = {name: pd.to_numeric(sample[name].str.replace(",", "."), errors="coerce") for name in sample}
    numbers = {name: values for name, values in numbers.items() if values.count() * 2 > len(values)}
    if obvious := [name for name in [*named, *table.matching(_COUNTER_NAMES)] if name in numbers]:
        return obvious[0]
    for name in sample:
        has_the_name = bool(_ORDER_WORDS.search(" ".join(words(name))))
        if name in numbers:
            is_unsorted = (numbers[name].groupby(groups).diff() < 0).any()
            matters = is_unsorted and (has_the_name or _counts_events(numbers[name], groups, item))
        else:
            matters = has_the_name and not day and mostly(sample[name], r".*\d\d")
        if matters:
            before = f"{day}," if day else ""
            raise UserError(
                f"Does {name} in {table.label} put the events in order? If so, give --time_col={before}{name}. "
                f"If the file's order does, give --time_col={before}none."
            )
    return None


def _counts_events(numbers: pd.Series, groups: list[pd.Series], item: pd.Series) -> bool:
    """Whether a session's events each have a number of their own: 1, 2, 3, or readings of a clock, which lie close."""
    sessions = numbers.groupby(groups).agg(["count", "nunique", "min", "max"]).query("count > 1")
    if len(sessions) < 5 or not _varies(numbers, item):  # A price belongs to the item.
        return False
    spread = sessions["max"] - sessions["min"]
    are_steps = (sessions["min"] <= 1) & (spread == sessions["count"] - 1)
    lie_close = spread < (numbers.quantile(0.75) - numbers.quantile(0.25)) / 100
    return bool(((sessions["nunique"] == sessions["count"]) & (are_steps | lie_close)).mean() > 0.8)
