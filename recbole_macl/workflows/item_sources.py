"""Gather each item's title, text and photo, for ``convert`` and for the new items of ``recommend``."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.formats import Format
from recbole_macl.sources.photos import locate_photos
from recbole_macl.sources.tables import Database


@dataclass(frozen=True)
class ItemSources:
    titles: list[str]
    # Modality -> a text or the path of a photo for each item, "" where there is none.
    sources: dict[str, list[str]]
    problems: dict[str, Counter[str]]


def read_catalogue(db: Database, settings: ItemSettings, source: Format, wanted: set[str] | None) -> pd.DataFrame:
    """Title, text and image by id. Of the rows with one id, the first that has a title counts."""
    if settings.items is None and not source.has_items:
        return pd.DataFrame(columns=["title", "text", "image"], dtype=str)
    items = source.read_items(db, settings, wanted)
    return items.iloc[(items["title"] == "").argsort(kind="stable")].drop_duplicates("id").sort_index().set_index("id")


def item_sources(ids: list[str], catalogue: pd.DataFrame, settings: ItemSettings, photos: bool, show: bool) -> ItemSources:
    """A modality is left out if the user offered nothing for it."""
    rows = catalogue.reindex(ids, fill_value="")
    sources, problems = {}, {}
    if photos and (settings.images or (rows["image"] != "").any()):
        sources["image"], problems["image"] = locate_photos(ids, rows["image"].tolist(), settings, show)
    if settings.text_cols or (rows["text"] != "").any():
        sources["text"] = rows["text"].str.strip().tolist()
        problems["text"] = +Counter({"no text": sources["text"].count("")})
    return ItemSources(rows["title"].tolist(), sources, problems)
