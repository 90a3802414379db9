"""Which trials are stopped early."""

from collections.abc import Callable
from typing import Any

from ray.tune.schedulers import ASHAScheduler


class Pruner(ASHAScheduler):
    """ASHA, except that a spared trial runs to its end. Its scores still set the bar for the others.

    The defaults are spared. A quick learner that reported first would otherwise stop them, and the search could end
    below a plain run.
    """

    def __init__(self, spared: Callable[[dict[str, Any]], bool]) -> None:
        super().__init__("epoch", max_t=100_000, grace_period=1, reduction_factor=3)
        self.spared = spared

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        if result.get("over"):  # A last score may include the reranker, and is no bar for a scorer alone.
            return self.CONTINUE
        decision = super().on_trial_result(tune_controller, trial, result)
        return self.CONTINUE if self.spared(trial.config) else decision
