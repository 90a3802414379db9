"""A trained model in one file, with all that recommending needs and none of the data set."""

import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from recbole_macl.adapt.config import recbole_config
from recbole_macl.adapt.training_data import TrainingData
from recbole_macl.data.dataset import Catalogue
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.models.foreign import new_scorer
from recbole_macl.models.scorer import Ability
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.randomness import borrowed_globals
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.settings.registry import find_model
from recbole_macl.settings.train import CIRCUMSTANCES, TrainSettings
from recbole_macl.storage.checkpoints import (
    Tensors,
    as_bytes,
    as_tensor,
    prefixed,
    read_checkpoint,
    section,
    write_checkpoint,
)
from recbole_macl.storage.migrations import migrate
from recbole_macl.storage.run_folder import FORMAT_VERSION, MODEL, read_record
from recbole_macl.storage.stored_pipeline import blank_views, pack, unpack

_PHOTOS = "image_path"


@dataclass(frozen=True)
class StoredModel:
    pipeline: Pipeline
    settings: TrainSettings
    catalogue: Catalogue
    counts: np.ndarray  # [N], training events.
    embedder: bytes | None
    recipe: dict[str, Any]


def content_of(pipeline: Pipeline) -> FrozenContent | None:
    """What the reranker or else the scorer holds of the items' text and photos."""
    if not pipeline.modalities:
        return None
    return pipeline.reranking.known.content if pipeline.reranking else pipeline.scorer.content


def store_model(path: Path, stored: StoredModel) -> None:
    pipeline, scorer, catalogue = stored.pipeline, stored.pipeline.scorer, stored.catalogue
    tensors = prefixed("model", scorer.state_dict()) | {"counts": torch.from_numpy(stored.counts)}
    tensors["catalogue"] = as_tensor(_photos_and_columns(catalogue))
    stages, described = pack(pipeline.reranking, scorer) if pipeline.reranking else ({}, None)
    if stored.embedder:
        tensors["embedder"] = as_tensor(stored.embedder)
    facts = {
        "settings": {key: value for key, value in stored.settings.flat().items() if key not in CIRCUMSTANCES},
        "ids": catalogue.ids,
        "titles": catalogue.titles,
        "recipe": stored.recipe,
        "views": scorer.content.view_widths if Ability.CONTENT in scorer.abilities else {},
        "exclude_seen": pipeline.exclude_seen,
        "exclude_last": pipeline.exclude_last,
        "reranking": described,
        "format_version": FORMAT_VERSION,
    }
    write_checkpoint(path, tensors | prefixed("reranking", stages), facts)


def load_model(folder: Path, device: torch.device) -> StoredModel:
    format_version = read_record(folder)["format_version"]
    if not (folder / MODEL).exists():
        raise UserError(f"{folder} has no {MODEL}. If its training was cut short, finish it with --resume={folder}.")
    tensors, facts = read_checkpoint(folder / MODEL)
    _refuse_code_in(folder, facts["settings"]["model"])
    model_class = find_model(facts["settings"]["model"]).load()
    migrate(tensors, facts, facts.get("format_version", format_version), model_class)
    settings, weights, count = TrainSettings.restore(facts["settings"]), section("model", tensors), len(facts["ids"])
    data = TrainingData(
        count + 1, Sessions.from_lists([]), blank_views(facts["views"], count), settings.MAX_ITEM_LIST_LENGTH
    )
    with borrowed_globals():
        scorer = new_scorer(model_class, recbole_config(settings, device), data)
        for name, buffer in scorer.named_buffers():
            if name in weights:  # The size of a table made from the sessions was not known.
                buffer.data = torch.empty_like(weights[name])
        try:
            scorer.load_state_dict(weights)
        except RuntimeError as error:
            raise UserError(f"The weights in {folder} do not fit {settings.model}: {error}") from error
        scorer.to(device).eval()
        stages = facts["reranking"] and unpack(section("reranking", tensors), facts["reranking"], scorer)
    pipeline = Pipeline(scorer, stages, facts["exclude_seen"], facts["exclude_last"])
    embedder = as_bytes(tensors["embedder"]) if "embedder" in tensors else None
    counts, recipe = tensors["counts"].numpy().copy(), facts.get("recipe", {})
    return StoredModel(pipeline, settings, _catalogue(tensors, facts), counts, embedder, recipe)


def _photos_and_columns(catalogue: Catalogue) -> bytes:
    """As Parquet."""
    file = pa.BufferOutputStream()
    pq.write_table(pa.table({_PHOTOS: catalogue.images} | catalogue.columns), file, compression="zstd")
    return file.getvalue().to_pybytes()


def _catalogue(tensors: Tensors, facts: dict[str, Any]) -> Catalogue:
    if "catalogue" not in tensors:  # Earlier releases kept only ids and titles.
        return Catalogue(facts["ids"], facts["titles"], [""] * len(facts["ids"]))
    table = pq.ParquetFile(pa.BufferReader(as_bytes(tensors["catalogue"]))).read(use_threads=False)
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    return Catalogue(facts["ids"], facts["titles"], columns.pop(_PHOTOS).to_pylist(), columns)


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
