"""A user's own log as a query with a row an event."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from recbole_macl.errors import UserError
from recbole_macl.settings.log import condition_parts
from recbole_macl.sources.columns import DEVICE_NAMES, ITEM_NAMES, LIST_NAMES
from recbole_macl.sources.events import Log
from recbole_macl.sources.filters import condition_sql
from recbole_macl.sources.ids import placeholders
from recbole_macl.sources.layout import Layout, layout_of
from recbole_macl.sources.own_tables import MAX_TEXT_LENGTH
from recbole_macl.sources.recipe import Request, fitted_to, has_columns
from recbole_macl.sources.session_rows import join_prefixes, list_sql, split_sql
from recbole_macl.sources.sql import Database, literal
from recbole_macl.sources.tables import Table, open_table
from recbole_macl.sources.unpacking import files_of, lines, reading, suffix_of

# An empty list still gives a row, so that it is counted.
_EACH_ITEM = "unnest(CASE WHEN len(item) > 0 THEN item ELSE [NULL] END) AS item"


def read_log(db: Database, request: Request) -> Log:
    settings, stored, source = request.settings, request.stored, request.source
    paths = [] if isinstance(source, pd.DataFrame) else files_of(source)
    as_lines = request.histories and len(paths) == 1 and suffix_of(paths[0]) == ".txt" and not settings.columns
    table = None
    with suppress(*[UserError] * bool(as_lines or stored.get("columns"))):
        table = open_table(db, source, settings.encoding, settings.separator, settings.columns)
    if table and (settings.columns or _names_items(table, request)):
        return table_log(db, table, request)
    if stored.get("columns") and (not as_lines or _like_first_log(paths[0], request)):
        request = request.with_defaults({key: stored.get(key) for key in ("columns", "separator")})
    elif as_lines and (settings.items is not None or not settings.item_col):
        return _session_a_line(db, paths[0], settings.encoding)
    elif stored.get("separator"):
        request = request.with_defaults({"separator": stored["separator"]})
    settings = request.settings
    return table_log(db, open_table(db, source, settings.encoding, settings.separator, settings.columns), request)


def _names_items(table: Table, request: Request) -> bool:
    given = request.settings.item_col, request.stored.get("item_col")
    return bool(table.matching(ITEM_NAMES + LIST_NAMES)) or any(has_columns(table, name) for name in given)


def _like_first_log(path: Path, request: Request) -> bool:
    """Whether a .txt file is another log with no header, rather than a session a line."""
    top = [line for line in islice(lines(path, request.settings.encoding), 200) if line.strip()]
    widths = {
        len(line.replace("::", ",").replace(",", " , ").split(",") if "," in line else line.split()) for line in top
    }
    return request.stored.get("suffix") == ".txt" and len(widths) == 1


def _session_a_line(db: Database, path: Path, encoding: str) -> Log:
    """A session goes by the number of its line."""
    db.register("text", pa.table({"cell": pa.array(map(str.strip, lines(path, encoding)), pa.string())}))
    numbered = "SELECT row_number() OVER () AS line, cell FROM text"
    rows = f"SELECT line, {split_sql('cell')} AS item FROM ({numbered}) WHERE cell <> ''"
    return Log(f"SELECT line, NULL::VARCHAR AS who, {_EACH_ITEM} FROM ({rows})", str(path))


def table_log(db: Database, table: Table, request: Request) -> Log:
    request = fitted_to(table, request)
    settings = request.settings
    with reading(table.label):
        layout = layout_of(db, table, request)
        rules = [(flag, rule) for flag in ("keep", "drop") for rule in getattr(settings, flag) or []]
        tested = [table.need(condition_parts(rule)[0], [], f"--{flag}") for flag, rule in rules]
        named = [*(settings.text_cols or []), settings.image_col]
        content = [] if request.histories or settings.items is not None else list(dict.fromkeys(filter(None, named)))
        roles = {"who": layout.session or layout.user, "user": layout.session and layout.user, "type": layout.type}
        roles |= dict(zip(("moment", "finer"), layout.times, strict=False))
        roles |= {f"tested{at}": name for at, name in enumerate(tested)}
        roles |= {f"content{at}": table.find(name) for at, name in enumerate(content)}
        query = _row_an_event(db, table, layout, {role: name for role, name in roles.items() if name})
    # Files that were joined end to end have their headers among the rows.
    header = " AND ".join(
        f"{role} = {literal(name)}" for role, name in (("who", roles["who"]), ("item", layout.items[0]))
    )
    reasons = {"repeated headers": header, "rows that are the start of a longer row": "prefix"}
    for at, (flag, rule) in enumerate(rules):
        meets, unfit = condition_sql(rule, f"tested{at}", placeholders(settings.missing))
        problem = f"error({literal(f'--{flag}={rule} cannot compare the value ')} || left(tested{at}, 40))"
        reasons[f"rows by --{flag}={rule}"] = (
            f"CASE WHEN {unfit} THEN {problem} ELSE {'NOT' * (flag == 'keep')} ({meets}) END"
        )
    reason = " ".join(f"WHEN {sql} THEN {at}" for at, sql in enumerate(reasons.values(), 1))
    shortened = "".join(f", left(content{at}, {MAX_TEXT_LENGTH}) AS content{at}" for at in range(len(content)))
    chosen = layout.as_settings()
    if len(layout.times) == 1 and (settings.time_col or "").lower().endswith(",none"):
        chosen["time_col"] += ",none"
    return Log(
        f"SELECT COLUMNS('^(line|part|who|user|item|moment|finer|type)$'){shortened}, "
        f"(CASE {reason} ELSE 0 END)::SMALLINT AS reason FROM ({query})",
        table.label,
        request.with_settings(chosen),
        by_user=not (layout.session or layout.by_row),
        by_device=layout.user in table.matching(DEVICE_NAMES),
        reasons=list(reasons),
        all_types=layout.type in [name for name, (flag, _) in zip(tested, rules, strict=True) if flag == "keep"],
        content=content,
        atomic=table.atomic,
    )


def _row_an_event(db: Database, table: Table, layout: Layout, roles: dict[str, str]) -> str:
    """A query for ``item`` and these roles as text, and for ``part`` and ``prefix``."""
    cells = {role: list_sql(table, name) if name in layout.lists else table.text(name) for role, name in roles.items()}
    cells = {"who": "NULL::VARCHAR", "part": "part", "prefix": "false"} | cells
    select = ", ".join(f'{sql} AS "{role}"' for role, sql in cells.items())
    if not layout.lists and len(layout.items) == 1:
        return f"SELECT {select}, {table.text(layout.items[0])} AS item FROM {table.view}"
    lists = [list_sql(table, name) if name in layout.lists else f"[{table.text(name)}]" for name in layout.items]
    rows = f"SELECT {select}, flatten([{', '.join(lists)}]) AS item FROM {table.view}"
    db.execute(
        f"CREATE TABLE rows AS SELECT row_number() OVER () AS line, * FROM ({rows}) "
        "WHERE who IS NOT NULL OR list_count(item) > 0"
    )
    if (
        layout.by_row
        and len(layout.items) > 1
        and layout.items[0] in layout.lists
        and not layout.lists & {*layout.items[1:]}
    ):
        join_prefixes(db, "rows")
    each = [
        f'unnest("{role}"[1 : len(item)]) AS "{role}"' if roles.get(role) in layout.lists else f'"{role}"'
        for role in cells
    ]
    return f"SELECT {', '.join(each + ['line'] * layout.by_row)}, {_EACH_ITEM} FROM rows"
