"""The one events table that every source gives."""

from dataclasses import dataclass

import numpy as np

from recbole_macl.data.cutting import Events
from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ConvertSettings
from recbole_macl.sources.tables import Database, reading
from recbole_macl.sources.times import time_expression


@dataclass(frozen=True)
class Log:
    """A query for the text columns ``who``, ``item`` and ``moment``, in the file's order."""

    query: str
    label: str
    timed: bool
    # Whether ``who`` is a user, whose events are yet to be cut into sessions.
    by_user: bool = False


def number_events(db: Database, log: Log, settings: ConvertSettings) -> Events:
    """Read the log, parse its times and replace its ids by numbers."""
    gap = settings.session_gap or ("day" if log.by_user and log.timed else None)
    needs_clock = bool(gap or settings.split_dates)
    if needs_clock and not log.timed:
        raise UserError(f"--session_gap and --split_dates need times, and {log.label} has none. Give --time_col.")
    with reading(log.label):
        db.execute(f"CREATE TABLE raw AS SELECT who, item, trim(moment) AS moment FROM ({log.query})")
        time = time_expression(db, log.label, settings.time_format, needs_clock) if log.timed else "0"
    dated = "moment IS NOT NULL" if log.timed else "true"
    complete = f"who IS NOT NULL AND item IS NOT NULL AND {dated}"
    incomplete = f"SELECT count() FROM raw WHERE NOT ({complete}) AND coalesce(who, item, moment) IS NOT NULL"
    dropped = db.execute(incomplete).fetchall()[0][0]
    names = {}
    for column, order in (("who", "min(rowid)"), ("item", "item")):
        db.execute(f"CREATE TABLE {column}s AS SELECT {column} FROM raw WHERE {complete} GROUP BY 1 ORDER BY {order}")
        names[column] = np.asarray(db.execute(f"FROM {column}s").fetchnumpy()[column], dtype=object)
    if not len(names["item"]):
        raise UserError(f"{log.label} has no events: it is empty, or every row lacks an id or a time.")
    columns = db.execute(
        f"SELECT whos.rowid::INT AS who, items.rowid::INT AS item, ({time})::BIGINT AS time, raw.rowid::INT AS row "
        f"FROM raw JOIN whos USING (who) JOIN items USING (item) WHERE {dated} ORDER BY 1, 3, 4"
    ).fetchnumpy()
    db.execute("DROP TABLE raw; DROP TABLE whos; DROP TABLE items")
    who, item, times, row = (np.asarray(column) for column in columns.values())
    return Events(who, item, times, row, names["who"], names["item"], gap, dropped)
