"""SASRec's steps in RecTools and RePlay, each under its Lightning trainer. peers.py runs it with those in front."""

import json
import logging
import sys
import time
from collections.abc import Callable
from typing import Any

import lightning
import numpy as np
import pandas as pd
import pytorch_lightning
import torch
from rectools.dataset import Dataset
from rectools.models import SASRecModel
from replay.data import FeatureHint, FeatureType
from replay.data.nn import TensorFeatureInfo, TensorSchema
from replay.nn.lightning import LightningModule
from replay.nn.loss import CESampled
from replay.nn.sequential import SasRec
from replay.nn.sequential.length_bucket import LengthBucketedQueryEncoder
from replay.nn.transform import UniformNegativeSamplingTransform
from replay.nn.transform.template import make_default_sasrec_transforms

WARM_UP, STEPS = 2, 4
GIVEN = json.loads(sys.argv[1])
ITEMS, LENGTHS = (np.load(GIVEN["sessions"])[name] for name in ("items", "lengths"))
LIMIT = min(GIVEN["MAX_ITEM_LIST_LENGTH"], int(LENGTHS.max()) - 1)


def epoch_seconds(package: Any, fit: Callable[[Any], object], batch: int) -> float:
    ends = []
    clock = package.pytorch.callbacks if package is lightning else package.callbacks
    tick = clock.LambdaCallback(on_train_batch_end=lambda *_: ends.append(time.process_time()))
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    fit(package.Trainer(accelerator="cpu", max_steps=WARM_UP + STEPS, callbacks=[tick], **quiet))
    return (ends[-1] - ends[WARM_UP - 1]) / STEPS * len(LENGTHS) / batch


def rectools(batch: int, loss: str) -> float:
    events = {"user_id": np.repeat(np.arange(len(LENGTHS)), LENGTHS), "item_id": ITEMS, "weight": 1.0}
    dataset = Dataset.construct(pd.DataFrame(events | {"datetime": pd.to_datetime(np.arange(len(ITEMS)), unit="s")}))

    def fit(trainer: Any) -> None:
        model = SASRecModel(
            n_blocks=GIVEN["n_layers"],
            n_heads=GIVEN["n_heads"],
            n_factors=GIVEN["hidden_size"],
            dropout_rate=GIVEN["hidden_dropout_prob"],
            session_max_len=LIMIT,
            loss=loss,
            n_negatives=GIVEN["softmax_samples"],
            batch_size=batch,
        )
        model._trainer = trainer
        model.fit(dataset)

    return epoch_seconds(pytorch_lightning, fit, batch)


def replay(batch: int, sampled: bool = False, buckets: bool = False) -> float:
    """Its sessions are padded beforehand and held in memory, which spares it the reading of Parquet files."""
    known, items = np.unique(ITEMS, return_inverse=True)
    count, width = len(known), GIVEN["hidden_size"]
    kind = {"is_seq": True, "feature_type": FeatureType.CATEGORICAL, "feature_hint": FeatureHint.ITEM_ID}
    schema = TensorSchema(
        [TensorFeatureInfo("item_id", cardinality=count, padding_value=count, embedding_dim=width, **kind)]
    )
    shape = GIVEN["n_heads"], GIVEN["n_layers"], LIMIT, GIVEN["hidden_dropout_prob"]
    model = SasRec.from_params(schema, width, *shape, hidden_dim=GIVEN["inner_size"])
    transforms = make_default_sasrec_transforms(schema)["train"]
    if sampled:
        model = SasRec(model.body, CESampled())
        transforms.append(UniformNegativeSamplingTransform(count, GIVEN["softmax_samples"]))
    if buckets:
        model.body.encoder = LengthBucketedQueryEncoder(model.body.encoder, bucket_size=32)
    back = np.arange(LIMIT + 1, 0, -1)  # Padded on the left.
    padded = np.where(back <= LENGTHS[:, None], items.take(LENGTHS.cumsum()[:, None] - back, mode="clip"), count)
    prepare, parts = torch.nn.Sequential(*transforms), torch.from_numpy(padded)[torch.randperm(len(padded))]
    batches = (prepare({"item_id": part, "item_id_mask": part != count}) for part in parts.split(batch))
    return epoch_seconds(lightning, lambda trainer: trainer.fit(LightningModule(model), batches), batch)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    size = GIVEN["sessions_a_step"]
    full = {"RecTools": rectools(size, "softmax"), "RePlay": replay(size)}
    sampled = {
        "RecTools": rectools(8, "sampled_softmax"),  # It samples for each position: larger batches take gigabytes.
        "RePlay": replay(size, sampled=True),
        "RePlay with length buckets": replay(size, sampled=True, buckets=True),
    }
    print(json.dumps({"full": full, "sampled": sampled}))
