"""Views for items that a model was not trained on, made with its data set's encoders and PCA."""

from collections.abc import Container
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from recbole_macl.content.cache import VectorCache
from recbole_macl.content.embedder import Embedder
from recbole_macl.content.encoders import ImageEncoder, TextEncoder
from recbole_macl.content.encoding import Encoding
from recbole_macl.content.views import RawVectors, ReadyMade, project_views
from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.catalogue import item_sources, read_catalogue
from recbole_macl.sources.formats import FORMATS
from recbole_macl.sources.photos import photos_by_id
from recbole_macl.sources.tables import database
from recbole_macl.sources.vectors import read_vectors


@dataclass(frozen=True)
class NewItems:
    ids: list[str]
    titles: list[str]
    views: dict[str, np.ndarray]
    skipped: list[str]


def embed_new_items(
    stored: bytes | None, modalities: list[str], known: Container[str], given: dict[str, Any]
) -> NewItems:
    if stored is None:
        raise UserError("This run's content came as finished matrices, with no encoder or PCA to embed new items with.")
    embedder = Embedder.from_bytes(stored)
    reading = dict(embedder.reading)
    source = FORMATS["amazon" if reading.pop("format") == "amazon" else "table"]
    settings = ItemSettings.resolve(given)
    with database() as db:
        catalogue = read_catalogue(db, settings, source, None, reading)
        ready = {
            name: read_vectors(db, name, settings)
            for name in modalities
            if getattr(settings, f"{name}_vectors") is not None
        }
    offered = [*catalogue.index, *(item for index, _ in ready.values() for item in index)]
    if settings.items is None and settings.images:
        offered += sorted(photos_by_id(settings.images))
    ids = [item for item in dict.fromkeys(offered) if item not in known]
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
                raw = Encoding(_encoder(modality, embedder.encoders[modality]), [], 0, cache)
                raw.encode(items.sources[modality], show=True)
            else:
                continue
            views |= project_views(raw, len(ids), projection)
    usable = np.any([np.zeros(len(ids), bool), *(matrix.any(1) for matrix in views.values())], axis=0)
    if ids and not usable.any():
        raise UserError(
            f"No new item has usable {' or '.join(modalities)}. Check --text_cols, --images or the vectors."
        )
    names = np.array(ids, dtype=object)
    titles = np.array(items.titles, dtype=object)[usable].tolist()
    return NewItems(
        names[usable].tolist(), titles, {name: m[usable] for name, m in views.items()}, names[~usable].tolist()
    )


def _encoder(modality: str, stored: dict[str, Any]) -> TextEncoder | ImageEncoder:
    encoder = (TextEncoder if modality == "text" else ImageEncoder)(stored["name"], use_gpu=True, amp=True)
    if encoder.weights_hash != stored["weights"]:
        raise UserError(
            f"{stored['name']} has other weights than when the data set was converted, so it cannot be used."
        )
    return encoder
