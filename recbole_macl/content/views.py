"""From a source of raw vectors to the matrices of ``.itememb``."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from recbole_macl.content.embedder import Projection

_PCA_SAMPLE = 50_000
_ITEMS_AT_ONCE = 20_000


class RawVectors(Protocol):
    @property
    def views(self) -> list[str]:
        """The original first."""

    def vectors(self, view: str, rows: Iterable[int]) -> tuple[list[int], np.ndarray]:
        """Those of ``rows`` that have the view, and their vectors."""


@dataclass(frozen=True)
class ReadyMade:
    """A user's own vectors: an original with no augmented views."""

    views: list[str]
    matrix: np.ndarray
    places: np.ndarray  # Each item's row of the matrix, or -1.

    def vectors(self, view: str, rows: Iterable[int]) -> tuple[list[int], np.ndarray]:
        wanted = np.fromiter(rows, np.int64)
        wanted = wanted[self.places[wanted] >= 0]
        wanted = wanted[self.matrix[self.places[wanted]].any(1)]
        return wanted.tolist(), self.matrix[self.places[wanted]]


def fit_projection(raw: RawVectors, training_rows: np.ndarray, width: int) -> Projection | None:
    """PCA of the training items' originals, or None if they do not differ."""
    _, vectors = raw.vectors(raw.views[0], training_rows[:: len(training_rows) // _PCA_SAMPLE + 1].tolist())
    return Projection.fit(vectors, width) if len(vectors) > 1 and (vectors != vectors[0]).any() else None


def project_views(raw: RawVectors, count: int, projection: Projection) -> dict[str, np.ndarray]:
    views = {view: np.zeros((count, len(projection.components)), np.float32) for view in raw.views}
    for view, matrix in views.items():
        for start in range(0, count, _ITEMS_AT_ONCE):
            rows, vectors = raw.vectors(view, range(start, min(start + _ITEMS_AT_ONCE, count)))
            if rows:
                matrix[rows] = projection(vectors)
    return views
