"""The cache of downloads, and of encoded vectors, which are kept by what they were made from."""

import atexit
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from recbole_macl.files import cache_folder


def writable_cache(name: str) -> Path:
    """A folder of the cache or, if that cannot be written to, one that lasts as long as this process."""
    folder = cache_folder().absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return _stand_in(folder)
    return folder


@cache
def _stand_in(folder: Path) -> Path:
    temporary = tempfile.mkdtemp(prefix=f"{folder.name}-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    return Path(temporary)


class VectorCache:
    """SQLite commits whole or not at all, and lets several commands share the file."""

    def __init__(self) -> None:
        try:
            self._open(writable_cache("") / "vectors.sqlite")
        except sqlite3.DatabaseError:  # The file is read-only or damaged. "" is SQLite's name for a temporary one.
            self._open("")

    def _open(self, path: Path | str) -> None:
        self.db = sqlite3.connect(path, timeout=600)
        self.db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        self.db.execute("PRAGMA user_version = 1")  # A write, so that a read-only file fails here.

    def __contains__(self, key: bytes) -> bool:
        return self.db.execute("SELECT 1 FROM vectors WHERE key = ?", [key]).fetchone() is not None

    def get(self, key: bytes) -> np.ndarray | None:
        row = self.db.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
        return np.frombuffer(row[0], np.float32) if row else None

    def put(self, entries: Iterable[tuple[bytes, np.ndarray]]) -> None:
        with self.db:
            rows = ((key, vector.astype(np.float32).tobytes()) for key, vector in entries)
            self.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def close(self) -> None:
        self.db.close()
