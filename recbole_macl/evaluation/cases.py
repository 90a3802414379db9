"""What is scored of a split: each session's last item, or every item after its first."""

from dataclasses import dataclass

import numpy as np

from recbole_macl.data.dataset import Dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.settings.train import TrainSettings


@dataclass(frozen=True)
class Cases:
    rows: Sessions  # A history and then its target. Under targets=all its id is "<session>:<length of the history>".
    sessions: np.ndarray  # [rows], the number of the session that each row comes from.
    session_ids: np.ndarray  # [rows], and its id.


def cases_of(sessions: Sessions, every_prefix: bool) -> Cases:
    if not every_prefix:
        return Cases(sessions, np.arange(len(sessions)), sessions.ids)
    targets = np.delete(np.arange(len(sessions.items)), sessions.offsets[:-1])
    owners = sessions.owners[targets]
    firsts = sessions.offsets[owners]
    lengths = targets - firsts + 1
    events = np.repeat(firsts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    ids = [f"{name}:{length - 1}" for name, length in zip(sessions.ids[owners], lengths.tolist(), strict=True)]
    return Cases(sessions.regrouped(np.array(ids, dtype=object), events, lengths), owners, sessions.ids[owners])


def scores_every_prefix(dataset: Dataset, settings: TrainSettings) -> bool:
    every_prefix = (settings.targets or dataset.manifest.get("targets")) == "all"
    if every_prefix and dataset.leave_one_out:
        raise UserError("targets=all would score items that were trained on, since this data set is leave-one-out.")
    return every_prefix


def even_sample(sessions: Sessions, every_prefix: bool, most_rows: int) -> Sessions:
    """Whole sessions, evenly spread, that make about so many rows at most."""
    rows = len(sessions.items) - len(sessions) if every_prefix else len(sessions)
    count = len(sessions) if rows <= most_rows else max(1, len(sessions) * most_rows // rows)
    return sessions.take(np.linspace(0, len(sessions) - 1, count).round().astype(int))


def cases_to_validate(dataset: Dataset, settings: TrainSettings) -> Cases:
    every_prefix = scores_every_prefix(dataset, settings)
    return cases_of(even_sample(dataset.valid, every_prefix, settings.valid_sessions), every_prefix)


def cases_to_test(dataset: Dataset, settings: TrainSettings) -> Cases:
    return cases_of(dataset.test, scores_every_prefix(dataset, settings))
