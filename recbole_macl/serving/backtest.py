"""The lists that a run would have served for a log's sessions, held against what came next."""

from dataclasses import replace
from typing import Any

import numpy as np

from recbole_macl.data.log_sessions import LogSessions
from recbole_macl.data.repeats import collapsed
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.evaluation.cases import cases_of
from recbole_macl.evaluation.judge import Judge
from recbole_macl.progress import note
from recbole_macl.ranking.lists import Filters
from recbole_macl.serving.snapshot import Snapshot
from recbole_macl.settings.train import TrainSettings

_UNKNOWN = -1  # A target that is in no list. 0 would match the end of a short one.


def backtest(
    snapshot: Snapshot, settings: TrainSettings, log: LogSessions, every_prefix: bool, exclude_seen: bool | None
) -> tuple[dict[str, Any], np.ndarray]:
    """The run's and popularity's metrics with some counts; and which of the log's events were the targets."""
    vocabulary, pipeline = snapshot.vocabulary, snapshot.pipeline
    sessions = log.numbered_as(vocabulary.ids, vocabulary.event_types)
    if not sessions.items.any():
        note(f"The run knows no item of the log, whose ids are like {log.item_ids[0]!r}. Check --item_col.")
    events = replace(sessions, items=np.arange(len(sessions.items))).take(sessions.lengths > 1)
    if not len(events):
        raise UserError("No session of the log has two events, so there is nothing to predict. Check --session_col.")
    rows = cases_of(events, every_prefix).rows
    target_events, rows = rows.targets, replace(rows, items=sessions.items[rows.items])
    asked = _as_served(rows)
    if pipeline.exclude_last:
        asked = collapsed(asked, vocabulary.event_types)
    seen = pipeline.exclude_seen if exclude_seen is None else exclude_seen
    k, judge = max(settings.list_lengths), Judge(settings, snapshot.counts)
    truth = replace(rows, items=np.where(rows.items > 0, rows.items, _UNKNOWN))
    scores = {
        "test": judge.measure(snapshot.lists(asked, k, Filters(seen)).items, truth),
        "popularity": judge.measure(_popular_lists(snapshot, asked, k, seen), truth),
        "exclude_seen": seen,
        "cases": len(rows),
        "unknown_targets": int((rows.targets == 0).sum()),
        "unknown_histories": int((asked.lengths == 1).sum()),
    }
    return scores, target_events


def _as_served(rows: Sessions) -> Sessions:
    """Each history's known items, and a 0 in the target's place."""
    is_target = np.zeros(len(rows.items), bool)
    is_target[rows.offsets[1:] - 1] = True
    return replace(rows, items=rows.items * ~is_target).only(is_target | (rows.items > 0))


def _popular_lists(snapshot: Snapshot, asked: Sessions, k: int, exclude_seen: bool) -> np.ndarray:
    """Without those of the session's own items that the run leaves out too."""
    is_last = np.append(asked.items[1:] == 0, False)
    ruled_out = asked.only((asked.items > 0) & (exclude_seen | (is_last & snapshot.pipeline.exclude_last)))
    return snapshot.lists(asked.only(asked.items == 0), k, Filters(by_session=ruled_out)).items
