"""Our settings in the form that RecBole's classes read."""

from typing import Any

import torch
from recbole.data.transform import construct_transform

from recbole_macl.settings.train import TrainSettings

FIELD_NAMES = {
    "USER_ID_FIELD": "session_id",
    "ITEM_ID_FIELD": "item_id",
    "LIST_SUFFIX": "_list",
    "ITEM_LIST_LENGTH_FIELD": "item_length",
    "POSITION_FIELD": "position_id",
    "NEG_PREFIX": "neg_",
}


class Config(dict[str, Any]):
    """Reads like RecBole's Config, which cannot be built without reading sys.argv and changing the environment."""

    def __missing__(self, key: str) -> None:
        return None

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(key)
        return self[key]


def recbole_config(settings: TrainSettings, device: torch.device) -> Config:
    fixed = {
        "device": device,
        "single_spec": True,
        "metrics": settings.metric_names,
        "topk": settings.list_lengths,
        "metric_decimal_place": 17,  # RecBole always rounds.
    }
    config = Config(settings.flat() | FIELD_NAMES | fixed)
    # A transform names its fields in the config, where the model's constructor looks for them.
    config["batch_transform"] = construct_transform(config)
    return config
