"""Tables with a row a session, whose cells hold lists."""

from collections import defaultdict
from itertools import pairwise

import pandas as pd
import pyarrow as pa

from recbole_macl.sources.columns import LIST_NAMES
from recbole_macl.sources.sql import Database
from recbole_macl.sources.tables import Table
from recbole_macl.sources.time_columns import mostly


def holds_lists(table: Table, name: str, values: pd.Series, alone: bool) -> bool:
    """``alone`` says that no two rows have one session id, so that spaces and commas must separate its items."""
    if table.is_list(name) or name.endswith("_seq") or name in table.matching([*LIST_NAMES, "time_list"]):
        return True
    return mostly(values, r"\[[^\]]*([, ]|\d\]|['\"]\])") or (alone and mostly(values, r".*\S[ ,;|]+\S"))


def list_sql(table: Table, name: str) -> str:
    if table.is_list(name):
        return table.texts(name)
    return rf"regexp_extract_all({table.text(name)}, '\S+')" if table.atomic else split_sql(table.text(name))


def split_sql(cell: str) -> str:
    """Entries between commas or, if there is no comma, between spaces, bars, semicolons or arrows.

    Quotes protect them.
    """
    cell = rf"regexp_replace({cell}, ' -?> ', ' ', 'g')"
    bare = rf"regexp_replace({cell}, '^\s*\[(.*)\]\s*$', '\1', 's')"
    in_quotes = r""""(?:[^"]|"")*"|''[^'']*''"""
    pattern = rf"""CASE WHEN contains({cell}, ',') THEN regexp_extract_all({bare}, '{in_quotes}|[^,\s](?:[^,]*[^,\s])?')
        ELSE regexp_extract_all({bare}, '{in_quotes}|[^\s|;]+') END"""
    unquoted = """CASE WHEN regexp_full_match(one, '".*"|''.*''') THEN replace(one[2:-2], '""', '"') ELSE one END"""
    return f"list_transform({pattern}, lambda one: nullif({unquoted}, ''))"


def join_prefixes(db: Database, rows: str) -> None:
    """Make whole sessions in the table ``rows``, where it has a row for each prefix, as RecBole and UniSRec write.

    A session's last row gets all its items. The others keep their target, and are marked as ``prefix``.
    """
    lines, names, sessions = db.sql(f"SELECT line, who, item FROM {rows}").to_arrow_table().to_pydict().values()
    by_name = defaultdict(list)
    for row, name in enumerate(names):
        by_name[name].append(row)
    if len(by_name) < len(names):
        window = max(map(len, sessions)) - 1
        whole = {last: items for own in by_name.values() for last, items in _chained(sessions, own, window).items()}
    else:
        whole = {row: sessions[row] for row in _longest_of_neighbours(sessions)}
    items = pa.array([whole.get(row, session[-1:]) for row, session in enumerate(sessions)], pa.list_(pa.string()))
    db.register(
        "joined", pa.table({"line": lines, "item": items, "prefix": [row not in whole for row in range(len(lines))]})
    )
    db.execute(
        f"CREATE OR REPLACE TABLE {rows} AS SELECT {rows}.* REPLACE (joined.item AS item, joined.prefix AS prefix) "
        f"FROM {rows} JOIN joined USING (line) ORDER BY line"
    )


def _chained(sessions: list[list[str]], rows: list[int], window: int) -> dict[int, list[str]]:
    """Follow one user's rows from the shortest. Histories may have been cut to their newest ``window`` items."""
    if (len(rows) > 1 and len(sessions[rows[0]]) > len(sessions[rows[1]])) or _slides_back(sessions, rows):
        rows = rows[::-1]
    rows = sorted(rows, key=lambda row: len(sessions[row]))
    waiting = defaultdict(list)
    for row in rows:
        waiting[tuple(sessions[row][:-1])].append(row)
    whole = {}
    for row in rows:
        if row in (own := waiting[tuple(sessions[row][:-1])]):
            own.remove(row)
            items = list(sessions[row])
            while following := waiting[tuple(items[-window:])]:
                row = following.pop(0)
                items.append(sessions[row][-1])
            whole[row] = items
    return whole


def _slides_back(sessions: list[list[str]], rows: list[int]) -> bool:
    return len(rows) > 1 and sessions[rows[0]][:-1] == sessions[rows[1]][1:]


def _longest_of_neighbours(sessions: list[list[str]]) -> list[int]:
    """Where each row has an id of its own, only many rows that extend their neighbour show that they are prefixes."""
    rising = {row for row, (this, after) in enumerate(pairwise(sessions)) if this == after[:-1]}
    falling = {row for row, (before, this) in enumerate(pairwise(sessions), 1) if this == before[:-1]}
    prefixes = max(rising, falling, key=len)
    return [row for row in range(len(sessions)) if row not in prefixes or len(prefixes) * 4 < len(sessions)]
