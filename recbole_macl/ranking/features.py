"""What the reranker knows of each candidate. A new feature is a function under ``@features``.

A function gives named tensors, each [B, C] or, if it describes the whole session, [B, 1]. It gives none where the data
set lacks what it needs. A stored reranker names its inputs, so the meaning of a name must never change.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import embedding, normalize

from recbole_macl.ranking.shortlist import Shortlist, weighted_sum

Features = dict[str, Tensor]
FEATURES: list[Callable[[Shortlist], Features]] = []
_MOST_TYPES = 6


def features(function: Callable[[Shortlist], Features]) -> Callable[[Shortlist], Features]:
    FEATURES.append(function)
    return function


def describe(shortlist: Shortlist) -> Features:
    return {name: values for function in FEATURES for name, values in function(shortlist).items()}


def _log1p(values: Tensor) -> Tensor:
    """Torch's own takes eight times as long on a CPU, for a precision near 0 that no feature needs."""
    return (1 + values).log_()


def _products(history: Tensor, candidates: Tensor) -> Tensor:
    """[B, L, d] and [B, C, d] -> [B, L, C]. A CPU is several times as fast with the long side first."""
    return (candidates @ history.mT).mT


def _on_log_scale(shares: Features, scale: float = 300) -> Features:
    return {name: _log1p(scale * values) for name, values in shares.items()}


@features
def scorer(shortlist: Shortlist) -> Features:
    return {"log_probability": shortlist.log_probabilities, "best_log_probability": shortlist.best_log_probability}


@features
def session(shortlist: Shortlist) -> Features:
    lengths = shortlist.histories.lengths[:, None].float()
    table, history = shortlist.known.popularity, shortlist.histories.items
    sessions, copies = table.sessions[history], (history[:, :, None] == history[:, None]).float().sum(2)
    return {
        "history_length": lengths.log(),
        "history_popularity": sessions.log1p().sum(1, keepdim=True) / lengths,
        "history_repeat_rate": (table.repeats[history] / (sessions + 2)).sum(1, keepdim=True) / lengths,
        "history_distinct_share": (shortlist.real / copies).sum(1, keepdim=True) / lengths,
    }


@features
def repeats(shortlist: Shortlist) -> Features:
    """Whether the session holds the candidate already, and how many steps ago."""
    steps_ago = shortlist.real.sum(1, keepdim=True) - shortlist.real.cumsum(1)
    return {
        "times_seen": shortlist.is_same.sum(1).clamp_max(3),
        "is_last": weighted_sum(shortlist.last, shortlist.is_same),
        "seen_recently": (shortlist.recency[:, :, None] * shortlist.is_same).amax(1),
        "seen_first": shortlist.is_same[:, 0],
        "steps_since_first_seen": (steps_ago.log1p()[:, :, None] * shortlist.is_same).amax(1),
    }


@features
def nearness(shortlist: Shortlist) -> Features:
    """Cosines between the candidate and the history's items, in the scorer's own vectors."""
    if shortlist.vectors is None:
        return {}
    history = normalize(embedding(shortlist.histories.items, shortlist.vectors), dim=2) * shortlist.real[:, :, None]
    candidates = embedding(shortlist.candidates, shortlist.vectors)
    cosines = _products(history, candidates) / candidates.norm(dim=2).clamp_min(1e-12)[:, None]
    to_others, recency = cosines * (1 - shortlist.is_same), shortlist.recency
    squares = to_others.relu() * to_others
    return {
        "nearness_last": weighted_sum(shortlist.last, cosines),
        "nearness_best": to_others.amax(1).relu(),
        "nearness_recent": weighted_sum(recency / recency.sum(1, keepdim=True), to_others),
        "nearness_close": _log1p(10 * (squares * squares).sum(1)),
        "history_focus": history.sum(1).norm(dim=1, keepdim=True) / shortlist.histories.lengths[:, None],
    }


@features
def popularity(shortlist: Shortlist) -> Features:
    table, candidates = shortlist.known.popularity, shortlist.candidates
    sessions, recent = table.sessions[candidates], _log1p(embedding(candidates, table.recent))
    return {
        "popularity": _log1p(sessions),
        "recent_popularity": recent[..., 0],
        "newest_popularity": recent[..., 1],
        "repeat_rate": table.repeats[candidates] / (sessions + 2),
    }


@features
def co_visitation(shortlist: Shortlist) -> Features:
    """Shares of each history item's sessions that hold the candidate, summed over the history in several ways."""
    table, together = shortlist.known.co_visitation, shortlist.together
    discounted, follows = shortlist.shares(table.discounted), shortlist.shares(table.follows)
    after, before = shortlist.shares(table.after), shortlist.shares(table.before)
    certainty = (1 + shortlist.known.popularity.sessions[shortlist.histories.items]).sqrt()
    return _on_log_scale(
        {
            "co_visits": together.sum(1),
            "co_visits_discounted": discounted.sum(1),
            "co_visits_recent": weighted_sum(shortlist.recency, together),
            "co_visits_last": weighted_sum(shortlist.last, together),
            "follows_last": weighted_sum(shortlist.last, follows),
            "follows_recent": weighted_sum(shortlist.recency, follows),
            "co_visits_after_last": weighted_sum(shortlist.last, after),
            "co_visits_after_recent": weighted_sum(shortlist.recency, after),
            "co_visits_before_last": weighted_sum(shortlist.last, before),
            "co_visits_before_recent": weighted_sum(shortlist.recency, before),
            "co_visits_squared": (together * together).sum(1),
            "co_visits_certain": weighted_sum(certainty, discounted),
            "co_visited_items": together.sign().sum(1) / 100,
        }
    )


@features
def likeness(shortlist: Shortlist) -> Features:
    """The cosine of the candidate's content with the history's, summed over the modalities."""
    content, histories = shortlist.known.content, shortlist.histories
    if not content.widths:
        return {}
    cosines = _products(*(embedding(items, content.originals) for items in (histories.items, shortlist.candidates)))
    return {
        "likeness_mean": cosines.sum(1) / histories.lengths[:, None],
        "likeness_last": weighted_sum(shortlist.last, cosines),
        "likeness_best": (cosines * (1 - shortlist.is_same)).amax(1).relu(),
    }


@features
def content_neighbours(shortlist: Shortlist) -> Features:
    """Only where the candidate is among a history item's nearest. Higher powers keep only the closest."""
    sums, history = {}, shortlist.histories.items
    for modality, table in shortlist.known.neighbours.items():
        squares = shortlist.spread(shortlist.places_of(table.items[history]), table.cosines[history] ** 2)
        fourth = squares * squares
        sums[f"{modality}_neighbour"] = squares.sum(1)
        sums[f"{modality}_twin"] = (fourth * fourth).sum(1)
        sums[f"{modality}_neighbour_recent"] = weighted_sum(shortlist.recency, fourth)
    return _on_log_scale(sums, 10)


@features
def clock(shortlist: Shortlist) -> Features:
    """Gaps are measured back from the history's last event. The time of the next one is not known."""
    if not shortlist.known.timed:
        return {}
    gaps = shortlist.histories.gaps
    freshness = shortlist.real / (1 + gaps / 60)
    by_clock = _log1p(embedding(shortlist.candidates, shortlist.known.popularity.by_clock))
    return {
        "popularity_this_week": by_clock[..., 0],
        "popularity_today": by_clock[..., 1],
        "history_duration": gaps.amax(1, keepdim=True).log1p(),
        "seen_lately": (freshness[:, :, None] * shortlist.is_same).amax(1),
        "gap_since_first_seen": (gaps.log1p()[:, :, None] * shortlist.is_same).amax(1),
    } | _on_log_scale({"co_visits_lately": weighted_sum(freshness, shortlist.together)})


@features
def event_types(shortlist: Shortlist) -> Features:
    """How the history's items were touched, for the data set's first six types."""
    described, names = {}, shortlist.known.event_types[:_MOST_TYPES]
    for number, name in enumerate(names if len(names) > 1 else (), 1):
        is_type = (shortlist.histories.types == number).float()
        described[f"seen_as_{name}"] = weighted_sum(is_type, shortlist.is_same).clamp_max(3)
        described |= _on_log_scale({f"co_visits_from_{name}": weighted_sum(is_type, shortlist.together)})
    return described


def stacked(described: Features, names: list[str], candidates: Tensor) -> Tensor:
    """[B, C, F], these features in this order."""
    return torch.stack([described[name].expand_as(candidates) for name in names]).movedim(0, 2)
