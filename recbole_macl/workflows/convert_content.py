"""The second half of ``convert``: titles, photos and views for the catalogue."""

import importlib
import runpy
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from recbole_macl.content.embedder import Embedder
from recbole_macl.content.photo_files import photo_problem
from recbole_macl.content.views import RawVectors, ReadyMade, fit_projection, project_views
from recbole_macl.data.atomic_format import MODALITIES
from recbole_macl.data.dataset import Dataset
from recbole_macl.errors import UserError
from recbole_macl.progress import note
from recbole_macl.settings.convert import ConvertSettings
from recbole_macl.sources.catalogue import item_sources, read_catalogue
from recbole_macl.sources.formats import FORMATS
from recbole_macl.sources.tables import database
from recbole_macl.sources.vectors import read_vectors

if TYPE_CHECKING:
    from recbole_macl.content.encoders import TextEncoder
    from recbole_macl.content.encoding import Encoding

_CATALOGUE_READING = {"format", "item_col", "items_id_col", "text_cols", "image_col", "filter_cols"}


def add_content(dataset: Dataset, settings: ConvertSettings) -> tuple[Dataset, bytes | None]:
    """The data set with its content, and the preview if one was asked for."""
    ids = dataset.catalogue.ids
    wanted: list[str] = [modality for modality in MODALITIES if modality in settings.modalities]
    raws: dict[str, RawVectors] = {}
    with database() as db:
        catalogue = read_catalogue(db, settings, FORMATS[settings.format], set(ids), {})
        for modality in wanted:
            if getattr(settings, f"{modality}_vectors") is not None:
                index, matrix = read_vectors(db, modality, settings)
                raws[modality] = ReadyMade([modality], matrix, index.get_indexer(ids))
    items = item_sources(ids, catalogue, settings, "image" in wanted, settings.show_progress)
    to_encode = {name: sources for name, sources in items.sources.items() if name in wanted and name not in raws}
    for modality, sources in to_encode.items():
        if not any(sources):
            raise _no_content(modality, items.problems[modality], ids)
    reading = settings.model_dump(include=_CATALOGUE_READING)
    embedder = Embedder(reading=reading)
    views: dict[str, np.ndarray] = {}
    content, preview = {}, None
    with ExitStack() as stack:
        encodings = _encode(to_encode, settings, stack) if to_encode else {}
        raws.update(encodings)
        for modality, raw in sorted(raws.items()):
            problems = items.problems[modality] if modality in encodings else Counter[str]()
            projection = fit_projection(raw, np.unique(dataset.train.items) - 1, settings.content_size)
            if projection is None:
                raise _no_content(modality, problems, ids)
            embedder.projections[modality] = projection
            views |= project_views(raw, len(ids), projection)
            present = np.asarray(views[modality].any(1))
            if modality == "image" and modality in encodings:
                problems += _unusable_photos(to_encode[modality], present)
            problems["no vector"] += int((~present).sum()) - problems.total()
            content[modality] = {"items": int(present.sum()), "lacking": dict(+problems)}
        embedder.encoders = {modality: encoding.encoder.record for modality, encoding in encodings.items()}
        if settings.preview and encodings:
            from recbole_macl.content.preview import draw_preview

            preview = draw_preview([(encoding, to_encode[modality]) for modality, encoding in encodings.items()])
    return replace(
        dataset,
        catalogue=items.catalogue(ids),
        views=views,
        embedder=embedder.to_bytes() if views else None,
        manifest=dataset.manifest | {"content": content, "encoders": embedder.encoders, "catalogue_reading": reading},
    ), preview


def _unusable_photos(paths: list[str], present: np.ndarray) -> Counter[str]:
    """Count by reason the photos that were found but gave no vector, and name the first few."""
    skipped = [path for path, has_vector in zip(paths, present, strict=True) if path and not has_vector]
    reasons = [photo_problem(Path(path)) or "broken photo" for path in skipped]
    for path, reason in zip(skipped[:5], reasons, strict=False):
        note(f"Skipped {path}: {reason}")
    return Counter(reasons)


def _no_content(modality: str, problems: Counter[str], ids: list[str]) -> UserError:
    reasons = "".join(f" {count:,} items: {reason}." for reason, count in problems.items())
    return UserError(
        f"Fewer than two training items have usable and different {modality} content.{reasons} Check that it is listed "
        f"under the log's ids, such as {ids[0]!r}, or leave {modality} out of --modalities."
    )


def _encode(sources: dict[str, list[str]], settings: ConvertSettings, stack: ExitStack) -> dict[str, Encoding]:
    # Imported here because torch takes seconds, and a log with no content needs none of it.
    from recbole_macl.content.augmentations import techniques_named
    from recbole_macl.content.cache import VectorCache
    from recbole_macl.content.encoders import ImageEncoder
    from recbole_macl.content.encoding import Encoding, Spread, run_here

    for plugin in settings.plugins:
        try:
            runpy.run_path(plugin) if plugin.endswith(".py") else importlib.import_module(plugin)
        except (ImportError, FileNotFoundError) as error:
            raise UserError(f"Cannot import the plugin {plugin}: {error}") from error
    techniques = techniques_named(settings.augmentations)
    encoders: dict[str, Any] = {}  # All are loaded before any work, so that a wrong name fails at once.
    if "image" in sources:
        encoders["image"] = ImageEncoder(settings.image_encoder, settings.use_gpu, settings.enable_amp)
    if "text" in sources:
        masks = any(technique.change is None for technique in techniques)
        encoders["text"] = _text_encoder(sources["text"], settings, masks)
    spread: Spread = run_here
    if settings.ray_address:
        from recbole_macl.cluster.connection import connected
        from recbole_macl.cluster.tasks import spread_in_order

        stack.enter_context(connected(settings.ray_address))
        spread = spread_in_order
    cache = stack.enter_context(closing(VectorCache()))
    encodings = {}
    for modality, encoder in encoders.items():
        note(f"Encoding {modality} content with {encoder.name}", settings.show_progress)
        own = [technique for technique in techniques if technique.modality == modality]
        encodings[modality] = Encoding(encoder, own, settings.seed, cache)
        encodings[modality].encode(sources[modality], spread, settings.show_progress)
    return encodings


def _text_encoder(texts: list[str], settings: ConvertSettings, masks: bool) -> TextEncoder:
    """The encoder that the settings name or that suits the texts, with a masked language model if ``masks``."""
    from recbole_macl.content.encoders import TextEncoder
    from recbole_macl.content.languages import MOST_UNKNOWN, MULTILINGUAL, models_for, unknown_share
    from recbole_macl.content.masked_edits import MaskedEditor

    given = settings.model_dump(include=set(MULTILINGUAL))
    names = models_for(texts) | {key: name for key, name in given.items() if name != "auto"}
    how = settings.use_gpu, settings.enable_amp
    editor = MaskedEditor(names["mask_model"], *how) if masks else None
    encoder = TextEncoder(names["text_encoder"], *how, editor)
    for key, model in (("text_encoder", encoder), ("mask_model", editor)):
        is_chosen = given[key] not in ("auto", MULTILINGUAL[key])
        if model and is_chosen and (share := unknown_share(texts, model.tokenizer)) > MOST_UNKNOWN:
            raise UserError(f"{model.name} cannot read {share:.0%} of the text. Give --{key}={MULTILINGUAL[key]}.")
    return encoder
