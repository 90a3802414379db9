"""The one learning-rate schedule and stopping rule. Both follow from the history, and neither needs a horizon."""

import itertools
from typing import Any

from recbole_macl.settings.train import TrainSettings

# An epoch's rate, loss, seconds, validation metrics and whatever the model reports.
Epoch = dict[str, Any]
WARM_UP_STEPS = 50
_LEAST_GAIN = 1.01


def best_epoch(history: list[Epoch], settings: TrainSettings) -> int:
    """An equal score is no improvement."""
    return max(range(len(history)), key=lambda epoch: settings.merit(history[epoch]["valid"]))


def chosen_rates(history: list[Epoch], settings: TrainSettings) -> list[float]:
    """Those of the epochs up to the best, for another model to replay."""
    return [epoch["rate"] for epoch in history[: best_epoch(history, settings) + 1]]


def _stalled(history: list[Epoch], settings: TrainSettings) -> bool:
    """Whether the last epoch failed to better the best before it by 1%, in the validation metric or in MRR."""
    if len(history) < 2:
        return False
    best, last = (settings.merit(history[at]["valid"]) for at in (best_epoch(history[:-1], settings), -1))
    return last <= best or all(new <= old * _LEAST_GAIN for new, old in zip(last, best, strict=True))


def next_rate(history: list[Epoch], settings: TrainSettings) -> float | None:
    """The rate of the next epoch, or None if training is over."""
    if not history:
        return settings.learning_rate
    stalls = next(count for count in itertools.count() if not _stalled(history[: len(history) - count], settings))
    if len(history) >= settings.epochs or stalls >= settings.stopping_step:
        return None
    return history[-1]["rate"] * (settings.rate_decay if stalls else 1)


def batch_size(settings: TrainSettings, examples: int) -> int:
    """By default an epoch has at least 64 steps, or it would teach too little to judge by."""
    return settings.train_batch_size or (1024 if examples > 250_000 else max(8, min(512, examples // 64)))
