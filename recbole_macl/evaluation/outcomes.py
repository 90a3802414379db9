"""Finished runs as a comparison sees them: the rank of each test session's target."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recbole_macl.data.dataset import Dataset
from recbole_macl.evaluation.cases import Cases, cases_to_test
from recbole_macl.evaluation.slices import repeats
from recbole_macl.files import read_json
from recbole_macl.settings.entrants import Entrant
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage.run_folder import HISTORY, METRICS, TEST_TOP

HEADLINE = "hit@10", "mrr@10", "hit@20", "mrr@20"


@dataclass(frozen=True)
class Outcome:
    entrant: Entrant
    settings: TrainSettings
    folder: Path
    error: str = ""
    metrics: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    lists: np.ndarray = field(default_factory=lambda: np.zeros((0, 20), int))  # [test sessions, 20] item numbers


def read_outcome(dataset: Dataset, entrant: Entrant, settings: TrainSettings, folder: Path, error: str) -> Outcome:
    if error:
        return Outcome(entrant, settings, folder, error)
    rows = pd.read_csv(folder / TEST_TOP, dtype={"session_id": str, "item_id": str}, keep_default_na=False)
    ranks, firsts = rows["rank"].to_numpy(), rows["session_id"][rows["rank"] == 1]
    # Lists are in the test set's order. One is absent only where exclude_seen left nothing to rank.
    tested = cases_to_test(dataset, settings).rows
    listed = np.flatnonzero(pd.Index(tested.ids).isin(firsts))
    lists = np.zeros((len(tested), ranks.max(initial=20)), int)
    lists[listed[(ranks == 1).cumsum() - 1], ranks - 1] = (
        pd.Index(dataset.catalogue.ids).get_indexer(rows["item_id"]) + 1
    )
    return Outcome(
        entrant, settings, folder, "", read_json(folder / METRICS), read_json(folder / HISTORY), lists[:, :20]
    )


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
    def non_repeats(self) -> np.ndarray:
        """A mask over the test rows."""
        return ~repeats(self.test.rows)

    @cached_property
    def finished(self) -> dict[Entrant, list[Outcome]]:
        """The runs of each entrant that never failed. A mean over the seeds that survived would flatter it."""
        runs: dict[Entrant, list[Outcome]] = {}
        for outcome in self.outcomes:
            runs.setdefault(outcome.entrant, []).append(outcome)
        return {entrant: own for entrant, own in runs.items() if not any(run.error for run in own)}

    @cached_property
    def plain_selves(self) -> dict[Entrant, Entrant]:
        """For each reranked entrant that also ran without the reranker, that other one."""
        pairs = {entrant: replace(entrant, rerank=False) for entrant in self.finished if entrant.rerank}
        return {entrant: plain for entrant, plain in pairs.items() if plain in self.finished}

    @cached_property
    def reference(self) -> Entrant | None:
        """The baseline that is best on validation or, with no baseline, the first model."""

        def validation(entrant: Entrant) -> float:
            return float(np.mean([run.metrics["valid"][run.settings.valid_metric] for run in self.finished[entrant]]))

        baselines = [entrant for entrant in self.finished if not is_ours(entrant.model)]
        return max(baselines, key=validation) if baselines else next(iter(self.finished), None)

    @cached_property
    def training_counts(self) -> np.ndarray:
        sessions = self.dataset.sessions_up_to("valid" if self.outcomes[0].settings.refit else "train")
        return np.bincount(sessions.items, minlength=len(self.dataset.catalogue) + 1)

    def credit(self, run: Outcome, metric: str) -> np.ndarray:
        """[test rows]: what each adds to a metric of HEADLINE."""
        name, k = metric.split("@")
        by_rank = np.ones(int(k)) if name == "hit" else 1 / np.arange(1, int(k) + 1)
        return (run.lists[:, : int(k)] == self.test.rows.targets[:, None]) @ by_rank

    def scores(self, entrant: Entrant, metric: str) -> np.ndarray:
        """[test rows, seeds]"""
        return np.column_stack([self.credit(run, metric) for run in self.finished[entrant]])
