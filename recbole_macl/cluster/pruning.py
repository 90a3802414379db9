"""Which trials are stopped early."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ray.tune.schedulers import FIFOScheduler


def best_case(scores: Sequence[float], epochs: int, patience: int) -> float:
    """Where a trial would end if every epoch left gained as much as the best of its last ``patience`` did.

    ``scores`` are its best so far, after each epoch. Nothing is ruled out before it has shown that many gains.
    """
    if len(scores) <= patience:
        return np.inf
    return scores[-1] + (epochs - len(scores)) * np.diff(scores)[-patience:].max()


class Pruner(FIFOScheduler):
    """Stops a trial that cannot catch up with the leader, however it ranks for now.

    Successive halving compares trials at the same epoch, and so loses those with a low rate or much dropout, which
    start slowly and often end best. The defaults are spared, so that a search never ends below a plain run.
    """

    def __init__(self, spared: Callable[[dict[str, Any]], bool]) -> None:
        super().__init__()
        self.spared, self.leader = spared, 0.0
        self.scores: dict[str, list[float]] = defaultdict(list)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        if result["over"]:  # A last score may include the reranker, and is no bar for a scorer alone.
            return self.CONTINUE
        scores = self.scores[trial.trial_id]
        scores[result["epoch"] - 1 :] = [result["score"]]  # A trial whose worker died starts over.
        self.leader = max(self.leader, result["score"])
        hopeless = best_case(scores, result["most_epochs"], result["patience"]) < self.leader
        return self.STOP if hopeless and not self.spared(trial.config) else self.CONTINUE
