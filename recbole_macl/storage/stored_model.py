"""A trained model in one file, with all that recommending needs and none of the data set."""

import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np
import torch

from recbole_macl.adapt.config import recbole_config
from recbole_macl.adapt.training_data import TrainingData
from recbole_macl.data.dataset import Dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.randomness import borrowed_globals
from recbole_macl.settings.registry import find_model
from recbole_macl.settings.train import CIRCUMSTANCES, TrainSettings
from recbole_macl.storage.checkpoints import as_bytes, as_tensor, prefixed, read_checkpoint, section, write_checkpoint
from recbole_macl.storage.migrations import migrate
from recbole_macl.storage.run_folder import MODEL, read_record


@dataclass(frozen=True)
class StoredModel:
    model: Any
    settings: TrainSettings
    ids: list[str]
    titles: list[str]
    counts: np.ndarray  # [N], training events.
    embedder: bytes | None
    recipe: dict[str, Any]


def store_model(path: Path, model: Any, settings: TrainSettings, data: TrainingData, dataset: Dataset) -> None:
    tensors = prefixed("model", model.state_dict()) | {"counts": torch.from_numpy(data.counts)}
    if dataset.embedder and data.views:
        tensors["embedder"] = as_tensor(dataset.embedder)
    facts = {
        "settings": {key: value for key, value in settings.flat().items() if key not in CIRCUMSTANCES},
        "ids": dataset.catalogue.ids,
        "titles": dataset.catalogue.titles,
        "recipe": dataset.recipe,
        "views": {view: matrix.shape[1] for view, matrix in data.views.items()},
    }
    write_checkpoint(path, tensors, facts)


def load_model(folder: Path, device: torch.device) -> StoredModel:
    format_version = read_record(folder)["format_version"]
    if not (folder / MODEL).exists():
        raise UserError(f"{folder} has no {MODEL}. If its training was cut short, finish it with --resume={folder}.")
    tensors, facts = read_checkpoint(folder / MODEL)
    weights = section("model", tensors)
    migrate(weights, facts["settings"], format_version)
    settings = TrainSettings.restore(facts["settings"])
    _refuse_code_in(folder, settings.model)
    count = len(facts["ids"])
    blank = {view: np.broadcast_to(np.float32(0), (count, width)) for view, width in facts["views"].items()}
    with borrowed_globals():
        data = TrainingData(count + 1, Sessions.from_lists([]), blank, max_length=settings.MAX_ITEM_LIST_LENGTH)
        model = find_model(settings.model).load()(recbole_config(settings, device), data)
    for name, buffer in model.named_buffers():
        if name in weights:  # The size of a table made from the sessions was not known.
            buffer.data = torch.empty_like(weights[name])
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise UserError(f"The weights in {folder} do not fit {settings.model}: {error}") from error
    embedder = as_bytes(tensors["embedder"]) if "embedder" in tensors else None
    counts = tensors["counts"].numpy().copy()
    recipe = facts.get("recipe", {})
    return StoredModel(model.to(device).eval(), settings, facts["ids"], facts["titles"], counts, embedder, recipe)


def _refuse_code_in(folder: Path, model: str) -> None:
    """A user's class is imported by name. The name must not lead into the folder that gave it."""
    module, is_users, _ = model.partition(":")
    if not is_users or module in sys.modules:
        return
    places = None
    for part in module.split("."):
        spec = PathFinder.find_spec(part, places)
        if spec is None:
            return
        if spec.origin and Path(spec.origin).resolve().is_relative_to(folder.resolve()):
            raise UserError(f"{model} would be imported from {folder}, and no code in a run's folder is ever run.")
        places = list(getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations) or [])
