"""The matrix product that scoring a catalogue spends its time in."""

import torch
from torch import Tensor

_WORTHWHILE_ROWS = 16


def products(rows: Tensor, others: Tensor, bias: Tensor | None = None) -> Tensor:
    """``rows @ others.T + bias``: [B, d] and [N, d] -> [B, N].

    Torch gives float32 to MKL, which on AMD's processors is up to four times as slow as oneDNN, torch's other library.
    """
    plain = torch.compiler.is_compiling() or torch.is_grad_enabled() or not torch.backends.mkldnn.is_available()
    if plain or not rows.is_cpu or rows.dtype != torch.float32 or len(rows) < _WORTHWHILE_ROWS:
        return rows @ others.T if bias is None else torch.addmm(bias, rows, others.T)
    if not others.T.is_contiguous():  # With gaps between its rows, oneDNN takes a path that is 500 times as slow.
        others = others.contiguous()
    return torch.ops.mkldnn._linear_pointwise(rows, others, bias, "none", [], "")
