"""The registry of source formats."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from recbole_macl.sources import amazon, instacart, own_tables, sequences, table_log
from recbole_macl.sources.events import Log
from recbole_macl.sources.recipe import Request
from recbole_macl.sources.sql import Database


@dataclass(frozen=True)
class Format:
    read_log: Callable[[Database, Request], Log]
    # Gives the columns id, title, text and image, at least for the wanted ids.
    read_items: Callable[[Database, Any, set[str] | None], pd.DataFrame] = own_tables.read_items
    # The catalogue comes with the log, without --items.
    has_items: bool = False
    leave_one_out: bool = False


FORMATS = {
    "table": Format(table_log.read_log),
    "amazon": Format(amazon.read_log, amazon.read_items),
    "instacart": Format(instacart.read_log, instacart.read_items, has_items=True),
    "sequences": Format(sequences.read_log, leave_one_out=True),
}
