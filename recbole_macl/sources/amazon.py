"""Amazon reviews and metadata in the editions of 2014, 2018 and 2023."""

import ast
import html
import json
import re
from typing import Any

import pandas as pd

from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.events import Log
from recbole_macl.sources.own_tables import MAX_TEXT_LENGTH
from recbole_macl.sources.recipe import Request
from recbole_macl.sources.sql import Database
from recbole_macl.sources.table_log import table_log
from recbole_macl.sources.tables import Table, open_table
from recbole_macl.sources.unpacking import existing, lines, reading

_ASIN_IN_LINE = re.compile(r"""["'](?:parent_)?asin["']\s*:\s*["']([^"']+)""")
_MARKUP = re.compile(r"<(script|style)\b.*?</\1>|</?[a-z!][^>]*(?:>|$)", re.I | re.S)
_TEXT_FIELDS = ("title", "brand", "store", "category", "categories", "description")


def read_log(db: Database, request: Request) -> Log:
    settings = request.settings
    table = open_table(db, request.source, settings.encoding, settings.separator, settings.columns or [])
    if not table.named_columns:
        roles = dict(zip(_ratings_columns(db, table), ("user_id", "asin", "timestamp"), strict=True))
        request = request.with_settings({"columns": [roles.get(name, name) for name in table.types]})
        table = open_table(db, request.source, settings.encoding, settings.separator, request.settings.columns)
    who = table.need(settings.user_col, ["reviewerID", "user_id"], "--user_col")
    item = table.need(settings.item_col, ["parent_asin", "asin"], "--item_col")
    time = table.need(settings.time_col, ["unixReviewTime", "timestamp", "sort_timestamp"], "--time_col")
    chosen = {"user_col": who, "item_col": item, "time_col": f"{time},none", "session_col": "none", "type_col": "none"}
    return table_log(db, table, request.with_settings(chosen))


def _ratings_columns(db: Database, table: Table) -> tuple[str, str, str]:
    """The ratings of 2014 start with the user and those of 2018 with the item. Only an ASIN is ten characters long."""
    tests = ", ".join(f"bool_and(length({table.text(name)}) = 10)" for name in table.types)
    with reading(table.label):
        answers = db.execute(f"SELECT {tests} FROM (FROM {table.view} LIMIT 1000) {table.view}").fetchall()[0]
    is_asin = {name: answer for name, answer in zip(table.types, answers, strict=True) if answer is not None}
    if len(is_asin) == 4:  # Empty columns aside.
        first, second, _, time = is_asin
        if is_asin[first] != is_asin[second]:
            return (second, first, time) if is_asin[first] else (first, second, time)
    raise UserError(f"Cannot tell the columns of {table.label}. Add a header such as user_id,asin,rating,timestamp.")


def read_items(db: Database, settings: ItemSettings, wanted: set[str] | None) -> pd.DataFrame:
    path = existing(settings.items)
    rows = []
    for number, line in enumerate(lines(path, settings.encoding), 1):
        named = _ASIN_IN_LINE.findall(line)
        if not line.strip() or (wanted is not None and named and wanted.isdisjoint(named)):
            continue
        try:
            record = _parse(line)
            item = str(record.get("parent_asin") or record["asin"])
        except ValueError, SyntaxError, KeyError, AttributeError:
            raise UserError(f"{path}, line {number}: this is not an Amazon metadata record with an ASIN.") from None
        parts = [clean(record.get(field)) for field in settings.text_cols or _TEXT_FIELDS]
        rows.append((item, parts[0], ". ".join(filter(None, parts)), _photo(record)))
    if not rows:
        raise UserError(f"No reviewed item is in {path}. Is it the metadata of the same category and edition?")
    return pd.DataFrame(rows, columns=["id", "title", "text", "image"])


def _parse(line: str) -> Any:
    return ast.literal_eval(line.strip()) if line.lstrip().startswith("{'") else json.loads(line)  # 2014: Python.


def clean(value: Any) -> str:
    """Plain text from a field that may be a nested list and hold markup or a page's script."""
    if isinstance(value, list):
        return " ".join(dict.fromkeys(filter(None, map(clean, value))))
    if not isinstance(value, str) or "getTime" in value:
        return ""
    return " ".join(html.unescape(_MARKUP.sub(" ", value[:MAX_TEXT_LENGTH])).split())


def _photo(record: dict[str, Any]) -> str:
    images = record.get("images") or {}
    main = images if isinstance(images, dict) else min(images, key=lambda image: image.get("variant") != "MAIN")
    choices = [
        main.get("large"),
        main.get("hi_res"),
        *map(record.get, ("imageURLHighRes", "imageURL", "image", "imUrl")),
    ]
    for choice in choices:
        for address in choice if isinstance(choice, list) else [choice]:
            if address and "no-img" not in address:  # A placeholder that many items share.
                return str(address)
    return ""
