"""One sequence a line: a user, then the user's items in order."""

import re

import pyarrow as pa

from recbole_macl.errors import UserError
from recbole_macl.sources.events import Log
from recbole_macl.sources.recipe import Request
from recbole_macl.sources.sql import Database
from recbole_macl.sources.unpacking import existing, lines


def read_log(db: Database, request: Request) -> Log:
    path = existing(request.source)
    sequences: dict[str, list[str]] = {}
    for number, line in enumerate(lines(path, request.settings.encoding), 1):
        if cells := re.findall(r"[^\s,;]+", line):
            if cells[0] in sequences:
                raise UserError(
                    f"{path}, line {number}: user {cells[0]} has a line already. A line starts with its user."
                )
            sequences[cells[0]] = cells[1:]
    columns = pa.array(sequences, pa.string()), pa.array(sequences.values(), pa.list_(pa.string()))
    db.register("sequences", pa.table(columns, names=["who", "items"]))
    return Log("SELECT who, unnest(items) AS item FROM sequences", str(path))
