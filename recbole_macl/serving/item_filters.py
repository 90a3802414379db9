"""``where``: the items whose catalogue columns meet some conditions. These read as those of ``keep`` do."""

from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from recbole_macl.data.dataset import Catalogue
from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.settings.log import condition_parts, split_conditions
from recbole_macl.sources.filters import condition_sql, one_of_sql
from recbole_macl.sources.ids import PLACEHOLDERS
from recbole_macl.sources.sql import Database, small_database
from recbole_macl.sources.tables import plain

# Conditions such as "price<20" and "category=shoes,boots", or a value or a list of values for each column.
Where = str | Iterable[str] | Mapping[str, Any]
_REMEMBERED = 128


class ItemFilter:
    """A condition is tried once on each distinct value of its column, and the latest answers are remembered."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._encoded = catalogue, dict[str, pa.DictionaryArray]()
        self._meeting = lru_cache(_REMEMBERED)(self._meeting_anew)

    def allowed(self, where: Where) -> np.ndarray:
        """[N - 1], true for the items that meet all the conditions."""
        allowed = np.ones(len(self._catalogue), bool)
        for name, sql in _as_sql(where):
            allowed &= self._meeting(self._column_called(name), *sql)
        return allowed

    def _column_called(self, name: str) -> str:
        names = ["title", *self._catalogue.columns]
        for found in (name, *(other for other in names if plain(other) == plain(name))):
            if found in names:
                return found
        raise UserError(
            f"where: the run has no column {name}.{did_you_mean(name, names)} It has {', '.join(names)}. "
            "Columns come from the catalogue that convert or update is given as --items."
        )

    @cached_property
    def _database(self) -> Database:
        return small_database()

    def _meeting_anew(self, name: str, meets: str, is_incomparable: str) -> np.ndarray:
        if name not in self._encoded:
            cells = pa.array(self._catalogue.titles) if name == "title" else self._catalogue.columns[name]
            self._encoded[name] = cells.dictionary_encode()
        column = self._encoded[name]
        with self._database.cursor() as db:
            db.register("distinct_values", pa.table({"cell": column.dictionary}))
            # Words such as "on request" are no value. Digits that are not understood must not be passed over.
            odd = f"({is_incomparable}) AND regexp_matches(cell, '[0-9]')"
            found = db.execute(f"SELECT {meets} AS meets, {odd} AS odd FROM distinct_values").fetchnumpy()
        if found["odd"].any():
            example = column.dictionary[int(found["odd"].argmax())].as_py()
            raise UserError(f"where: {name} holds {example!r}, which is not a plain number or date to compare with.")
        return np.asarray(found["meets"])[column.indices.to_numpy()]


def _as_sql(where: Where) -> list[tuple[str, tuple[str, str]]]:
    """For each condition its column, and what ``condition_sql`` gives."""
    missing = list(PLACEHOLDERS)
    if isinstance(where, Mapping):
        lists = {name: value if isinstance(value, list | tuple | set) else [value] for name, value in where.items()}
        return [(name, (one_of_sql(list(map(str, own)), "cell", missing), "false")) for name, own in lists.items()]
    try:
        conditions = split_conditions(where) if isinstance(where, str) else list(where)
        return [(condition_parts(one)[0], condition_sql(one, "cell", missing)) for one in conditions]
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"where: {error}") from None
