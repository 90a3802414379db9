"""A data set in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import pyarrow as pa

from recbole_macl.data.sessions import Sessions


@dataclass(frozen=True)
class Catalogue:
    """The items that every model ranks. Item number ``i`` is at index ``i - 1``. An absent title or image is ``""``."""

    ids: list[str]
    titles: list[str]
    images: list[str]
    # The user's other columns, such as a category or a price, as text. Filters read them.
    columns: dict[str, pa.Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def only(self, kept: np.ndarray) -> Self:
        """The items where this mask is set."""
        ids, titles, images = (list(compress(cells, kept)) for cells in (self.ids, self.titles, self.images))
        return type(self)(ids, titles, images, {name: cells.filter(kept) for name, cells in self.columns.items()})

    def plus(self, later: Self) -> Self:
        """Every item keeps its place, and new ones follow. ``later``'s cells count, but for a blank title or image."""
        places = {item: place for place, item in enumerate(dict.fromkeys([*self.ids, *later.ids]))}
        rows = np.array([places[item] for item in later.ids], np.int64)

        def merged(old: Sequence[str], new: Sequence[str], blanks: bool) -> list[str]:
            cells, given = np.array([*old, *[""] * (len(places) - len(old))], object), np.array(new, object)
            chosen = np.flatnonzero((given != "") | blanks)
            cells[rows[chosen]] = given[chosen]
            return cells.tolist()

        columns = {}
        for name in self.columns | later.columns:
            both: list[list[str]] = [one.columns.get(name, pa.array([])).to_pylist() for one in (self, later)]
            columns[name] = pa.array(merged(both[0], both[1], True), pa.string())
        titles, images = merged(self.titles, later.titles, False), merged(self.images, later.images, False)
        return type(self)(list(places), titles, images, columns)


@dataclass(frozen=True)
class Dataset:
    catalogue: Catalogue
    train: Sessions
    valid: Sessions
    test: Sessions
    # View name -> [items, width] float32 in the catalogue's order. A row of zeros means that the item lacks the view.
    views: dict[str, np.ndarray] = field(default_factory=dict)
    manifest: dict[str, Any] = field(default_factory=dict)
    # The bytes of the EMBEDDER file, if the views came from encoders.
    embedder: bytes | None = None
    # A hash of the files that it was loaded from.
    fingerprint: str = ""

    @property
    def event_types(self) -> list[str]:
        """The names that ``Sessions.types`` counts from 1."""
        return self.manifest.get("event_types", [])

    @property
    def recipe(self) -> dict[str, Any]:
        """How ``convert`` read the log, as plain data. Empty for older data sets and those made by hand."""
        return self.manifest.get("recipe", {})

    @property
    def collapses_repeats(self) -> bool:
        """Whether an item repeated at once became one event, so that no target is the item before it."""
        return self.manifest.get("repeats") == "collapse"

    @property
    def leave_one_out(self) -> bool:
        """Whether the splits hold the same sequences, each time one item longer."""
        return bool(self.manifest.get("leave_one_out"))

    def earlier(self) -> Self:
        """The data set as it was one split before: the newest of the training events are its validation."""
        train = self.train
        if self.leave_one_out:
            valid = train.take(train.lengths > 2)
            return replace(self, train=valid.only(np.diff(valid.owners, append=-1) == 0), valid=valid, test=self.valid)
        older, newer = np.split(np.arange(len(train)), [len(train) - min(len(self.valid), len(train) // 2)])
        return replace(self, train=train.take(older), valid=train.take(newer), test=self.valid)

    def sessions_up_to(self, split: str) -> Sessions:
        """Every session from the start to the end of ``split``, each once."""
        sessions = self.train
        for later in {"train": [], "valid": [self.valid], "test": [self.valid, self.test]}[split]:
            if self.leave_one_out:
                longer = set(later.ids)
                sessions = sessions.take(np.array([name not in longer for name in sessions.ids], dtype=bool))
            sessions = Sessions.joined([sessions, later])
        return sessions
