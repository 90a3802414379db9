"""Gather each item's title, text and photo, for ``convert`` and for the new items of ``recommend``."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from recbole_macl.content import MAX_CHARACTERS
from recbole_macl.data.dataset import Catalogue
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.formats import FORMATS, Format
from recbole_macl.sources.own_tables import FOR_FILTERS
from recbole_macl.sources.photos import locate_photos
from recbole_macl.sources.sql import Database
from recbole_macl.sources.tables import open_table


@dataclass(frozen=True)
class ItemSources:
    titles: list[str]
    # Modality -> a text or the path of a photo for each item, "" where there is none.
    sources: dict[str, list[str]]
    problems: dict[str, Counter[str]]
    columns: dict[str, pa.Array]  # As in a Catalogue.

    def catalogue(self, ids: list[str]) -> Catalogue:
        titles = [title[:MAX_CHARACTERS] for title in self.titles]
        return Catalogue(ids, titles, self.sources.get("image", [""] * len(ids)), self.columns)


def read_catalogue(
    db: Database, settings: ItemSettings, source: Format, wanted: set[str] | None, earlier: dict[str, Any]
) -> pd.DataFrame:
    """Title, text, image and filter columns by id.

    Of the rows with one id, one with its commonest title counts.
    ``earlier`` holds the column settings of an earlier reading. They apply as far as these items have the columns.
    """
    if settings.items is None:
        return pd.DataFrame(columns=["title", "text", "image"], dtype=str)
    for key, value in earlier.items():
        if value is not None and getattr(settings, key) is None:
            if value and source is FORMATS["table"]:
                table = open_table(db, settings.items, settings.encoding, columns=settings.items_columns)
                is_list = isinstance(value, list)
                found = [name for name in (value if is_list else [value]) if table.find(None, [name])]
                value = (found if is_list else value) if found or key == "filter_cols" else None
            settings = settings.model_copy(update={key: value})
    items = source.read_items(db, settings, wanted)
    if not items["id"].is_unique:
        votes = items.groupby(["id", "title"])["id"].transform("size").where(items["title"] != "", 0)
        items = items.iloc[(-votes).argsort(kind="stable")].drop_duplicates("id").sort_index()
    return items.set_index("id")


def read_later_catalogue(db: Database, settings: ItemSettings, reading: dict[str, Any]) -> pd.DataFrame:
    """As ``read_catalogue``, where ``reading`` is the format and the column settings with which convert read one."""
    source = FORMATS["amazon" if reading.get("format") == "amazon" else "table"]
    return read_catalogue(db, settings, source, None, {key: value for key, value in reading.items() if key != "format"})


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
    names = [name for name in rows if name.startswith(FOR_FILTERS)]
    columns = {name.removeprefix(FOR_FILTERS): pa.array(rows[name].tolist(), pa.string()) for name in names}
    return ItemSources(rows["title"].tolist(), sources, problems, columns)
