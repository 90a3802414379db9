"""A user's own catalogue."""

import re
from pathlib import Path

import pandas as pd

from recbole_macl.data.atomic_format import ITEM_COLUMNS
from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.columns import ITEM_NAMES, sample_of
from recbole_macl.sources.ids import PLACEHOLDERS, without_decimals
from recbole_macl.sources.sql import Database, first_row, literals, quoted
from recbole_macl.sources.tables import Table, open_table, words
from recbole_macl.sources.time_columns import mostly
from recbole_macl.sources.unpacking import reading

MAX_TEXT_LENGTH = 10_000  # Of each cell. Encoders read far less.
FOR_FILTERS = "column "  # Begins the name of each column that is kept for filters.
_PROSE_LENGTH = 100
_TITLE_NAMES = ("title", "name", "product_name", "prod_name", "item_name", "movie_title", "text")
_DETAIL_NAMES = ("brand", "category", "colour", "color", "description", "detail_desc")
_IMAGE_NAMES = (
    "image",
    "image_path",
    "image_url",
    "image_link",
    "photo",
    "photo_url",
    "picture",
    "img",
    "img_url",
    "image_src",
)
_OF_ITEM = "((product|prod|item|article|movie|book|track|song|display|short|full|long) )?"


def item_column(table: Table, settings: ItemSettings) -> str:
    """A catalogue may call its ids what the log does, or something obvious."""
    if settings.items_id_col and table.matching([settings.items_id_col]):
        return table.need(settings.items_id_col, [], "--items_id_col")
    as_in_log = [settings.item_col, settings.item_col.rpartition(".")[2]] if settings.item_col else []
    return table.need(None, [*as_in_log, *ITEM_NAMES, "id"], "--items_id_col")


def text_columns(table: Table) -> list[str]:
    """The title, then the details."""

    def like(pattern: str) -> list[str]:
        return [name for name in table.types if re.fullmatch(_OF_ITEM + pattern, " ".join(words(name)))]

    titles = table.matching(_TITLE_NAMES) + like("(title|name)s?( en)?")
    details = [
        name for detail in _DETAIL_NAMES for name in (table.matching([detail]) + like(f"{detail}(s| name)?"))[:1]
    ]
    return titles[:1] + details


def read_items(db: Database, settings: ItemSettings, wanted: set[str] | None) -> pd.DataFrame:
    table = open_table(db, settings.items, settings.encoding, columns=settings.items_columns)
    item = table.find(settings.items_id_col) or item_column(table, settings)
    found = text_columns(table) if settings.text_cols is None else [table.find(name) for name in settings.text_cols]
    image = table.find(settings.image_col, _IMAGE_NAMES)
    blank = literals(PLACEHOLDERS)
    photo, *texts = (
        f"CASE WHEN NOT list_contains({blank}, {cell}) THEN trim(left({cell}, {MAX_TEXT_LENGTH})) END"
        for cell in map(table.text, [image, *(found or [None])])
    )
    with reading(table.label):
        if not found and settings.text_cols is None and settings.text_vectors is None:
            _refuse_unused_text(db, table, [item, image])
        others = _filter_columns(db, table, settings, [item, image])
        cells = "".join(f", coalesce({table.text(name)}, '') AS {quoted(FOR_FILTERS + name)}" for name in others)
        items = db.execute(
            f"SELECT {table.text(item)} AS id, coalesce({texts[0]}, '') AS title, "
            f"concat_ws('. ', {', '.join(texts)}) AS text, coalesce({photo}, '') AS image{cells} "
            f"FROM {table.view} WHERE {table.text(item)} IS NOT NULL"
        ).df()
    items["id"] = without_decimals(items["id"].astype("string"), wanted or ()).astype(object)
    if wanted is not None and not items["id"].isin(wanted).any():
        raise UserError(
            f"No item of the log is in {table.label}: the log has ids like {min(wanted)!r} and the catalogue's {item} "
            f"like {next(iter(items['id']), '')!r}. Check --items_id_col, and that no leading zeros were lost."
        )
    return items


def _filter_columns(db: Database, table: Table, settings: ItemSettings, used: list[str | None]) -> list[str]:
    """Those that the user named, or else all but the ids, the photos and long prose."""
    named = settings.filter_cols
    names = table.named_columns if named is None else [table.need(name, [], "--filter_cols") for name in named]
    names = [name for name in dict.fromkeys(names) if name not in (*used, *ITEM_COLUMNS)]
    if named is not None or not names:
        return names
    means = ", ".join(f"avg(length({table.text(name)}))" for name in names)
    lengths = first_row(db, f"SELECT {means} FROM {table.view}")
    return [name for name, length in zip(names, lengths, strict=True) if length and length <= _PROSE_LENGTH]


def _refuse_unused_text(db: Database, table: Table, used: list[str | None]) -> None:
    sample = sample_of(db, table, None)
    for name in sample:
        if name not in used and mostly(sample[name], r"(?!\S*[/\\]\S*$|\S*\.\w{3,4}$).*[^\W\d_]{3}"):
            raise UserError(
                f"Cannot tell which columns of {table.label} are the items' text. Give --text_cols={name}, say, or "
                f"--text_cols= for none. {table.listing}"
            )


def photo_root(settings: ItemSettings) -> Path:
    """The folder that relative photo paths start from."""
    if settings.images:
        return settings.images
    return Path(settings.items).expanduser().parent if isinstance(settings.items, str | Path) else Path()
