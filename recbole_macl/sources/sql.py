"""The scratch database, and users' text as part of a query."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from recbole_macl.files import scratch_folder

Database = duckdb.DuckDBPyConnection


@contextmanager
def database() -> Iterator[Database]:
    """A scratch database that spills to the disk instead of filling the memory."""
    with scratch_folder() as spill:
        config: dict[str, Any] = {
            "temp_directory": str(spill),
            "memory_limit": "1500MB",
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield db


def small_database() -> Database:
    """One in memory that may stay open. It starts no thread, so a process can fork with it, and it opens no file."""
    db = duckdb.connect(config={"threads": 1, "enable_external_access": False, "autoinstall_known_extensions": False})
    return db.execute("SET GLOBAL TimeZone = 'UTC'")


def first_row(db: Database, query: str) -> tuple[Any, ...]:
    """Empty if the query has no rows."""
    return next(iter(db.execute(f"FROM ({query}) LIMIT 1").fetchall()), ())


def scratch_of(db: Database) -> Path:
    return Path(first_row(db, "SELECT current_setting('temp_directory')")[0])


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def literals(texts: Iterable[object]) -> str:
    return f"[{', '.join(map(literal, texts))}]::VARCHAR[]"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_argument(path: Path) -> str:
    """The path as no pattern and no source of columns."""
    return literal(re.sub(r"([*?\[])", r"[\1]", str(path.absolute()))) + ", hive_partitioning = false"
