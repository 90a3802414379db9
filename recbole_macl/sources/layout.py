"""The part that each column of a log plays."""

from dataclasses import dataclass

import pandas as pd

from recbole_macl.data.atomic_format import TIMES, TYPES
from recbole_macl.errors import UserError
from recbole_macl.sources import columns
from recbole_macl.sources.recipe import Request
from recbole_macl.sources.session_rows import holds_lists
from recbole_macl.sources.sql import Database
from recbole_macl.sources.tables import Table
from recbole_macl.sources.time_columns import mostly, time_columns

MAX_COLUMNS = 2000
_TIME_AFTER_TIME = r"\d{9,}(\.\d+)?[ ,;|]+\d{9}|\d{4}-\d\d-\d\d[^,;|]*[,;|] ?\d{4}-"


@dataclass(frozen=True)
class Layout:
    items: list[str]
    session: str | None
    user: str | None
    times: list[str]
    type: str | None
    # The columns whose cells hold an entry for each event.
    lists: set[str]
    # Whether each row is a session by itself, even where two have one id.
    by_row: bool

    def as_settings(self) -> dict[str, str]:
        names = {"item_col": ",".join(self.items), "session_col": self.session, "user_col": self.user}
        names |= {"time_col": ",".join(self.times), "type_col": self.type}
        return {key: name or "none" for key, name in names.items()}


def layout_of(db: Database, table: Table, request: Request) -> Layout:
    settings = request.settings
    if len(table.types) > MAX_COLUMNS:
        raise UserError(f"{table.label} has more than {MAX_COLUMNS:,} columns, which is the limit for a log.")
    sample = columns.sample_of(db, table, settings.missing)
    items = columns.item_columns(table, sample, settings.item_col, with_targets=not request.histories)
    session, user = columns.session_and_user(table, sample, dict(settings))
    who = sample[name] if (name := session or user) else pd.Series(sample.index)
    alone = who.dropna().is_unique and not any(item in request.known for item in sample[items[0]].dropna())
    lists = {name for name in items if holds_lists(table, name, sample[name], alone)}
    if not (session or user):
        if not lists and len(items) == 1:
            raise table.cannot_tell("--session_col or --user_col")
        session = None if settings.session_col else table.find(None, ["id"])
    others = sample.drop(columns=[name for name in {*items, session, user} if name])
    if lists:
        lists |= {name for name in (session, user) if name and table.is_list(name)}
        lists |= {name for name in others if _beside_items(table, name, others[name])}
        for name in lists & set(others):  # The first entry shows what a list holds.
            others[name] = others[name].str.extract(r"""^\[?\s*["']?(\d{9,}(?:\.\d+)?|[^,;|"'\]]+)""")[0]
    with_target = len(items) > 1 and items[0] in lists and items[-1] not in lists
    ours = table.matching([TIMES, TYPES])
    by_row = bool(lists) and (
        (request.histories and "." not in items[0]) or (with_target and not table.matching([TIMES]))
    )
    if with_target:  # Other programs' lists have no entry for the target.
        others = others[[name for name in others if name not in lists or name in ours]]
    elif by_row:
        others = others[[name for name in others if name in lists]]
    times = _times(db, table, others, who, sample[items[0]], settings.time_col)
    kind = columns.type_column(table, others, settings.type_col, [name for name in others if name not in times])
    for name in (*items, session or user, *times):
        if name in table.lacking:
            raise UserError(f"{table.lacking[name]} has no column {name}, which the other files have.")
    return Layout(items, session, user, times, kind, lists, by_row or not (session or user))


def _beside_items(table: Table, name: str, values: pd.Series) -> bool:
    return (
        holds_lists(table, name, values, alone=False)
        or mostly(values, _TIME_AFTER_TIME)
        or (name in table.matching(["types", "event_types", "actions"]) and values.str.contains("[ ,;|]").any())
    )


def _times(
    db: Database, table: Table, sample: pd.DataFrame, who: pd.Series, item: pd.Series, given: str | None
) -> list[str]:
    names = columns.listed(table, given) if given else []
    if len(names) > 2:
        raise UserError(f"--time_col={given} names more than two columns.")
    found = [table.need(name, [], "--time_col") for name in names if not columns.is_none(name)]
    if len(names) == 2 or (names and not found):
        return found
    return time_columns(db, table, sample, who, item, found[0] if found else None)
