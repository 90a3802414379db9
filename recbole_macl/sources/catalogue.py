"""Gather each item's title, text and photo, for ``convert`` and for the new items of ``recommend``."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.formats import FORMATS, Format
from recbole_macl.sources.photos import locate_photos
from recbole_macl.sources.sql import Database
from recbole_macl.sources.tables import open_table


@dataclass(frozen=True)
class ItemSources:
    titles: list[str]
    # Modality -> a text or the path of a photo for each item, "" where there is none.
    sources: dict[str, list[str]]
    problems: dict[str, Counter[str]]


def read_catalogue(
    db: Database, settings: ItemSettings, source: Format, wanted: set[str] | None, earlier: dict[str, Any]
) -> pd.DataFrame:
    """Title, text and image by id. Of the rows with one id, one with its commonest title counts.

    ``earlier`` holds the column settings of an earlier reading. They apply as far as these items have the columns.
    """
    if settings.items is None:
        return pd.DataFrame(columns=["title", "text", "image"], dtype=str)
    for key, value in earlier.items():
        if value and getattr(settings, key) is None:
            if source is FORMATS["table"]:
                table = open_table(db, settings.items, settings.encoding, columns=settings.items_columns)
                found = [name for name in (value if key == "text_cols" else [value]) if table.find(None, [name])]
                value = (found if key == "text_cols" else value) if found else None
            settings = settings.model_copy(update={key: value})
    items = source.read_items(db, settings, wanted)
    if not items["id"].is_unique:
        votes = items.groupby(["id", "title"])["id"].transform("size").where(items["title"] != "", 0)
        items = items.iloc[(-votes).argsort(kind="stable")].drop_duplicates("id").sort_index()
    return items.set_index("id")


def item_sources(
    ids: list[str], catalogue: pd.DataFrame, settings: ItemSettings, photos: bool, show: bool
) -> ItemSources:
    """A modality is left out if the user offered nothing for it."""
    rows = catalogue.reindex(ids, fill_value="")
    sources, problems = {}, {}
    if photos and (settings.images or (rows["image"] != "").any()):
        sources["image"], problems["image"] = locate_photos(ids, rows["image"].tolist(), settings, show)
    if settings.text_cols or (rows["text"] != "").any():
        sources["text"] = rows["text"].str.strip().tolist()
        problems["text"] = +Counter({"no text": sources["text"].count("")})
    return ItemSources(rows["title"].tolist(), sources, problems)
