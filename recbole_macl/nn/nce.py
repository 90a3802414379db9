"""The contrastive loss of CL4SRec, DuoRec and ICLRec."""

import torch
from torch import Tensor

from recbole_macl.nn.gathering import whole_batch


def nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Each of the 2B rows must pick its other view among all the other rows, by dot product."""
    rows = torch.cat([whole_batch(first), whole_batch(second)]).float()
    with torch.autocast(rows.device.type, enabled=False):  # Raw dot products are too large for bfloat16's precision.
        logits = (rows @ rows.T / temperature).fill_diagonal_(-torch.inf)
    return torch.nn.functional.cross_entropy(logits, torch.arange(len(rows), device=rows.device).roll(len(rows) // 2))
