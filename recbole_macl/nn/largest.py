"""The largest scores of each row, several times faster than a CPU's ``topk`` over a whole catalogue."""

import math

import torch
from torch import Tensor


def largest(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """As ``scores.topk(k)``. Columns are dealt into groups, and the k best lie in the k groups of highest maximum."""
    count = scores.shape[1]
    size = math.isqrt(count // max(1, k))
    if scores.is_cuda or size < 4:
        values, columns = scores.topk(k)
        return values, columns
    groups = count // size
    best = scores[:, : size * groups].unflatten(1, (size, groups)).amax(1).topk(k, sorted=False).indices
    members = (best[:, None] + groups * torch.arange(size)[:, None]).flatten(1)
    columns = torch.cat([members, torch.arange(size * groups, count).expand(len(scores), -1)], 1)
    values, places = scores.gather(1, columns).topk(k)
    return values, columns.gather(1, places)
