"""A running average of a model's weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


class WeightAverage:
    UPDATES_AN_EPOCH = 16

    def __init__(self, model: torch.nn.Module, epochs: float) -> None:
        """The average forgets with a time constant of ``epochs``. With 0 it holds nothing and does nothing."""
        self.epochs = epochs
        self.live = {name: weight for name, weight in model.named_parameters() if epochs and weight.requires_grad}
        self.mean = {name: weight.detach().clone() for name, weight in self.live.items()}

    @torch.no_grad()
    def update(self, epoch: int, step: int, steps: int) -> None:
        """Call it after every step. Early on the time constant is shorter, so that the random start fades fast."""
        interval = max(1, steps // self.UPDATES_AN_EPOCH)
        if self.live and (steps - 1 - step) % interval == 0:
            horizon = min(self.epochs, (epoch + (step + 1) / steps) / 3)
            for name, weight in self.live.items():
                self.mean[name].lerp_(weight, min(1, interval / steps / horizon))

    @contextmanager
    def applied(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for name, weight in self.live.items():
            weight.data, self.mean[name] = self.mean[name], weight.data
