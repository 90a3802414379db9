"""A log's events as numbers, with a count of every row that was dropped on the way."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

DAY = 86_400_000_000
_WORTH_A_DATABASE = 100_000  # DuckDB sorts twice as fast as NumPy and on every core, but takes a while to start.


def whole_days(times: pd.Series | np.ndarray) -> bool:
    """Whether all are midnight, in any zone and in summer or winter."""
    clocks = pd.Series(times).dropna() % DAY
    return bool(len(clocks)) and bool((clocks % (DAY // 48) == 0).all()) and clocks.nunique() <= 2


@dataclass
class Events:
    """Columns of equal length.

    Always there: ``row`` in the log, ``who``, ``item``, and ``time`` in microseconds (0 if the log has none).
    Perhaps there: ``user``, ``type``, ``part`` for the file, and ``finer``, which orders equal times.
    """

    columns: dict[str, np.ndarray]
    # What the numbers of who, item, user and type stand for. -1 stands for no value.
    names: dict[str, np.ndarray] = field(default_factory=dict)
    timed: bool = False
    # Whether the times are dates rather than counters.
    clock: bool = False
    # Whether each session was one line of the log.
    by_line: bool = False
    dropped: Counter[str] = field(default_factory=Counter)

    def __len__(self) -> int:
        return len(self["row"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def take(self, places: Any) -> None:
        """Keep the events at these places, or where this mask is set."""
        for name, column in self.columns.items():
            self.columns[name] = column[places]

    def drop(self, unwanted: np.ndarray, reason: str) -> None:
        if unwanted.any():
            self.dropped[reason] += int(unwanted.sum())
            self.take(~unwanted)

    def sort(self, *names: str) -> None:
        """By those of these columns that exist. Equal events keep their order."""
        keys = {name: self[name] for name in names if name in self} | {"place": np.arange(len(self))}
        if len(self) < _WORTH_A_DATABASE:
            self.take(np.lexsort(list(keys.values())[::-1]))
            return
        with duckdb.connect() as db:
            in_order = db.from_arrow(pa.table(keys)).sort(*keys)
            self.take(in_order.select("place").fetchnumpy()["place"])

    def begins(self, *names: str) -> np.ndarray:
        """Where an event differs from the one before in any of these columns that exist."""
        differs = np.arange(len(self)) == 0
        for name in filter(self.__contains__, names):
            differs[1:] |= self[name][1:] != self[name][:-1]
        return differs
