"""One step of training: the loss of a batch, its gradients, and the optimisers' move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_macl.models.scorer import Scorer


@dataclass(eq=False)
class TrainingStep:
    model: Scorer
    loss: Callable[[Interaction], Tensor]
    optimizers: Sequence[torch.optim.Optimizer]
    amp: bool  # Whether to multiply in bfloat16.
    clipped: Sequence[Tensor]  # The weights whose gradients may together be at most `longest_gradient` long.
    longest_gradient: float | None

    def set_rate(self, rate: float) -> None:
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = rate

    def take(self, batch: Interaction) -> Tensor:
        """The batch's loss, which stays on the device."""
        with torch.autocast(self.model.device.type, torch.bfloat16, enabled=self.amp):
            loss = self.loss(batch)
        loss.backward()
        if self.longest_gradient:
            torch.nn.utils.clip_grad_norm_(self.clipped, self.longest_gradient)
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach().sum()
