"""Views for items that a model was not trained on, made with its data set's encoders and PCA."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from recbole_macl.content.cache import VectorCache
from recbole_macl.content.embedder import Embedder
from recbole_macl.content.encoders import TextEncoder
from recbole_macl.content.encoding import Encoding
from recbole_macl.content.languages import MOST_UNKNOWN, MULTILINGUAL, unknown_share
from recbole_macl.content.stored_encoders import load_encoder
from recbole_macl.content.views import RawVectors, ReadyMade, project_views
from recbole_macl.data.dataset import Catalogue
from recbole_macl.errors import UserError
from recbole_macl.progress import note
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.catalogue import item_sources, read_later_catalogue
from recbole_macl.sources.photos import photos_by_id
from recbole_macl.sources.tables import database
from recbole_macl.sources.vectors import read_vectors


@dataclass(frozen=True)
class NewItems:
    catalogue: Catalogue
    views: dict[str, np.ndarray]
    skipped: list[str]


def embed_new_items(
    stored: bytes | None, modalities: list[str], is_new: Callable[[str], bool], settings: ItemSettings
) -> NewItems:
    """``stored`` is a run's embedder."""
    if stored is None:
        raise UserError("This run's content came as finished matrices, with no encoder or PCA to embed new items with.")
    embedder = Embedder.from_bytes(stored)
    with database() as db:
        catalogue = read_later_catalogue(db, settings, embedder.reading)
        ready = {
            name: read_vectors(db, name, settings)
            for name in modalities
            if getattr(settings, f"{name}_vectors") is not None
        }
    offered = [*catalogue.index, *(item for index, _ in ready.values() for item in index)]
    if settings.items is None and settings.images:
        offered += sorted(photos_by_id(settings.images))
    ids = [item for item in dict.fromkeys(offered) if is_new(item)]
    items = item_sources(ids, catalogue, settings, "image" in modalities, show=True)
    views: dict[str, np.ndarray] = {}
    with closing(VectorCache()) as cache:
        for modality in modalities:
            raw: RawVectors
            projection = embedder.projections[modality]
            if modality in ready:
                index, matrix = ready[modality]
                if matrix.shape[1] != len(projection.mean):
                    raise UserError(
                        f"--{modality}_vectors are {matrix.shape[1]} wide; the model's were {len(projection.mean)}."
                    )
                raw = ReadyMade([modality], matrix, index.get_indexer(ids))
            elif modality in embedder.encoders and any(items.sources.get(modality, [])):
                raw = _encoded(modality, embedder.encoders[modality], items.sources[modality], cache)
            else:
                continue
            views |= project_views(raw, len(ids), projection)
    usable = np.any([np.zeros(len(ids), bool), *(matrix.any(1) for matrix in views.values())], axis=0)
    views = {name: matrix[usable] for name, matrix in views.items()}
    return NewItems(items.catalogue(ids).only(usable), views, list(compress(ids, ~usable)))


def _encoded(modality: str, record: dict[str, Any], sources: list[str], cache: VectorCache) -> Encoding:
    encoder = load_encoder(modality, record)
    if isinstance(encoder, TextEncoder) and unknown_share(sources, encoder.tokenizer) > MOST_UNKNOWN:
        note(
            f"{encoder.name} does not know the language of the new items. "
            f"To match them by meaning, convert with --text_encoder={MULTILINGUAL['text_encoder']} and train again."
        )
    encoding = Encoding(encoder, [], 0, cache)
    encoding.encode(sources, show=True)
    return encoding
