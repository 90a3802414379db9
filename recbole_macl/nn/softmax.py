"""Softmax cross-entropy over a catalogue, where most of a training step's time goes."""

from typing import Any

import torch
from torch import Tensor

from recbole_macl.nn.products import products

_LOGITS_AT_ONCE = 1 << 22


def catalogue_loss(
    sessions: Tensor,
    items: Tensor,
    targets: Tensor,
    bias: Tensor | None = None,
    bonus: tuple[Tensor, Tensor] | None = None,
    unbiased: Tensor | None = None,
) -> Tensor:
    """The mean cross-entropy of the logits ``sessions @ items.T``, [B, N].

    ``bias`` [N] is a constant added to every row, but not in the row's ``unbiased`` [B, U] columns, of which 0 is
    none. ``bonus`` is a pair of [B, L]: columns, and what to add there.
    """
    columns, values = bonus or (None, None)
    return _CatalogueLoss.apply(sessions, items, values, columns, targets, bias, unbiased)


def padding_bias(count: int) -> Tensor:
    """A bias that keeps item 0 out of the softmax."""
    return torch.zeros(count).index_fill(0, torch.tensor(0), -torch.inf)


class _CatalogueLoss(torch.autograd.Function):
    """Takes the gradients during the forward pass, a block of rows at a time, so that no [B, N] is kept or upcast."""

    @staticmethod
    def forward(
        ctx: Any, sessions: Tensor, items: Tensor, values: Any, columns: Any, targets: Tensor, bias: Any, unbiased: Any
    ) -> Tensor:
        dtype = (sessions[:0] @ items[:0].T).dtype  # Under autocast, its precision.
        sessions, items = sessions.to(dtype), items.to(dtype)
        bias = None if bias is None else bias.to(dtype)
        step = max(256, _LOGITS_AT_ONCE // len(items)) if sessions.is_cpu else len(targets)
        losses, session_gradients, value_gradients, item_gradient = [], [], [], None
        for start in range(0, len(targets), step):
            rows = slice(start, start + step)
            logits = products(sessions[rows], items)
            # Flat indices, because scatter would copy a whole bfloat16 matrix to float32 and back.
            starts = torch.arange(len(logits), device=logits.device)[:, None] * len(items)
            if unbiased is not None:
                places = (starts + unbiased[rows]).flatten()
                plain = logits.view(-1).index_select(0, places)
                logits.add_(bias).view(-1).index_put_((places,), plain)
                logits[:, 0] += bias[0]
            elif bias is not None:
                logits += bias
            if values is not None:
                logits.view(-1).index_add_(0, (starts + columns[rows]).flatten(), values[rows].flatten().to(dtype))
            gradient = torch.softmax(logits, 1, out=logits)
            chance = gradient.gather(1, targets[rows, None])
            losses.append(-chance.float().clamp_min(1e-30).log())
            gradient.view(-1)[starts + targets[rows, None]] = chance - 1
            session_gradients.append(products(gradient, items.T))
            part = products(sessions[rows].T.contiguous(), gradient.T).T
            item_gradient = part if item_gradient is None else item_gradient + part
            if values is not None:
                value_gradients.append(gradient.gather(1, columns[rows]))
        ctx.gradients = (
            torch.cat(session_gradients),
            item_gradient,
            torch.cat(value_gradients) if value_gradients else None,
        )
        return torch.cat(losses).mean()

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        scale = outer[0] / len(ctx.gradients[0])
        return *(None if gradient is None else gradient * scale for gradient in ctx.gradients), None, None, None, None
