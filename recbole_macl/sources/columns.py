"""Which columns of a log hold the item, the session, the user and the type, by their names and what they hold."""

import re
from typing import Any

import pandas as pd

from recbole_macl.data.atomic_format import TYPES
from recbole_macl.errors import UserError
from recbole_macl.settings.base import as_list
from recbole_macl.sources.ids import placeholders
from recbole_macl.sources.sql import Database
from recbole_macl.sources.tables import Table, words

ITEM_NAMES = ["item_id", "item", "product_id", "article_id", "sku", "product", "asin", "movie_id", "item_no", "aid"]
ITEM_NAMES += ["stock_code", "lineitem_sku", "variant_sku", "product_sku", "sku_id", "track_id", "song_id", "video_id"]
LIST_NAMES = ["item_id_list", "items", "item_ids", "history"]
_VISIT_NAMES = ["session_id", "session", "user_session", "user_session_id", "ga_session_id", "sid", "visit_id"]
_BASKET_NAMES = ["order_id", "basket_id", "cart_id", "invoice_no", "invoice", "invoice_id"]
_USER_NAMES = ["user_id", "user", "customer_id", "customer", "visitor_id", "visitor", "client_id", "uid"]
_USER_NAMES += ["member_id", "member", "shopper_id", "shopper", "buyer_id", "buyer", "account_id", "customer_no"]
# These stay the same when a visitor logs in.
DEVICE_NAMES = ["user_pseudo_id", "full_visitor_id", "anonymous_id", "cookie_id", "cookie", "device_id", "browser_id"]
_TYPE_NAMES = ["event_type", "event_name", "action_type", "behavior_type", "behaviour_type", "interaction_type"]
_TYPE_NAMES += [TYPES]

# Removals, cancellations, refunds and items that were merely shown.
NOT_INTEREST = re.compile(
    r"remov|cancel|refund|delet|dislik|unlik|unfav|chargeback|\b(return|void)(s|ed)?\b"
    r"|impression|view item list|list viewed"
)
_INTEREST = re.compile(
    r"\b((page|product|item)?view|click|(addto|add2)?cart|purchase?|buy|order|transaction|checkout|pv|fav|detail"
    r"|basket|wishlist|sale|play)(s|e?d)?\b"
)


def sample_of(db: Database, table: Table, missing: list[str] | None) -> pd.DataFrame:
    """The first rows as text, with the first entry for a list and no value for a placeholder."""
    names = list(table.types)
    cells = [f"{table.texts(name)}[1]" if table.is_list(name) else table.text(name) for name in names]
    rows = db.execute(f"SELECT {', '.join(f'trim(left({cell}, 200))' for cell in cells)} FROM {table.view} LIMIT 20000")
    sample = rows.df().set_axis(names, axis=1).astype("string").dropna(how="all").reset_index(drop=True)
    return sample.mask(sample.isin(placeholders(missing)))


def is_none(given: str | None) -> bool:
    return given is not None and given.lower() == "none"


def listed(table: Table, given: str) -> list[str]:
    """The names in ``a,b``, unless that is one column's name."""
    return [given] if given in table.types else as_list(given)


def _fullest(sample: pd.DataFrame, names: list[str]) -> str | None:
    """The first that is about as full as any."""
    filled = sample[names].count()
    return next((name for name in names if filled[name] >= 0.9 * filled.max()), None)


def item_columns(table: Table, sample: pd.DataFrame, given: str | None, with_targets: bool) -> list[str]:
    """Several columns hold the parts of one session: its history, then its target."""
    if given:
        return [table.need(name, [], "--item_col") for name in listed(table, given)]
    if history := table.find(None, ["item_id_list"] if with_targets else ["item_id_list", "history"]):
        return [history, *table.matching(["item_id"])[:with_targets]]
    records = [name for name in table.matching(["items.id", "products.id"]) if "." in name]
    if name := _fullest(sample, table.matching(ITEM_NAMES) + records) or table.find(None, LIST_NAMES):
        return [name]
    raise table.cannot_tell("--item_col")


def session_and_user(table: Table, sample: pd.DataFrame, given: dict[str, Any]) -> tuple[str | None, str | None]:
    """With both, the user tells apart sessions that have one id. ``given`` holds the settings."""
    session, user = (None if is_none(given[key]) else table.find(given[key]) for key in ("session_col", "user_col"))
    users = table.matching(_USER_NAMES + DEVICE_NAMES)
    cut_by_user = user or (given["session_gap"] not in (None, "none") and users and not is_none(given["user_col"]))
    if given["session_col"] is None and not cut_by_user:
        names = table.matching(_VISIT_NAMES + _BASKET_NAMES)
        session = next((name for name in names if sample[name].count() * 2 >= len(sample)), None)
        visits = [name for name in table.matching(_VISIT_NAMES) if sample[name].count()]
        if session is None and visits and users:
            raise UserError(
                f"{visits[0]} in {table.label} is mostly blank. Give --session_col={visits[0]} to drop those rows, "
                f"or --user_col={_fullest(sample, users)} to cut each user's events into sessions."
            )
        session = session or (None if users else _fullest(sample, names))
    if given["user_col"] is None:
        devices = table.matching(DEVICE_NAMES) if session else []
        user = _fullest(sample, [name for name in dict.fromkeys(devices + users) if name != session])
    return session, user


def type_column(table: Table, sample: pd.DataFrame, given: str | None, others: list[str]) -> str | None:
    """A column named ``type`` or ``action`` may hold anything, so most of its values must be words for events."""
    if given:
        return None if is_none(given) else table.find(given)
    others = [name for name in others if sample[name].count()]
    if named := [name for name in table.matching(_TYPE_NAMES) if name in others]:
        return named[0]
    for name in others:
        counts = sample[name].value_counts()
        kinds = {kind: " ".join(words(kind)) for kind in counts.index[:30]}
        known = [kind for kind, text in kinds.items() if _INTEREST.search(text) or NOT_INTEREST.search(text)]
        likely = {"event", "action", "type", "behavior", "behaviour", "activity"} & set(words(name))
        if len(counts) <= 30 and counts[known].sum() > counts.sum() * (0 if likely and len(known) > 1 else 0.8):
            return name
    return None
