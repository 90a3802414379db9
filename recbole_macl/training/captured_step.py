"""A training step as a CUDA graph. A step is hundreds of small kernels, which take longer to launch than to run."""

import gc
from collections.abc import Hashable

import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_macl.training.row_optimizer import RowAdam
from recbole_macl.training.step import TrainingStep


class CapturedStep(TrainingStep):
    """It computes what the plain step does.

    A graph is bound to one shape of batch and one of the model's variants. Each pair runs in the plain way the first
    time, which sets up the optimisers' state. It is captured the second time, and replayed from then on.
    """

    def __init__(self, plain: TrainingStep) -> None:
        super().__init__(**vars(plain))
        self._met: set[Hashable] = set()
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Interaction]] = {}
        # Graphs never run at the same time, so they share their memory.
        self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream(self.model.device)
        self._rate, self._loss = (torch.zeros((), device=self.model.device) for _ in range(2))
        self._tell_optimizers(lr=self._rate)

    @staticmethod
    def suits(plain: TrainingStep) -> bool:
        declared = vars(type(plain.model)).get("capturable", False)
        known = all(isinstance(optimizer, torch.optim.Adam | RowAdam) for optimizer in plain.optimizers)
        return plain.model.device.type == "cuda" and declared and known

    def set_rate(self, rate: float) -> None:
        self._rate.fill_(rate)

    def take(self, batch: Interaction, last: bool = False) -> Tensor:
        with self.model.one_variant() as variant:
            key = variant, *(values.shape for values in batch.interaction.values())
            if last or key not in self._met:  # What a model notes of its latest step, a replay would not renew.
                self._met.add(key)
                return super().take(batch)
            if key not in self.graphs:
                self.graphs[key] = self._capture(batch), batch
        graph, inputs = self.graphs[key]
        for name, values in batch.interaction.items():
            inputs[name].copy_(values)
        graph.replay()
        return self._loss

    def _capture(self, inputs: Interaction) -> torch.cuda.CUDAGraph:
        graph, collecting = torch.cuda.CUDAGraph(), gc.isenabled()
        gc.disable()  # Freeing an earlier run's graph in the middle would break the capture.
        self._tell_optimizers(capturable=True)
        try:
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                self._loss.copy_(super().take(inputs))
        finally:
            self._tell_optimizers(capturable=False)
            if collecting:
                gc.enable()
        return graph

    def _tell_optimizers(self, **choices: object) -> None:
        for optimizer in self.optimizers:
            optimizer.param_groups[0].update(choices)
