"""A user's own log and catalogue."""

from pathlib import Path

import pandas as pd

from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ConvertSettings, ItemSettings
from recbole_macl.sources.events import Log
from recbole_macl.sources.tables import Database, Table, open_table, reading

ITEM_NAMES = ("item_id", "item", "product_id", "article_id", "sku", "product", "asin", "movie_id", "item_no")
SESSION_NAMES = ("session_id", "session", "user_session", "sid", "visit_id", "order_id", "basket_id", "cart_id")
USER_NAMES = ("user_id", "user", "customer_id", "customer", "visitor_id", "visitor", "client_id", "uid")
_TIME_NAMES = ("timestamp", "time", "event_time", "datetime", "ts", "created_at", "date", "event_date", "t_dat")
_TITLE_NAMES = ("title", "name", "product_name", "prod_name", "item_name", "movie_title", "text")
_DETAIL_NAMES = ("brand", "category", "colour", "color", "description", "detail_desc")
_IMAGE_NAMES = ("image", "image_path", "image_url", "image_link", "photo", "photo_url", "picture", "img", "img_url")


def read_log(db: Database, settings: ConvertSettings) -> Log:
    table = open_table(db, settings.events, settings.encoding)
    item = table.need(settings.item_col, ITEM_NAMES, "--item_col")
    session = None if settings.user_col else table.find(settings.session_col, SESSION_NAMES)
    if settings.session_gap and not settings.session_col and table.find(settings.user_col, USER_NAMES):
        session = None
    who = session or table.need(settings.user_col, USER_NAMES, "--session_col or --user_col")
    moment = moment_column(table, settings.time_col)
    query = f"SELECT {table.text(who)} AS who, {table.text(item)} AS item, {moment or 'NULL::VARCHAR'} AS moment"
    return Log(f"{query} FROM {table.view}", table.label, timed=moment is not None, by_user=session is None)


def moment_column(table: Table, given: str | None) -> str | None:
    if given and given.lower() == "none":
        return None
    name = table.find(given, _TIME_NAMES)
    if name is None:
        # Taking the file's order while a time column goes unseen would be silently wrong.
        for column, kind in table.types.items():
            if kind.startswith(("TIME", "DATE")) or any(word in column.lower() for word in ("time", "date")):
                raise UserError(f"Is {column} in {table.label} the time? Give --time_col={column} or --time_col=none.")
        return None
    date = table.find(None, ["date"])
    if given is None and date and name == table.find(None, ["time"]):
        clock = table.text(name)
        return (
            rf"CASE WHEN regexp_matches({clock}, '^\d\d?:') THEN {table.text(date)} || ' ' || {clock} ELSE {clock} END"
        )
    return table.text(name)


def item_column(table: Table, given: str | None) -> str:
    """A catalogue may call its ids what the log does, or something obvious."""
    return table.need(None, [*filter(None, [given]), *ITEM_NAMES, "id"], "--item_col")


def read_items(db: Database, settings: ItemSettings, wanted: set[str] | None) -> pd.DataFrame:
    table = open_table(db, settings.items, settings.encoding)
    item = table.text(item_column(table, settings.item_col))
    if settings.text_cols is None:
        found = [table.find(None, _TITLE_NAMES), *(table.find(None, [name]) for name in _DETAIL_NAMES)]
    else:
        found = [table.find(name) for name in settings.text_cols]
    texts = [f"trim({table.text(name)})" for name in found if name] or ["NULL::VARCHAR"]
    image = table.text(table.find(settings.image_col, _IMAGE_NAMES))
    with reading(table.label):
        items = db.execute(
            f"SELECT {item} AS id, coalesce({texts[0]}, '') AS title, concat_ws('. ', {', '.join(texts)}) AS text, "
            f"coalesce(trim({image}), '') AS image FROM {table.view} WHERE {item} IS NOT NULL"
        ).df()
    if wanted is not None and not items["id"].isin(wanted).any():
        raise UserError(
            f"No item of the log is in {table.label}: the log has ids like {min(wanted)!r} and the catalogue like "
            f"{next(iter(items['id']), '')!r}. Check --item_col, and that no leading zeros were lost."
        )
    return items


def photo_root(settings: ItemSettings) -> Path:
    """The folder that relative photo paths start from."""
    if settings.images:
        return settings.images
    return Path(settings.items).expanduser().parent if isinstance(settings.items, str | Path) else Path()
