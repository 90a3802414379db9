"""MACLPlus without one part at a time, on validation. Give a data set's folder, then seeds, then settings."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from recbole_macl.models.macl_plus.model import MACLPlus
from torch import Tensor

from recbole_macl.data.dataset import Dataset
from recbole_macl.evaluation.slices import slices
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training.setup import contained, new_trainer, validation_sessions
from recbole_macl.training.trainer import SessionTrainer
from recbole_macl.workflows.named_data import open_dataset


class NoRepeatScore(MACLPlus):
    def repeat_scores(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        return 0 * super().repeat_scores(items, history, lengths)


class NoStep(MACLPlus):
    def new_encoder(self) -> Any:
        encoder: Any = super().new_encoder()
        encoder.step.requires_grad_(False)  # It starts at zero.
        return encoder


VARIANTS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "the gate": {"rerank": False},
    "content": {"modalities": "none"},
    "lookalikes": {"lookalikes": 0},
    "the score for repeats": {"model": f"{__name__}:NoRepeatScore"},
    "the step": {"model": f"{__name__}:NoStep"},
}


def scores(trainer: SessionTrainer, dataset: Dataset) -> dict[str, float]:
    valid, lists = trainer.evaluate(dataset.valid)
    hits = (lists[:, :20] == dataset.valid.targets[:, None]).any(1)
    rare = slices(dataset.valid, trainer.data.counts)["target popularity"]["under 5 events"]
    return {"Prec@20": valid["hit@20"], "MRR@20": valid["mrr@20"], "Prec@20, under 5 events": hits[rare].mean()}


def ablate(folder: Path, seed: int, flags: dict[str, str]) -> Iterator[dict[str, Any]]:
    common = {"data_path": folder.parent, "dataset": folder.name, "model": "MACLPlus", "show_progress": False}
    whole = TrainSettings.resolve(common | flags | {"seed": seed})
    dataset = open_dataset(whole)
    for name, given in VARIANTS.items():
        settings = TrainSettings.resolve(whole.flat() | given)
        if given and (settings == whole or (name in ("content", "lookalikes") and not dataset.views)):
            continue
        with contained(settings):
            trainer = new_trainer(dataset, settings)
            trainer.fit(validation_sessions(dataset, settings))
            yield {"Without": name} | scores(trainer, dataset)
            if not given and trainer.model.gated:  # The boost plays no part in training.
                trainer.model.options.tail_boost = 0
                yield {"Without": "the tail boost"} | scores(trainer, dataset)


if __name__ == "__main__":
    seeds = [int(word) for word in sys.argv[2:] if "=" not in word]
    flags = dict(word.split("=", 1) for word in sys.argv[2:] if "=" in word)
    rows = pd.DataFrame([row for seed in seeds for row in ablate(Path(sys.argv[1]), seed, flags)])
    print((100 * rows.groupby("Without", sort=False).agg(["mean", "std"])).round(2).to_string())
