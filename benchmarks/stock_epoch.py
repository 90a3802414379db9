"""One epoch of unchanged RecBole. It needs pandas 2: epochs.py runs it with that in front."""

import json
import sys
import time

import numpy as np
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model import sequential_recommender
from recbole.trainer import Trainer
from recbole.utils import init_seed

from recbole_macl.adapt.numpy_aliases import ALIASES

vars(np).update(ALIASES)

given = json.loads(sys.argv.pop(1))
layout = {
    "USER_ID_FIELD": "session_id",
    "benchmark_filename": ["train", "valid", "test"],
    "load_col": {"inter": ["session_id", "item_id_list", "item_id"]},
    "alias_of_item_id": ["item_id_list"],
    "train_neg_sample_args": None,
    "topk": [10, 20],
}
model_class = getattr(sequential_recommender, given["model"])
config = Config(model_class, "cellphones", config_dict=layout | given["config"])
init_seed(2020, True)
train, valid, _ = data_preparation(config, create_dataset(config))
trainer = Trainer(config, model_class(config, train.dataset).to(config["device"]))
torch.autograd.set_detect_anomaly(given["anomalies"])  # Importing RecBole's models switches it on.
clock = time.perf_counter if config["device"].type == "cuda" else time.process_time
started = clock()
trainer._train_epoch(train, 0)
elapsed = clock() - started
print(json.dumps([elapsed, trainer.evaluate(valid, load_best_model=False)["hit@20"]]))
