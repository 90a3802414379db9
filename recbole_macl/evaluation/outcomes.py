"""Finished runs as a comparison sees them: the rank of each test session's target."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recbole_macl.data.dataset import Dataset
from recbole_macl.evaluation.cases import Cases, cases_to_test
from recbole_macl.files import read_json
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage.run_folder import HISTORY, METRICS, TEST_TOP

HEADLINE = "hit@10", "mrr@10", "hit@20", "mrr@20"


@dataclass(frozen=True)
class Outcome:
    settings: TrainSettings
    folder: Path
    error: str = ""
    metrics: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    lists: np.ndarray = field(default_factory=lambda: np.zeros((0, 20), int))  # [test sessions, 20] item numbers


def read_outcome(dataset: Dataset, settings: TrainSettings, folder: Path, error: str) -> Outcome:
    if error:
        return Outcome(settings, folder, error)
    rows = pd.read_csv(folder / TEST_TOP, dtype={"session_id": str, "item_id": str}, keep_default_na=False)
    ranks, firsts = rows["rank"].to_numpy(), rows["session_id"][rows["rank"] == 1]
    # Lists are in the test set's order. One is absent only where exclude_seen left nothing to rank.
    tested = cases_to_test(dataset, settings).rows
    listed = np.flatnonzero(pd.Index(tested.ids).isin(firsts))
    lists = np.zeros((len(tested), ranks.max(initial=20)), int)
    lists[listed[(ranks == 1).cumsum() - 1], ranks - 1] = (
        pd.Index(dataset.catalogue.ids).get_indexer(rows["item_id"]) + 1
    )
    return Outcome(settings, folder, "", read_json(folder / METRICS), read_json(folder / HISTORY), lists[:, :20])


def is_ours(model: str) -> bool:
    return model.startswith("MACL")


@dataclass(frozen=True)
class Contest:
    """All the runs on one data set."""

    name: str
    dataset: Dataset
    outcomes: list[Outcome]

    @cached_property
    def test(self) -> Cases:
        return cases_to_test(self.dataset, self.outcomes[0].settings)

    @cached_property
    def finished(self) -> dict[str, list[Outcome]]:
        """The runs of each model that never failed. A mean over the seeds that survived would flatter it."""
        failed = {outcome.settings.model for outcome in self.outcomes if outcome.error}
        models = dict.fromkeys(
            outcome.settings.model for outcome in self.outcomes if outcome.settings.model not in failed
        )
        return {model: [outcome for outcome in self.outcomes if outcome.settings.model == model] for model in models}

    @cached_property
    def reference(self) -> str | None:
        """The baseline that is best on validation or, with no baseline, the first model."""

        def validation(model: str) -> float:
            return float(np.mean([run.metrics["valid"][run.settings.valid_metric] for run in self.finished[model]]))

        baselines = [model for model in self.finished if not is_ours(model)]
        return max(baselines, key=validation) if baselines else next(iter(self.finished), None)

    @cached_property
    def training_counts(self) -> np.ndarray:
        sessions = self.dataset.sessions_up_to("valid" if self.outcomes[0].settings.refit else "train")
        return np.bincount(sessions.items, minlength=len(self.dataset.catalogue) + 1)

    def scores(self, model: str, metric: str) -> np.ndarray:
        """[test sessions, seeds]: what each session adds to a metric of HEADLINE."""
        name, k = metric.split("@")
        credit = np.ones(int(k)) if name == "hit" else 1 / np.arange(1, int(k) + 1)
        targets = self.test.rows.targets[:, None]
        return np.column_stack([(run.lists[:, : int(k)] == targets) @ credit for run in self.finished[model]])
