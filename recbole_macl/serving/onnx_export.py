"""MACL as an ONNX graph."""

import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from recbole_macl.models.macl.model import MACL


class _Scorer(nn.Module):
    """The encoder and the fused catalogue. Fusion, content and the contrastive parts are not needed to serve."""

    items: Tensor

    def __init__(self, model: MACL) -> None:
        super().__init__()
        self.encoder = model.encoder
        self.register_buffer("items", model.catalogue())

    def forward(self, history: Tensor) -> Tensor:
        sessions = self.encoder(nn.functional.embedding(history, self.items), (history > 0).sum(1))
        return nn.functional.pad(sessions @ self.items[1:].T, (1, 0), value=-torch.inf)


@torch.no_grad()
def write_onnx(model: MACL, path: Path) -> None:
    """``history`` [B, L] holds item numbers, oldest first, padded with 0 on the right. ``scores`` is [B, N]."""
    width = model.max_seq_length
    sizes: dict[int, Any] = {0: torch.export.Dim("sessions")}
    if width > 2:
        sizes[1] = torch.export.Dim("length", max=width)
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            example = (torch.ones(3, min(width, 5), dtype=torch.int64),)
            names: dict[str, Any] = {"input_names": ["history"], "output_names": ["scores"]}
            program = torch.onnx.export(
                _Scorer(model).eval(), example, dynamic_shapes=[sizes], dynamo=True, verbose=False, **names
            )
    finally:
        logger.setLevel(level)
    assert program is not None
    program.save(path)
