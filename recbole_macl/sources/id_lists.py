"""A file that lists items, as ``--exclude=@file`` names."""

from collections.abc import Container
from pathlib import Path

import pandas as pd

from recbole_macl.sources.columns import ITEM_NAMES
from recbole_macl.sources.ids import without_decimals
from recbole_macl.sources.sql import database
from recbole_macl.sources.tables import open_table
from recbole_macl.sources.unpacking import JSON, PARQUET, WORKBOOKS, existing, lines, reading, suffix_of


def read_ids(path: Path, known: Container[str], names: list[str]) -> list[str]:
    """An id a line, or a table's column of ids: the one with one of these or the usual names, or else the first."""
    if suffix_of(existing(path)) not in (*JSON, *PARQUET, *WORKBOOKS, ".zip"):
        ids = [line.rstrip("\n") for line in lines(path) if line.strip()]
        if (
            not ids
            or ids[0] in known
            or (suffix_of(path) not in (".csv", ".tsv") and any(map(known.__contains__, ids)))
        ):
            return ids
    with database() as db, reading(path):
        table = open_table(db, path)
        named = table.find(None, [*names, *ITEM_NAMES, "id"])
        column = named or next(iter(table.types))
        ids = [item for (item,) in db.execute(f"SELECT {table.text(column)} FROM {table.view}").fetchall() if item]
    first_row = [] if named else [column]  # With no such name, there may be no header.
    ids = without_decimals(pd.Series(first_row + ids, dtype="string"), known).tolist()
    if not named and len(table.types) > 1 and not any(map(known.__contains__, ids)):
        raise table.cannot_tell("--items_id_col")
    return ids
