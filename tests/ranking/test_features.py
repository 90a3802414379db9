"""Every feature against plain loops over the sessions."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recbole_macl.data.batches import Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.ranking.content_neighbours import ContentNeighbours
from recbole_macl.ranking.features import describe
from recbole_macl.ranking.knowledge import Knowledge
from recbole_macl.ranking.pipeline import Reranking, Scores
from recbole_macl.ranking.retrievers import RETRIEVERS

ITEMS, NEIGHBOURS, TYPES, HOUR = 8, 3, ("view", "cart"), 3600
SESSIONS = st.lists(st.lists(st.integers(1, ITEMS), min_size=2, max_size=6), min_size=1, max_size=12)
VECTORS = torch.randn(201, 4, generator=torch.Generator().manual_seed(0))
CPU = torch.device("cpu")


def timed(lists, seconds_apart):
    sessions = Sessions.from_lists(lists)
    events = np.arange(len(sessions.items))
    return replace(sessions, times=events * seconds_apart * 10**6, types=(events % 3).astype(np.uint8))


def content_of(count=ITEMS):
    text, image = np.random.default_rng(0).normal(size=(2, count, 5))
    image[::2] = 0
    return FrozenContent({"image": image, "text": text}, count + 1)


def knowledge_of(sessions):
    known = Knowledge.without_events(content_of(), NEIGHBOURS).plus(sessions)
    return replace(known, timed=True, event_types=TYPES)


def shortlist_of(known, histories, log_probabilities):
    scores = Scores(log_probabilities.clone(), log_probabilities.amax(1, keepdim=True), VECTORS)
    return Reranking(known, list(RETRIEVERS), None, 0).shortlist(scores, histories)


def nearest_by_loop(vectors, item, count):
    cosines = (vectors @ vectors[item]).tolist()
    others = [other for other in range(len(vectors)) if other != item and cosines[other] > 0]
    return {other: cosines[other] for other in sorted(others, key=lambda other: -cosines[other])[:count]}


def by_loops(candidate, history, gaps, types, sessions, content):
    def holding(*items):
        return [session for session in sessions if set(items) <= set(session)]

    def share(item, weight):
        return 0 if item == candidate else sum(map(weight, holding(item, candidate))) / (len(holding(item)) + 2)

    def repeat_rate(item):
        return sum(session.count(item) > 1 for session in sessions) / (len(holding(item)) + 2)

    def summed(weights, values, scale=300):
        return math.log1p(scale * sum(weight * value for weight, value in zip(weights, values, strict=True)))

    ones, last = [1] * len(history), [0] * (len(history) - 1) + [1]
    recency = [1 / min(12, age) for age in range(len(history), 0, -1)]
    freshness = [1 / (1 + gap / 60) for gap in gaps]
    same = [item == candidate for item in history]
    together = [share(item, lambda session: 1) for item in history]
    discounted = [share(item, lambda session: 1 / max(2, len(set(session)))) for item in history]
    follows = [share(item, lambda session, a=item: list(pairwise(session)).count((a, candidate))) for item in history]

    def steps_between(first, second):
        return lambda s: sum(1 / (b - a) for b in range(len(s)) for a in range(b) if (s[a], s[b]) == (first, second))

    after = [share(item, steps_between(item, candidate)) for item in history]
    before = [share(item, steps_between(candidate, item)) for item in history]
    unit = VECTORS / VECTORS.norm(dim=1, keepdim=True)
    near_others = [0 if item == candidate else float(unit[item] @ unit[candidate]) for item in history]
    ages = [(len(sessions) - 1 - at) / max(1, len(sessions) - 1) for at, s in enumerate(sessions) if candidate in s]
    events = [item for session in sessions for item in session]
    days = [(len(events) - 1 - at) / 24 for at, item in enumerate(events) if item == candidate]
    cosines = [float(content.originals[item] @ content.originals[candidate]) for item in history]
    expected = {
        "history_length": math.log(len(history)),
        "history_popularity": np.mean([math.log1p(len(holding(item))) for item in history]),
        "history_repeat_rate": np.mean([repeat_rate(item) for item in history]),
        "history_distinct_share": len(set(history)) / len(history),
        "history_focus": float(unit[history].mean(0).norm()),
        "seen_first": float(same[0]),
        "steps_since_first_seen": math.log(len(history) - history.index(candidate)) if any(same) else 0,
        "nearness_last": float(unit[history[-1]] @ unit[candidate]),
        "nearness_best": max(0, *near_others),
        "nearness_recent": np.average(near_others, weights=recency),
        "nearness_close": summed(ones, np.clip(near_others, 0, None) ** 4, 10),
        "co_visits_after_last": summed(last, after),
        "co_visits_after_recent": summed(recency, after),
        "co_visits_before_last": summed(last, before),
        "co_visits_before_recent": summed(recency, before),
        "history_duration": math.log1p(gaps[0]),
        "times_seen": min(3, sum(same)),
        "is_last": float(same[-1]),
        "seen_recently": max(np.multiply(recency, same)),
        "seen_lately": max(np.multiply(freshness, same)),
        "gap_since_first_seen": max(np.log1p(gaps) * same),
        "popularity": math.log1p(len(holding(candidate))),
        "recent_popularity": math.log1p(sum(math.exp(-age / 0.3) for age in ages)),
        "newest_popularity": math.log1p(sum(math.exp(-age / 0.05) for age in ages)),
        "popularity_this_week": math.log1p(sum(math.exp(-age / 7) for age in days)),
        "popularity_today": math.log1p(sum(math.exp(-age) for age in days)),
        "repeat_rate": repeat_rate(candidate),
        "co_visits": summed(ones, together),
        "co_visits_discounted": summed(ones, discounted),
        "co_visits_recent": summed(recency, together),
        "co_visits_last": summed(last, together),
        "co_visits_lately": summed(freshness, together),
        "co_visits_squared": summed(together, together),
        "co_visits_certain": summed([math.sqrt(1 + len(holding(item))) for item in history], discounted),
        "co_visited_items": summed(ones, np.sign(together) / 100),
        "follows_last": summed(last, follows),
        "follows_recent": summed(recency, follows),
        "likeness_mean": np.mean(cosines),
        "likeness_last": cosines[-1],
        "likeness_best": max([0, *(cosine for cosine, itself in zip(cosines, same, strict=True) if not itself)]),
    }
    for number, name in enumerate(TYPES, 1):
        is_type = [kind == number for kind in types]
        expected[f"seen_as_{name}"] = min(3, sum(np.logical_and(is_type, same)))
        expected[f"co_visits_from_{name}"] = summed(is_type, together)
    for name, vectors in content.modalities.items():
        near = np.array([nearest_by_loop(vectors, item, NEIGHBOURS).get(candidate, 0) for item in history])
        expected[f"{name}_neighbour"] = summed(ones, near**2, 10)
        expected[f"{name}_twin"] = summed(ones, near**8, 10)
        expected[f"{name}_neighbour_recent"] = summed(recency, near**4, 10)
    return expected


@settings(max_examples=15)
@given(SESSIONS, st.lists(st.lists(st.integers(1, ITEMS), min_size=2, max_size=15), min_size=1, max_size=3))
def test_every_feature_against_a_loop(sessions, asked):
    known = knowledge_of(timed(sessions, HOUR))
    histories = Examples(timed(asked, 25), False, 50).histories(np.arange(len(asked)), CPU)
    logits = torch.arange(ITEMS + 1.0).sin().log_softmax(0).index_fill(0, torch.tensor(0), -torch.inf)
    shortlist = shortlist_of(known, histories, logits.repeat(len(asked), 1))
    described = {name: values.expand_as(shortlist.candidates) for name, values in describe(shortlist).items()}
    for row, session in enumerate(asked):
        history = session[:-1]
        gaps, types = (25 * np.arange(len(history)))[::-1], histories.types[row, : len(history)].tolist()
        for place, item in enumerate(shortlist.candidates[row, :ITEMS].tolist()):
            expected = by_loops(item, history, gaps, types, sessions, known.content)
            expected |= {"log_probability": float(logits[item]), "best_log_probability": float(logits.max())}
            assert {name: float(values[row, place]) for name, values in described.items()} == pytest.approx(
                expected, abs=1e-4
            )


@given(SESSIONS, SESSIONS)
def test_counts_added_later_equal_those_counted_at_once(first, later):
    sessions = timed(first + later, HOUR)
    rows = np.split(np.arange(len(sessions)), [len(first)])
    stepwise, at_once = knowledge_of(sessions.take(rows[0])).plus(sessions.take(rows[1])), knowledge_of(sessions)
    for name in ("sessions", "repeats", "by_clock"):
        torch.testing.assert_close(stepwise.popularity.tensors()[name], at_once.popularity.tensors()[name])
    for name in ("together", "discounted", "follows", "after", "before"):
        one, other = (
            torch.zeros(ITEMS + 1, ITEMS + 1).scatter_(1, table.items.long(), table.tensors()[name])
            for table in (stepwise.co_visitation, at_once.co_visitation)
        )
        torch.testing.assert_close(one, other)


@given(st.integers(1, 41))
def test_content_neighbours_against_a_sort_however_many_items_came_later(at_first):
    for vectors in content_of(40).modalities.values():
        table = ContentNeighbours.of(vectors[:at_first], 12).extended(vectors)
        for item, found in enumerate(table.items.tolist()):
            assert found == [*nearest_by_loop(vectors, item, 12), *[0] * 12][:12]


@given(SESSIONS)
def test_the_shortlist_has_no_repeats_and_holds_the_sessions_own_items_and_their_twins(sessions):
    content = FrozenContent({"text": np.tile(np.random.default_rng(0).normal(size=(100, 30)), (2, 1))}, 201)
    known = Knowledge.without_events(content, 6).plus(Sessions.from_lists(sessions))
    histories = Examples(Sessions.from_lists(sessions), False, 50).histories(np.arange(len(sessions)), CPU)
    logits = torch.arange(201.0).log().log_softmax(0).repeat(len(sessions), 1)
    for row, session in zip(shortlist_of(known, histories, logits).candidates.tolist(), sessions, strict=True):
        assert len(set(row)) == len(row) and 0 not in row and {200, *session[:-1]} <= set(row)
        assert {item + 100 for item in session[:-1]} <= set(row)
