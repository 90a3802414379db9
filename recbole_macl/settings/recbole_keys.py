"""RecBole's standard keys that are not settings here. One passes if it asks for what happens anyway."""

from collections.abc import Mapping
from typing import Any

import yaml

from recbole_macl.errors import UserError

_NONE = (None, "None")
# The reason, and for each key the values that agree with what happens.
_FIXED: dict[str, dict[str, tuple[Any, ...]]] = {
    "the split is made by convert (--split, --split_dates), and ranking is always over the whole catalogue": {
        "eval_args": ({"mode": "full"}, {"order": "TO"}, {"order": "TO", "mode": "full"}),
        "benchmark_filename": (["train", "valid", "test"],),
    },
    "convert writes the atomic files with fixed names; give it your columns (--item_col, --time_col, ...)": {
        "USER_ID_FIELD": ("session_id",),
        "ITEM_ID_FIELD": ("item_id",),
        "LIST_SUFFIX": ("_list",),
        "ITEM_LIST_LENGTH_FIELD": ("item_length",),
        "NEG_PREFIX": ("neg_",),
        "field_separator": ("\t",),
        "seq_separator": (" ",),
        "alias_of_item_id": (["item_id_list"],),
        "encoding": ("utf-8",),
        "numerical_features": ([],),
        **dict.fromkeys(
            "TIME_FIELD RATING_FIELD LABEL_FIELD POSITION_FIELD load_col unload_col unused_col seq_len threshold "
            "additional_feat_suffix preload_weight alias_of_user_id normalize_field normalize_all "
            "discretization".split(),
            _NONE,
        ),
    },
    "filtering is done by convert (--min_item_count)": dict.fromkeys(
        "rm_dup_inter val_interval filter_inter_by_user_or_item user_inter_num_interval "
        "item_inter_num_interval".split(),
        _NONE,
    ),
    "no model here reads a knowledge graph": dict.fromkeys(
        "HEAD_ENTITY_ID_FIELD TAIL_ENTITY_ID_FIELD RELATION_ID_FIELD ENTITY_ID_FIELD kg_reverse_r alias_of_entity_id "
        "alias_of_relation_id entity_kg_num_interval relation_kg_num_interval".split(),
        _NONE,
    ),
    "a pairwise loss gets one uniform negative, and the other losses need none": dict.fromkeys(
        ("train_neg_sample_args", "neg_sampling"), _NONE
    ),
    "everything is written to the run's folder (--output), with TensorBoard logs": {
        **dict.fromkeys(("checkpoint_dir", "dataset_save_path", "dataloaders_save_path", "wandb_project"), _NONE),
        **dict.fromkeys(("save_dataset", "save_dataloaders", "log_wandb"), (False,)),
        "state": ("INFO",),
    },
    "the learning rate follows validation after every epoch": {"eval_step": (1,), "valid_metric_bigger": (True,)},
    "use --exclude_seen to drop a session's own items": {"repeatable": (True,)},
    "stored figures are never rounded": dict.fromkeys(("metric_decimal_place", "loss_decimal_place"), _NONE),
    "every run is reproducible from its seed": {"reproducibility": (True,)},
    "bfloat16 needs no loss scaling": {"enable_scaler": (False,)},
    "no model here uses it": {"require_pow": (False,), "transform": _NONE},
    "a run uses one process and one device; tune and compare spread over more with --ray_address": {
        "worker": (0,),
        "nproc": (1,),
        **dict.fromkeys(("local_rank", "world_size", "ip", "port", "group_offset"), _NONE),
    },
}
_BY_KEY = {key: (reason, allowed) for reason, keys in _FIXED.items() for key, allowed in keys.items()}


def without_recbole_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    for key in values.keys() & _BY_KEY.keys():
        reason, allowed = _BY_KEY[key]
        if values[key] not in allowed and from_text(values[key]) not in allowed:
            raise UserError(f"RecBole's {key}={values[key]} cannot be honoured: {reason}.")
    return {key: value for key, value in values.items() if key not in _BY_KEY}


def from_text(value: Any) -> Any:
    """A flag's text read as YAML data. Unlike RecBole's ``eval``, this runs nothing."""
    if isinstance(value, list):
        return [from_text(part) for part in value]
    if not isinstance(value, str):
        return value
    try:
        parsed = yaml.safe_load(value)
        return from_text(parsed) if isinstance(parsed, list) else float(parsed) if isinstance(parsed, str) else parsed
    except (yaml.YAMLError, ValueError):  # YAML leaves 1e-3 as text, hence the attempt at a float.
        return value
