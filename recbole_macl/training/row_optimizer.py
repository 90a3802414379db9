"""An optimiser for a table of which each step touches few rows."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_DECAY = 0.999


class RowAdam(torch.optim.Optimizer):
    """Moves a row about as far as Adam would, but only when it has a gradient, which must be sparse.

    Adam's momentum spreads a rare row's move over the next steps. Here it is made at once. The mean square of a
    gradient is one number a row, and is aged by the steps that the row has missed. Rows must not repeat.
    """

    def __init__(self, tables: Iterable[Tensor], rate: float) -> None:
        super().__init__(tables, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for table in group["params"]:
            if table.grad is None:
                continue
            state, rows, gradient = self.state[table], table.grad._indices()[0], table.grad._values()
            if not state:
                state |= {"steps": 0, "mean_square": table.new_zeros(len(table)), "last": table.new_zeros(len(table))}
            state["steps"] += 1
            aged = state["mean_square"][rows] * _DECAY ** (state["steps"] - state["last"][rows])
            mean_square = aged + (1 - _DECAY) * torch.linalg.vector_norm(gradient, dim=1).square() / table.shape[1]
            state["mean_square"].index_copy_(0, rows, mean_square)
            state["last"].index_fill_(0, rows, state["steps"])
            spread = (mean_square / (1 - _DECAY ** state["steps"])).sqrt() + 1e-8
            table.index_add_(0, rows, gradient * (-group["lr"] / spread)[:, None])
