"""The one learning-rate schedule and stopping rule. Both follow from the history, and neither needs a horizon."""

from typing import Any

from recbole_macl.settings.train import TrainSettings

# An epoch's rate, loss, seconds, validation metrics and whatever the model reports.
Epoch = dict[str, Any]
WARM_UP_STEPS = 50


def merit(valid: dict[str, float], settings: TrainSettings) -> tuple[float, float]:
    """MRR settles ties, which are the rule when the catalogue is small."""
    return valid[settings.valid_metric], valid["mrr@20"]


def best_epoch(history: list[Epoch], settings: TrainSettings) -> int:
    """An equal score is no improvement."""
    return max(range(len(history)), key=lambda epoch: merit(history[epoch]["valid"], settings))


def next_rate(history: list[Epoch], settings: TrainSettings) -> float | None:
    """The rate of the next epoch, or None if training is over."""
    if not history:
        return settings.learning_rate
    since_best = len(history) - 1 - best_epoch(history, settings)
    if len(history) >= settings.epochs or since_best >= settings.stopping_step:
        return None
    return history[-1]["rate"] * (settings.rate_decay if since_best else 1)


def batch_size(settings: TrainSettings, examples: int) -> int:
    """By default an epoch has at least 64 steps, or it would teach too little to judge by."""
    return settings.train_batch_size or (1024 if examples > 250_000 else max(8, min(512, examples // 64)))
