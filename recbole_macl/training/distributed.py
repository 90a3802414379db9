"""One of several workers that train the same model, each on its share of every batch."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor, distributed, nn

from recbole_macl.data.batches import Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.models.scorer import Scorer
from recbole_macl.nn.gathering import WORKERS
from recbole_macl.randomness import derive_seed
from recbole_macl.training.trainer import SessionTrainer


class _Loss(nn.Module):
    """DistributedDataParallel watches ``forward``, which RecBole's ``calculate_loss`` goes around."""

    def __init__(self, model: Scorer) -> None:
        super().__init__()
        self.model = model

    def forward(self, fields: dict[str, Tensor]) -> Tensor:
        return self.model.calculate_loss(Interaction(fields))


class WorkerTrainer(SessionTrainer):
    """It needs torch's default process group. All workers keep the same weights and the same history."""

    @cached_property
    def _shared_loss(self) -> nn.Module:
        # A step uses only one view's head. Buffers are tables that every worker makes for itself.
        return nn.parallel.DistributedDataParallel(
            _Loss(self.model), find_unused_parameters=True, broadcast_buffers=False
        )

    def batches(self, examples: Examples, size: int, order: np.ndarray) -> Iterator[Interaction]:
        """Shares are equal, so a batch that does not divide evenly repeats a few of its examples."""
        rank, workers = distributed.get_rank(), distributed.get_world_size()
        # Dropout and samples differ between workers. Python's generator, which picks the step's technique, does not.
        torch.manual_seed(derive_seed(torch.initial_seed(), rank))
        whole = np.split(order, range(size, len(order), size))
        shares = [np.resize(rows, (workers, -(-len(rows) // workers)))[rank] for rows in whole]
        return examples.batches(len(shares[0]), np.concatenate(shares), self.device)

    def loss(self, batch: Interaction) -> Tensor:
        token = WORKERS.set(distributed.get_world_size())
        try:
            return self._shared_loss(batch.interaction)
        finally:
            WORKERS.reset(token)

    def mean_loss(self, own: Tensor) -> float:
        distributed.all_reduce(own)
        return own.item() / distributed.get_world_size()

    def lists(self, valid: Sessions, choices: Sequence[bool]) -> list[np.ndarray]:
        """Each worker ranks a share and gets all the lists, so all come to the same decision."""
        shares = np.array_split(np.arange(len(valid)), distributed.get_world_size())
        found: list[list[np.ndarray]] = [[] for _ in shares]
        distributed.all_gather_object(found, super().lists(valid.take(shares[distributed.get_rank()]), choices))
        return [np.concatenate(parts) for parts in zip(*found, strict=True)]
