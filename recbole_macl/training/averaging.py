"""The running mean of the weights, which is what gets validated and stored."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

_SNAPSHOTS = 16  # In an epoch.
_RECENCY = 3  # Snapshot k counts about as k to this power.


class WeightAverage:
    """Steps at a high rate scatter the weights round a good point. Their mean lies closer to it than any of them."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self.weights = weights
        self.means = {name: weight.detach().clone() for name, weight in weights.items()}

    @torch.no_grad()
    def after_step(self, epoch: int, step: int, steps: int) -> None:
        """``epoch`` counts from 0, and ``step`` from 1 to ``steps``."""
        snapshots = min(steps, _SNAPSHOTS)
        taken = step * snapshots // steps
        if taken > (step - 1) * snapshots // steps:
            share = (_RECENCY + 1) / (_RECENCY + epoch * snapshots + taken)
            for name, mean in self.means.items():
                mean.lerp_(self.weights[name], share)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """The model has the mean weights for the length of the block."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for name, mean in self.means.items():
            own = self.weights[name].clone()
            self.weights[name].copy_(mean)
            mean.copy_(own)
