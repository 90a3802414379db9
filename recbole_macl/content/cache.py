"""Encoded vectors, kept by what they were made from."""

import sqlite3
from collections.abc import Iterable

import numpy as np

from recbole_macl.files import cache_folder


class VectorCache:
    """SQLite commits whole or not at all, and lets several commands share the file."""

    def __init__(self) -> None:
        cache_folder().mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(cache_folder() / "vectors.sqlite", timeout=600)
        self.db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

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
