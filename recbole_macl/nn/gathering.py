"""A contrastive loss needs the whole batch, of which each of several workers holds only a share."""

from contextvars import ContextVar

import torch
from torch import Tensor, distributed

# The number of workers that share the step under way.
WORKERS = ContextVar("WORKERS", default=1)


def whole_batch(rows: Tensor) -> Tensor:
    """[B, ...] -> [workers * B, ...]: every worker's rows, in the workers' order.

    Each worker then computes the same loss, and takes its gradient through its own rows alone. That gradient is
    multiplied by the number of workers, since DistributedDataParallel will average the parts and not add them.
    """
    workers = WORKERS.get()
    if workers == 1:
        return rows
    own = rows.float()
    parts = [torch.empty_like(own) for _ in range(workers)]
    distributed.all_gather(parts, own.detach().contiguous())
    parts[distributed.get_rank()] = own.detach() + workers * (own - own.detach())
    return torch.cat(parts).to(rows.dtype)
