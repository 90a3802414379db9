"""What a recommender answers."""

from typing import NamedTuple


class Reason(NamedTuple):
    """Why an item is listed."""

    kind: str
    item: str | None  # The session's item that the reason points to, if it points to one.
    text: str


class Recommendation(list[str]):
    """Item ids, best first."""

    __slots__ = "popular", "reasons", "scores", "titles", "unknown"
    titles: list[str]
    scores: list[float]
    # One for each item, if they were asked for with ``explain``.
    reasons: list[Reason] | None
    # The session's ids that the model does not know, and skipped.
    unknown: list[str]
    # True when it knew none of them, so that these are just the most popular items.
    popular: bool
