"""Which items join a run in an update, and what the catalogue now says of all of them."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from recbole_macl.data.dataset import Catalogue
from recbole_macl.models.scorer import Ability
from recbole_macl.progress import note
from recbole_macl.serving.new_items import NewItems, embed_new_items
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.catalogue import item_sources, read_later_catalogue
from recbole_macl.sources.sql import database
from recbole_macl.storage.new_events import to_learn_from
from recbole_macl.storage.past import Past
from recbole_macl.storage.stored_model import StoredModel


@dataclass(frozen=True)
class Additions:
    catalogue: Catalogue  # The run's items in their old places, and then the new ones.
    views: dict[str, np.ndarray]  # Of the new ones alone.
    without_content: int  # How many of them have none, though the run reads content.


def additions_to(old: StoredModel, past: Past, settings: ItemSettings, min_item_count: int) -> Additions:
    """An item joins with its content, if the model can score it by that alone, or else once it has enough events."""
    known = set(old.catalogue.ids)
    is_frequent = np.bincount(past.sessions.items, minlength=len(past.item_ids) + 1)[1:] >= min_item_count
    frequent = [item for item in compress(past.item_ids, is_frequent) if item not in known]
    if frequent:  # Of those, the ones in a session that there is something to learn from.
        sessions = to_learn_from(past, [*frequent, *old.catalogue.ids], old.pipeline.exclude_last)
        frequent = list(compress(frequent, np.bincount(sessions.items, minlength=len(frequent) + 1)[1:]))
    embedded = _embedded(old, settings, known, set(frequent))
    blank = [""] * len(frequent)
    catalogue = old.catalogue.plus(embedded.catalogue).plus(Catalogue(frequent, blank, blank))
    lacking = len(catalogue) - len(known) - len(embedded.catalogue)
    views = {name: np.pad(matrix, ((0, lacking), (0, 0))) for name, matrix in embedded.views.items()}
    if settings.items is not None:
        with database() as db:
            table = read_later_catalogue(db, settings, past.catalogue_reading)
        ids = list(compress(catalogue.ids, pd.Index(catalogue.ids).isin(table.index)))
        catalogue = catalogue.plus(item_sources(ids, table, settings, photos=False, show=False).catalogue(ids))
    return Additions(catalogue, views, lacking if old.pipeline.modalities else 0)


def _embedded(old: StoredModel, settings: ItemSettings, known: set[str], frequent: set[str]) -> NewItems:
    modalities = old.pipeline.modalities
    if modalities and settings.offers_items and old.embedder:
        needs_no_events = Ability.NEW_ITEMS in old.pipeline.scorer.abilities and old.settings.options["id_dropout"]
        is_new = (lambda item: item not in known) if needs_no_events else frequent.__contains__
        return embed_new_items(old.embedder, modalities, is_new, settings)
    if modalities and settings.offers_items:
        note("This run's content came as finished matrices, with no encoder or PCA, so new items get none.")
    return NewItems(Catalogue([], [], []), {}, [])
