"""RecBole's standard keys that are not settings here. One passes wherever its meaning can be kept."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.settings.base import from_text, props
from recbole_macl.settings.flat_data import FlatData, is_flat, recboles_folder

_NONE = (None, "None", "~")
# They name fields that no model here reads, or say how RecBole keeps its own files. No score depends on them.
_WITHOUT_EFFECT = (
    "RATING_FIELD LABEL_FIELD POSITION_FIELD LIST_SUFFIX ITEM_LIST_LENGTH_FIELD NEG_PREFIX seq_separator seq_len "
    "threshold numerical_features unload_col unused_col normalize_field normalize_all discretization alias_of_user_id "
    "HEAD_ENTITY_ID_FIELD TAIL_ENTITY_ID_FIELD RELATION_ID_FIELD ENTITY_ID_FIELD kg_reverse_r alias_of_entity_id "
    "alias_of_relation_id entity_kg_num_interval relation_kg_num_interval "
    "checkpoint_dir save_dataset dataset_save_path save_dataloaders dataloaders_save_path state metric_decimal_place "
    "loss_decimal_place reproducibility worker enable_scaler require_pow ip port"
).split()
_ONE_UNIFORM = "a pairwise loss gets one uniform negative, and the other losses need none"
_RESPLIT = "a flat data set is split by {LS: valid_and_test} in time order; convert splits by shares or dates"
# For a key, or a part of one: the values that agree with what happens, and why no other can be honoured.
_FIXED: dict[str, tuple[tuple[Any, ...], str]] = {
    "eval_args.mode": (("full", {"valid": "full", "test": "full"}), "ranking is always over the whole catalogue"),
    "eval_args.order": (("TO",), "sessions are always in the order of time"),
    "eval_args.split": (({"LS": "valid_and_test"},), _RESPLIT),
    "eval_args.group_by": (("user",), _RESPLIT),
    "train_neg_sample_args.distribution": (("uniform", "none"), _ONE_UNIFORM),
    "train_neg_sample_args.sample_num": ((1, "none"), _ONE_UNIFORM),
    "train_neg_sample_args.alpha": ((1, "none"), _ONE_UNIFORM),
    "train_neg_sample_args.dynamic": ((False,), _ONE_UNIFORM),
    "train_neg_sample_args.candidate_num": ((0,), _ONE_UNIFORM),
    "neg_sampling": (({"uniform": 1},), _ONE_UNIFORM),
    "benchmark_filename": ((["train", "valid", "test"],), "split files must be named train, valid and test"),
    "alias_of_item_id": ((["item_id_list"],), "items come only from the events"),
    "additional_feat_suffix": ((), "give vectors to convert, as --text_vectors or --image_vectors"),
    "preload_weight": ((), "give vectors to convert, as --text_vectors or --image_vectors"),
    "eval_step": ((1,), "the learning rate follows validation after every epoch"),
    "valid_metric_bigger": ((True,), "every metric that can choose an epoch is better when it is bigger"),
    "repeatable": ((True,), "use --exclude_seen to drop a session's own items"),
    "transform": ((), "only a model's own transform is applied"),
    **{
        key: (allowed, "RecBole's own distributed training is not used; see --workers")
        for key, allowed in {"nproc": (1,), "world_size": (-1,), "group_offset": (0,), "local_rank": ()}.items()
    },
}
# What a data set that is split already cannot follow, unless it has one of these values.
_ONLY_FLAT: dict[str, tuple[Any, ...]] = {
    "eval_args.split": (),
    "rm_dup_inter": (),
    "val_interval": (),
    "user_inter_num_interval": ("[0,inf)",),
    "item_inter_num_interval": ("[0,inf)",),
}
_SPLIT_ALREADY = "this data set was filtered and split when it was made (convert's --min_item_count, --keep, --split)"
_OUR_NAMES = {"USER_ID_FIELD": "session_id", "ITEM_ID_FIELD": "item_id", "field_separator": "\t", "encoding": "utf-8"}
RECBOLE_KEYS = {*_WITHOUT_EFFECT, *FlatData.model_fields, *(key.partition(".")[0] for key in _FIXED)}


def translated(said: Mapping[str, Any], defaults: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """What was said, in our settings, and a sentence for everything that cannot be honoured."""
    values = {key: value for key, value in said.items() if key not in RECBOLE_KEYS}
    asked = dict(_parts({key: value for key, value in said.items() if key in RECBOLE_KEYS}))
    if values.get("gpu_id") == "":  # RecBole's way to ask for the CPU.
        values |= {"gpu_id": None, "use_gpu": False}
    name, data_path = str(values.get("dataset", defaults["dataset"])), values.get("data_path", defaults["data_path"])
    folder = _data_folder(name, Path(str(data_path)).expanduser(), "data_path" in values, asked)
    rules, problems = dict(_FIXED), []
    if is_flat(folder):
        reading = {key: None if said[key] in _NONE else said[key] for key in FlatData.model_fields if key in said}
        earlier = from_text(values.get("flat_data")) or {}
        try:
            reading = FlatData.check({**earlier, **reading}).model_dump(exclude_defaults=True)
        except UserError as error:
            problems.append(str(error))
        # RecBole leaves seen items in the ranking, and its patience goes with a constant rate.
        as_in_recbole = {"exclude_seen": False} | ({"rate_decay": 1} if "stopping_step" in values else {})
        values = as_in_recbole | values | {"data_path": folder.parent, "flat_data": reading or None}
    elif folder.exists() or props(f"dataset/{name}"):
        rules |= {key: (allowed, _SPLIT_ALREADY) for key, allowed in _ONLY_FLAT.items()}
    for key, value in asked.items():
        if key not in rules and key not in (*_WITHOUT_EFFECT, *FlatData.model_fields):
            problems.append(f"RecBole's {key}={value} cannot be honoured: RecBole has no such setting.")
        elif key in rules and value not in rules[key][0] and from_text(value) not in rules[key][0]:
            problems.append(f"RecBole's {key}={value} cannot be honoured: {rules[key][1]}.")
    return values, problems


def _parts(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The keys that ask for something, with ``eval_args`` and its like taken apart."""
    for key, value in values.items():
        nested = key in ("eval_args", "train_neg_sample_args") and isinstance(from_text(value), dict)
        parts = {f"{key}.{part}": one for part, one in from_text(value).items()} if nested else {key: value}
        yield from ((name, one) for name, one in parts.items() if one not in _NONE)


def _data_folder(name: str, data_path: Path, path_given: bool, asked: Mapping[str, Any]) -> Path:
    """RecBole looks in ``dataset/``, and for ml-100k among its own files.

    A name that is also one of our named data sets means RecBole's only if some key says how to read a flat file.
    """
    reads = any(key in (*_ONLY_FLAT, *FlatData.model_fields) and _OUR_NAMES.get(key) != asked[key] for key in asked)
    ours = not reads if props(f"dataset/{name}") else (data_path / name).exists()
    places = [] if ours else [data_path, *[Path("dataset")] * (not path_given), recboles_folder() / "dataset_example"]
    return next((place / name for place in places if is_flat(place / name)), data_path / name)
