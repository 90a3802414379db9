"""A data set in memory."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recbole_macl.data.sessions import Sessions


@dataclass(frozen=True)
class Catalogue:
    """The items that every model ranks. Item number ``i`` is at index ``i - 1``. An absent title or image is ``""``."""

    ids: list[str]
    titles: list[str]
    images: list[str]

    def __len__(self) -> int:
        return len(self.ids)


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

    def sessions_up_to(self, split: str) -> Sessions:
        """Every session from the start to the end of ``split``, each once."""
        sessions = self.train
        for later in {"train": [], "valid": [self.valid], "test": [self.valid, self.test]}[split]:
            if self.leave_one_out:
                longer = set(later.ids)
                sessions = sessions.take(np.array([name not in longer for name in sessions.ids], dtype=bool))
            sessions = Sessions.joined([sessions, later])
        return sessions
