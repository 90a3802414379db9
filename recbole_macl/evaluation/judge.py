"""The one evaluator of all models."""

from collections.abc import Sequence

import numpy as np
import torch
from recbole.evaluator import Evaluator

from recbole_macl.adapt.config import recbole_config
from recbole_macl.data.sessions import Sessions
from recbole_macl.evaluation.metrics import measure
from recbole_macl.ranking.lists import Filters, rank
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.settings.train import TrainSettings

Metrics = dict[str, float]


class Judge:
    """``counts`` [N] are each item's training events, which some metrics read."""

    def __init__(self, settings: TrainSettings, counts: np.ndarray) -> None:
        self.settings, self.counts = settings, counts
        self.evaluator = Evaluator(recbole_config(settings, torch.device("cpu")))

    def lists(self, pipeline: Pipeline, sessions: Sessions, exclude_seen: Sequence[bool]) -> list[np.ndarray]:
        """[sessions, k] for each of ``exclude_seen``, in which False must come before True."""
        settings, filters = self.settings, [Filters(seen) for seen in exclude_seen]
        k, size, show = max(settings.list_lengths), settings.eval_batch_size, settings.show_progress
        return [one.items for one in rank(pipeline, sessions, k, *filters, batch_size=size, show=show)]

    def measure(self, lists: np.ndarray, sessions: Sessions) -> Metrics:
        return measure(self.evaluator, lists, sessions.targets, self.counts)

    def evaluate(self, pipeline: Pipeline, sessions: Sessions) -> tuple[Metrics, np.ndarray]:
        """The metrics, and the lists that they were measured on."""
        (lists,) = self.lists(pipeline, sessions, [pipeline.exclude_seen])
        return self.measure(lists, sessions), lists

    def choose(self, lists: Sequence[np.ndarray], sessions: Sessions, choices: Sequence[bool]) -> tuple[Metrics, bool]:
        """The better of the lists' metrics, and its value of exclude_seen. A tie keeps the seen items."""
        scored = zip((self.measure(one, sessions) for one in lists), choices, strict=True)
        return max(scored, key=lambda pair: self.settings.merit(pair[0]))
