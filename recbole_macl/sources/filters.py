"""``keep`` and ``drop`` as SQL. The user's words are only ever values in it."""

import re
from datetime import datetime

from recbole_macl.errors import UserError
from recbole_macl.settings.log import condition_parts
from recbole_macl.sources.sql import literal, literals


def condition_sql(condition: str, cell: str, missing: list[str]) -> tuple[str, str]:
    """SQL for whether a cell meets the condition, and for whether it cannot be compared at all."""
    _, operator, value = condition_parts(condition)
    if operator in ("=", "!="):
        return f"{'NOT' * (operator == '!=')} {one_of_sql([value, *value.split(',')], cell, missing)}", "false"
    cell = _unless_missing(cell, missing)
    if re.fullmatch(r"[-+]?\d*\.?\d+", value):
        # 2,50 has a decimal comma, but 2,500 could be either.
        cell = rf"regexp_replace({cell}, '^(-?\d+),(\d\d?)$', '\1.\2')"
        kind = "DOUBLE"
    else:
        try:
            value, kind = datetime.fromisoformat(value).isoformat(), "TIMESTAMPTZ"
        except ValueError:
            raise UserError(f"{condition}: {operator} needs a number or an ISO date after it.") from None
    typed = f"try_cast({cell} AS {kind})"
    return f"coalesce({typed} {operator} {literal(value)}::{kind}, false)", f"{cell} IS NOT NULL AND {typed} IS NULL"


def one_of_sql(values: list[str], cell: str, missing: list[str]) -> str:
    """SQL for whether a cell holds one of these values."""
    values = [part.strip() for part in values]
    values += [f"{part}.0" for part in values if part.isdigit()] + [part.removesuffix(".0") for part in values]
    values += [spell(part) for part in values if part.lower() in ("true", "false") for spell in _CASES]
    values += [""] if set(values) & set(missing) else []
    return f"list_contains({literals(values)}, coalesce({_unless_missing(cell, missing)}, ''))"


def _unless_missing(cell: str, missing: list[str]) -> str:
    return f"CASE WHEN NOT list_contains({literals(missing)}, trim({cell})) THEN trim({cell}) END"


_CASES = str.lower, str.upper, str.title
