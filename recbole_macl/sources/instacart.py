"""The Instacart files of 2017."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.events import Log
from recbole_macl.sources.own_tables import FOR_FILTERS
from recbole_macl.sources.recipe import Request
from recbole_macl.sources.sql import Database
from recbole_macl.sources.tables import open_table
from recbole_macl.sources.unpacking import reading


def _select(db: Database, source: Any, settings: ItemSettings, pattern: str, *columns: str) -> str:
    """A subquery for these columns of every file that matches."""
    folder = Path(source).expanduser()
    paths = sorted([*folder.glob(f"{pattern}.csv"), *folder.glob(f"{pattern}.csv.gz")])
    if not paths:
        raise UserError(f"{folder} has no {pattern}.csv. --events must be the folder of the Instacart files.")
    selects = []
    for table in (open_table(db, path, settings.encoding) for path in paths):
        cells = ", ".join(f"{table.text(table.find(name))} AS {name}" for name in columns)
        selects.append(f"SELECT {cells} FROM {table.view}")
    return f"({' UNION ALL '.join(selects)})"


def read_log(db: Database, request: Request) -> Log:
    """An order is a session. There are no dates, so orders are lined up by how far they are from their user's last.

    That keeps each user's orders in sequence. The order between users is an invention.
    """
    if request.needs_clock:
        raise UserError("Instacart has no dates, so --session_gap and --split_dates do not apply.")
    select = partial(_select, db, request.source, request.settings)
    orders = select("orders", "order_id", "user_id", "order_number")
    products = select("order_products*", "order_id", "product_id", "add_to_cart_order")
    query = f"""
        SELECT order_id AS who, product_id AS item, moment FROM {products} LEFT JOIN (
            SELECT order_id, (order_number::INT - max(order_number::INT) OVER (PARTITION BY user_id))::VARCHAR AS moment
            FROM {orders}
        ) USING (order_id) ORDER BY order_id::BIGINT, add_to_cart_order::INT"""
    return Log(query, str(request.source))


def read_items(db: Database, settings: ItemSettings, wanted: set[str] | None) -> pd.DataFrame:
    select = partial(_select, db, settings.items, settings)
    products = select("products", "product_id", "product_name", "aisle_id", "department_id")
    aisles = select("aisles", "aisle_id", "aisle")
    departments = select("departments", "department_id", "department")
    with reading(settings.items):
        return db.execute(f"""
            SELECT product_id AS id, coalesce(product_name, '') AS title,
                concat_ws('. ', product_name, nullif(aisle, 'missing'), nullif(department, 'missing')) AS text,
                '' AS image, coalesce(aisle, '') AS "{FOR_FILTERS}aisle",
                coalesce(department, '') AS "{FOR_FILTERS}department"
            FROM {products} LEFT JOIN {aisles} USING (aisle_id) LEFT JOIN {departments} USING (department_id)
        """).df()
