"""A pipeline as ONNX graphs, traced from its own code."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import ir
from torch import Tensor, nn

from recbole_macl.data.batches import Histories
from recbole_macl.ranking.pipeline import Pipeline


class _Scores(nn.Module):
    """``history`` [B, L] holds item numbers, oldest first, padded with 0 on the right. The result is [B, N]."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self.pipeline = pipeline  # It is no module, so the graph holds only the tensors that it reads.

    def forward(self, history: Tensor) -> Tensor:
        nothing = torch.zeros_like(history)
        return Pipeline(self.pipeline.scorer).score(Histories(history, (history > 0).sum(1), nothing, nothing)).values


class _Top(nn.Module):
    """The final lists. Every input but ``history`` broadcasts, so that one small default fits every batch."""

    def __init__(self, pipeline: Pipeline, k: int) -> None:
        super().__init__()
        self.pipeline, self.k = pipeline, k

    def forward(
        self, history: Tensor, gaps: Tensor, types: Tensor, exclude: Tensor, exclude_seen: Tensor, blocked: Tensor
    ) -> tuple[Tensor, Tensor]:
        real = history > 0
        histories = Histories(history, real.sum(1), gaps * real, types * real)
        ruled_out = torch.cat([history * exclude_seen, exclude * real[:, :1]], 1)
        return self.pipeline.top(self.pipeline.score(histories).rule_out(ruled_out, blocked), histories, self.k)


def write_scores(pipeline: Pipeline, path: Path) -> None:
    history, sizes = _example(pipeline)
    _traced(_Scores(pipeline), {"history": history}, [sizes], ["scores"]).save(path)


def write_top(pipeline: Pipeline, k: int, path: Path) -> None:
    history, sizes = _example(pipeline)
    count = pipeline.scorer.n_items
    inputs = {
        "history": history,
        "gaps": history.float(),
        "types": history.clone(),
        "exclude": history.new_zeros(len(history), 7),
        "exclude_seen": torch.tensor(False),
        "blocked": torch.zeros(count, dtype=torch.bool),
    }
    shapes = [sizes, sizes, sizes, {0: sizes[0], 1: torch.export.Dim("excluded")}, None, None]
    program = _traced(_Top(pipeline, min(k, count - 1)), inputs, shapes, ["items", "scores"])
    defaults: dict[str, np.ndarray] = {
        "gaps": np.zeros((1, 1), np.float32),
        "types": np.zeros((1, 1), np.int64),
        "exclude": np.zeros((1, 1), np.int64),
        "exclude_seen": np.array(pipeline.exclude_seen),
        "blocked": np.zeros(count, bool),
    }
    for value in program.model.graph.inputs[1:]:  # An input that is also an initialiser may be left out.
        default = defaults[value.name]
        value.const_value = ir.tensor(default, name=value.name)
        if default.ndim == 2:
            value.shape = ir.Shape([f"{value.name}_rows", f"{value.name}_columns"])
        program.model.graph.register_initializer(value)
    program.save(path)


def _example(pipeline: Pipeline) -> tuple[Tensor, dict[int, Any]]:
    width = pipeline.scorer.max_seq_length
    sizes: dict[int, Any] = {0: torch.export.Dim("sessions")}
    if width > 2:
        sizes[1] = torch.export.Dim("length", max=width)
    return torch.ones(3, min(width, 5), dtype=torch.int64), sizes


@torch.no_grad()
def _traced(module: nn.Module, inputs: dict[str, Tensor], shapes: list[Any], outputs: list[str]) -> Any:
    module(*inputs.values())  # What the pipeline computes once and keeps, such as the item vectors, becomes a constant.
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            names: dict[str, Any] = {"input_names": list(inputs), "output_names": outputs}
            example = tuple(inputs.values())
            return torch.onnx.export(module.eval(), example, dynamic_shapes=shapes, dynamo=True, verbose=False, **names)
    finally:
        logger.setLevel(level)
