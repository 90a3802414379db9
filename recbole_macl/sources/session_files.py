"""A file of sessions to recommend for, streamed."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recbole_macl.data.atomic_format import decode
from recbole_macl.sources.own_tables import ITEM_NAMES, SESSION_NAMES, USER_NAMES, moment_column
from recbole_macl.sources.tables import Database, Table, existing, lines, open_table, reading, suffix_of
from recbole_macl.sources.times import time_expression

_LIST_NAMES = "item_id_list", "items", "item_ids", "history"


def _split(cell: str) -> list[str]:
    """Ids between commas or, if there is no comma, between spaces."""
    return [item for item in next(csv.reader([cell], skipinitialspace=True)) if item] if "," in cell else cell.split()


def read_sessions(db: Database, source: Any, item_col: str | None, encoding: str) -> Iterator[tuple[str, list[str]]]:
    """Each session's id and items. Where the file gives no id, it is the number of the line or row."""
    suffix = suffix_of(existing(source)) if isinstance(source, str | Path) else ""
    if suffix == ".txt":
        for number, line in enumerate(lines(existing(source), encoding), 1):
            if line.strip():
                yield str(number), _split(line.strip())
        return
    table = open_table(db, source, encoding)
    split = str.split if suffix == ".inter" else _split  # In an atomic file a comma is part of an id.
    with reading(table.label):
        rows = db.execute(_query(db, table, item_col))
        number = 0
        while batch := rows.fetchmany(2048):
            for name, cell in batch:
                if name is None and cell is None:
                    continue
                number += 1
                items = [item for item in cell if item] if isinstance(cell, list) else split(cell or "")
                if suffix == ".inter":
                    name, items = name and decode(name), list(map(decode, items))
                yield name or str(number), items


def _query(db: Database, table: Table, item_col: str | None) -> str:
    if column := table.find(None, _LIST_NAMES):  # A row a session.
        items = f"{table.cell(column)}::VARCHAR[]" if table.types[column].endswith("]") else table.text(column)
        return f"SELECT {table.text(table.find(None, [*SESSION_NAMES, *USER_NAMES, 'id']))}, {items} FROM {table.view}"
    who = table.text(table.need(None, [*SESSION_NAMES, *USER_NAMES], "session_id"))  # A row an event.
    item = table.text(table.need(None, [*filter(None, [item_col]), *ITEM_NAMES], "--item_col"))
    moment = moment_column(table, None)
    db.execute(
        f"CREATE TABLE raw AS SELECT {who} AS who, {item} AS item, trim({moment or 'NULL'}) AS moment FROM {table.view}"
    )
    time = time_expression(db, table.label, None, needs_clock=False) + ", " if moment else ""
    return (
        f"SELECT who, list(item ORDER BY {time}rowid) FROM raw WHERE who IS NOT NULL GROUP BY who ORDER BY min(rowid)"
    )
