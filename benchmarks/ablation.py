"""MACLPlus without one part at a time, on validation. Give a data set's folder, then seeds."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from torch import Tensor

from recbole_macl import MACLPlus, train


class NoRepeatScore(MACLPlus):
    def repeat_scores(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        return 0 * super().repeat_scores(items, history, lengths)


class NoStep(MACLPlus):
    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.encoder.step.requires_grad_(False)  # It starts at zero.


VARIANTS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "the reranker": {"rerank": False},
    "content": {"modalities": "none"},
    "content neighbours": {"lookalikes": 0},
    "the score for repeats": {"model": NoRepeatScore},
    "the step": {"model": NoStep},
}


def validated(folder: Path, seed: int, given: dict[str, Any]) -> dict[str, float]:
    common = {"data_path": folder.parent, "dataset": folder.name, "model": "MACLPlus", "show_progress": False}
    with tempfile.TemporaryDirectory() as output:
        valid = train(**common | given, seed=seed, output=output).metrics["valid"]
    return {"Prec@20": 100 * valid["hit@20"], "MRR@20": 100 * valid["mrr@20"]}


if __name__ == "__main__":
    rows = [
        {"Without": name} | validated(Path(sys.argv[1]), int(seed), given)
        for seed in sys.argv[2:]
        for name, given in VARIANTS.items()
    ]
    print(pd.DataFrame(rows).groupby("Without", sort=False).agg(["mean", "std"]).round(2).to_string())
