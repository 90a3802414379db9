"""The largest scores of each row, several times faster than a CPU's ``topk`` over a whole catalogue."""

import math

import torch
from torch import Tensor

from recbole_macl.errors import UserError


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


def top_items(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k best columns of each row and their scores, best first. Of equal scores the lower column wins.

    A score of minus infinity rules an item out. Where fewer than k are left, the row ends in item 0.
    """
    count = scores.shape[1]
    if torch.compiler.is_exporting():  # ONNX's TopK settles ties in this very way.
        values, items = scores.topk(k)
        return items * (values > -torch.inf), values
    values, items = largest(scores, min(k + 1, count))
    if not (values[:, 0] < torch.inf).all():  # topk puts NaN first.
        raise UserError("The model gave NaN or infinite scores. If training diverged, lower --learning_rate.")
    ties = (values[:, 1:] == values[:, :-1]) & (values[:, 1:] > -torch.inf)
    values, items = values[:, :k], items[:, :k]
    if ties.any():
        items = items.sort().values
        items = items.gather(1, scores.gather(1, items).argsort(dim=1, descending=True, stable=True))
        if len(rows := ties[:, k - 1 :].nonzero()[:, 0]):  # The last places are contested by items outside the list.
            lowest, earliness = values[rows, -1:], torch.arange(count, 0, -1, dtype=torch.int32, device=scores.device)
            earliest = largest(torch.where(scores[rows] == lowest, earliness, 0), k)[1]
            contested = values[rows] == lowest
            items[rows] = torch.where(contested, earliest.gather(1, (contested.cumsum(1) - 1).relu()), items[rows])
    items = items * (values > -torch.inf)
    if items.shape[1] == k:
        return items, values
    short = (0, k - items.shape[1])
    return torch.nn.functional.pad(items, short), torch.nn.functional.pad(values, short, value=-torch.inf)
