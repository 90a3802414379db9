"""Ids as programs and spreadsheets respell them, and the words that stand for no value."""

from collections.abc import Container

import numpy as np
import pandas as pd

from recbole_macl.errors import UserError

MAX_ID_LENGTH = 1000
PLACEHOLDERS = ["NULL", "\\N", "(not set)", "(none)", "(null)", "undefined", "N/A", "#N/A", "<NA>", "NaN", "nan", "NaT"]
# These could name an item, so among items they are placeholders only where every other id has a digit.
WORDS = ["NA", "null", "Null", "None", "none", "n/a", "-", "unknown", "Unknown", "guest", "anonymous"]


def placeholders(missing: list[str] | None) -> list[str]:
    return PLACEHOLDERS + WORDS if missing is None else missing


def item_placeholders(ids: pd.Series, missing: list[str] | None) -> list[str]:
    if missing is None and not ids[~ids.isin(placeholders(None))].str.contains(r"\d").all():
        return PLACEHOLDERS
    return placeholders(missing)


def names_nobody(ids: pd.Series, missing: list[str] | None) -> pd.Series:
    """Where the id of a session or a user is a placeholder, in any letter case."""
    return ids.str.strip().str.lower().isin([word.lower() for word in placeholders(missing)])


def guests_id(ids: pd.Series, rows: np.ndarray) -> pd.Series:
    """Where a user's id is 0, -1 or a UUID of zeros, and has so many ``rows`` that it must stand for every guest."""
    is_default = ids.str.fullmatch(r"-1|0[0-]*", na=False).to_numpy(bool)
    others = rows[~is_default & ids.notna().to_numpy()]
    return pd.Series(is_default & (len(others) >= 5) & (rows > 4 * others.max(initial=0)))


def without_decimals(ids: pd.Series, known: Container[str] = ()) -> pd.Series:
    """``501.0`` is ``501`` that went through a float, unless an id such as ``501.5`` shows that decimals count."""
    decimal = ids[ids.str.fullmatch(r"-?\d+\.\d+", na=False)]
    if decimal.empty or not decimal.str.fullmatch(r".*\.0+").all() or any(name in known for name in decimal):
        return ids
    return ids.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def check_ids(ids: pd.Series, label: str) -> None:
    if (ids.str.len() > MAX_ID_LENGTH).any():
        raise UserError(f"{label} has an id of more than {MAX_ID_LENGTH:,} characters, which is the limit.")
    if len(rounded := ids[ids.str.fullmatch(r"\d[.,]\d+[eE]\+\d\d", na=False)]):
        raise UserError(
            f"{label} has the id {rounded.iloc[0]}, a number that lost digits when it was saved, so different ids "
            "may have become one. Export the table again with its ids as text."
        )
