"""Run our models with RecBole's own Config, data_preparation and Trainer."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import recbole.data.dataset
import torch
from recbole.data.dataset.sequential_dataset import SequentialDataset
from recbole.trainer import Trainer
from recbole.utils import FeatureType

from recbole_macl.adapt.config import FIELD_NAMES
from recbole_macl.adapt.numpy_aliases import ALIASES
from recbole_macl.data.atomic_format import SPLITS
from recbole_macl.files import replacing


class CurrentSequentialDataset(SequentialDataset):
    """RecBole's dataset, mended for pandas 3, where ``agg(len)`` counts rows and a chained ``fillna`` does nothing."""

    def _load_additional_feat(self, token: str, dataset_path: str) -> None:
        if self.config["additional_feat_suffix"] == ["itememb"] and not Path(dataset_path, f"{token}.itememb").exists():
            self.config["additional_feat_suffix"] = None
            self.config["alias_of_item_id"] = ["item_id_list"]
        super()._load_additional_feat(token, dataset_path)

    def _load_feat(self, filepath: str, source: Any) -> pd.DataFrame | None:
        table = super()._load_feat(filepath, source)
        if table is not None and "item_id_list" in table:  # RecBole does not apply the limit to benchmark files.
            table["item_id_list"] = [items[-self.max_item_list_len :] for items in table["item_id_list"]]
            self.field2seqlen["item_id_list"] = min(self.field2seqlen["item_id_list"], self.max_item_list_len)
        return table

    def _remap(self, remap_list: list[tuple[pd.DataFrame, str, FeatureType]]) -> None:
        if not remap_list:
            return
        columns = [
            table[name].to_numpy(object) if kind == FeatureType.TOKEN else np.concatenate(table[name].tolist())
            for table, name, kind in remap_list
        ]
        codes, tokens = pd.factorize(np.concatenate(columns, dtype=object))
        tokens = np.array(["[PAD]", *tokens])
        numbers = {token: number for number, token in enumerate(tokens)}
        parts = np.split(codes + 1, np.cumsum([len(column) for column in columns])[:-1])
        for (table, name, kind), part in zip(remap_list, parts, strict=True):
            self.field2id_token.setdefault(name, tokens)
            self.field2token_id.setdefault(name, numbers)
            table[name] = part if kind == FeatureType.TOKEN else np.split(part, np.cumsum(table[name].map(len))[:-1])

    def _benchmark_presets(self) -> None:
        super()._benchmark_presets()
        self.inter_feat[self.item_list_length_field] = self.inter_feat[self.item_id_list_field].map(len)


def _save_plain_checkpoint(self: Trainer, epoch: int, verbose: bool = True, **where: str) -> None:
    """RecBole pickles its Config, in a protocol that torch's safe loader refuses. Tensors and numbers load."""
    state = {
        "config": {"model": self.config["model"]},
        "epoch": epoch,
        "cur_step": self.cur_step,
        "best_valid_score": float(self.best_valid_score),
        "state_dict": self.model.state_dict(),
        "other_parameter": self.model.other_parameter(),
        "optimizer": self.optimizer.state_dict(),
    }
    with replacing(Path(where.get("saved_model_file", self.saved_model_file))) as draft:
        torch.save(state, draft)


def plug_in(data_path: str | Path = "atomic_data") -> dict[str, Any]:
    """Mend RecBole in this process, and return the ``config_dict`` with which it reads our data sets."""
    vars(np).update(ALIASES)
    warnings.filterwarnings("ignore", category=pd.errors.ChainedAssignmentError)  # Our files have no gaps to fill.
    recbole.data.dataset.SequentialDataset = CurrentSequentialDataset
    Trainer._save_checkpoint = _save_plain_checkpoint
    return FIELD_NAMES | {
        "data_path": str(data_path),
        "encoding": "utf-8",
        "benchmark_filename": list(SPLITS),
        "load_col": {"inter": ["session_id", "item_id_list", "item_id"], "item": ["item_id"], "itememb": "*"},
        "additional_feat_suffix": ["itememb"],
        "alias_of_item_id": ["item_id_list", "emb_item_id"],
        "train_neg_sample_args": None,
        "train_batch_size": 512,
        "metrics": ["Hit", "MRR", "NDCG"],
        "topk": [10, 20],
        "valid_metric": "Hit@20",
    }
