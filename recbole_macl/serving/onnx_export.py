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
from recbole_macl.models.scorer import ProductScorer, Scorer
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.serving.approximate import FOUND, FoundScores


class _Scores(nn.Module):
    """``history`` [B, L] holds item numbers, oldest first, padded with 0 on the right. The result is [B, N]."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self.pipeline = pipeline  # It is no module, so the graph holds only the tensors that it reads.

    def forward(self, history: Tensor) -> Tensor:
        nothing = torch.zeros_like(history)
        return Pipeline(self.pipeline.scorer).score(Histories(history, (history > 0).sum(1), nothing, nothing)).values


class _SessionVector(nn.Module):
    def __init__(self, scorer: ProductScorer) -> None:
        super().__init__()
        self.vectors, self.encode = scorer.catalogue(), scorer.session_vectors

    def forward(self, history: Tensor) -> Tensor:
        return self.encode(self.vectors, history, (history > 0).sum(1))


class _Top(nn.Module):
    """The final lists. Every input but ``history`` broadcasts, so that one small default fits every batch.

    With ``found`` [B, M], only those of the scorer's items are looked at.
    """

    def __init__(self, pipeline: Pipeline, k: int) -> None:
        super().__init__()
        self.pipeline, self.k = pipeline, k

    def forward(
        self,
        history: Tensor,
        gaps: Tensor,
        types: Tensor,
        exclude: Tensor,
        exclude_seen: Tensor,
        blocked: Tensor,
        found: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        real = history > 0
        histories = Histories(history, real.sum(1), gaps * real, types * real)
        ruled_out = torch.cat([history * exclude_seen, exclude * real[:, :1]], 1)
        pipeline: Any = self.pipeline
        if found is None:
            scores = pipeline.score(histories)
        else:
            scores = FoundScores.among(found, pipeline.scorer, histories, pipeline.reranking is not None)
        return pipeline.top(scores.rule_out(ruled_out, blocked), histories, self.k)


def write_scores(pipeline: Pipeline, path: Path) -> None:
    history, sizes = _example(pipeline.scorer)
    _traced(_Scores(pipeline), {"history": history}, [sizes], ["scores"]).save(path)


@torch.no_grad()
def write_session_vector(scorer: ProductScorer, path: Path) -> None:
    history, sizes = _example(scorer, single=True)
    _traced(_SessionVector(scorer), {"history": history}, [sizes], ["vector"]).save(path)


def write_single(pipeline: Pipeline, k: int, with_found: bool, path: Path) -> None:
    """The final list of one session, with no input left to a default. It runs faster than the general graph."""
    _traced_top(pipeline, k, single=True, with_found=with_found).save(path)


def write_top(pipeline: Pipeline, k: int, path: Path) -> None:
    program, count = _traced_top(pipeline, k), pipeline.scorer.n_items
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


def _traced_top(pipeline: Pipeline, k: int, single: bool = False, with_found: bool = False) -> Any:
    (history, sizes), count = _example(pipeline.scorer, single), pipeline.scorer.n_items
    inputs = {
        "history": history,
        "gaps": history.float(),
        "types": history.clone(),
        "exclude": history.new_zeros(len(history), 7),
        "exclude_seen": torch.tensor(False),
        "blocked": torch.zeros(count, dtype=torch.bool),
    }
    shapes = [sizes, sizes, sizes, sizes | {1: torch.export.Dim("excluded")}, None, None]
    if with_found:
        inputs["found"] = torch.arange(FOUND)[None]
        shapes.append({1: torch.export.Dim.DYNAMIC})
    return _traced(_Top(pipeline, min(k, count - 1)), inputs, shapes, ["items", "scores"])


def _example(scorer: Scorer, single: bool = False) -> tuple[Tensor, dict[int, Any]]:
    """A history to trace with, and which of its sizes may vary."""
    width = scorer.max_seq_length
    sizes: dict[int, Any] = {} if single else {0: torch.export.Dim("sessions")}
    if width > 2:
        sizes[1] = torch.export.Dim("length", max=width)
    return torch.ones(1 if single else 3, min(width, 5), dtype=torch.int64), sizes


@torch.no_grad()
def _traced(module: nn.Module, inputs: dict[str, Tensor], shapes: list[Any], outputs: list[str]) -> Any:
    module(*inputs.values())  # What the pipeline computes once and keeps, such as the item vectors, becomes a constant.
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            # A runtime optimises a graph as it loads it, in a small part of the time that the exporter would take.
            how: dict[str, Any] = {"input_names": list(inputs), "output_names": outputs, "optimize": False}
            example = tuple(inputs.values())
            return torch.onnx.export(module.eval(), example, dynamic_shapes=shapes, dynamo=True, verbose=False, **how)
    finally:
        logger.setLevel(level)
