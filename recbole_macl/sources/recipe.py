"""A recipe is the settings with which a log was read. A later log is read with those of them that fit it."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from recbole_macl.settings.base import as_list
from recbole_macl.settings.convert import ReadingSettings
from recbole_macl.settings.log import condition_parts
from recbole_macl.sources.tables import Table


@dataclass(frozen=True)
class Request:
    """What to read, and all that is known about how."""

    source: Any
    settings: ReadingSettings
    stored: Mapping[str, Any] = field(default_factory=dict)
    # Ids that are items however they look.
    known: Container[str] = ()
    # Whether the sessions are to be continued. Then a target in a column of its own is left out.
    histories: bool = False
    splits_by_date: bool = False

    @property
    def needs_clock(self) -> bool:
        return self.splits_by_date or self.settings.session_gap not in (None, "none")

    def with_settings(self, values: Mapping[str, Any]) -> Self:
        return replace(self, settings=self.settings.model_copy(update=values))

    def with_defaults(self, values: Mapping[str, Any]) -> Self:
        return self.with_settings({key: value for key, value in values.items() if getattr(self.settings, key) is None})


def has_columns(table: Table, given: str | None) -> bool:
    names = [given] if given in table.types else as_list(given or "")
    return bool(names) and all(name == "none" or table.matching([name]) for name in names)


def fitted_to(table: Table, request: Request) -> Request:
    """Fill what the user left open from the stored recipe, as far as the table has its columns."""
    stored, settings = request.stored, request.settings
    fitting = {
        key: stored[key]
        for key in ("item_col", "session_col", "user_col", "time_col", "type_col", "image_col")
        if has_columns(table, stored.get(key))
    }
    if table.matching(["item_id_list", "history"]) and (request.histories or "," not in fitting.get("item_col", "")):
        fitting.pop("item_col", None)  # Beside a history, a column of items holds the target.
    if request.histories and settings.items is not None and not has_columns(table, settings.item_col):
        request = request.with_settings({"item_col": None})  # It names the catalogue's column.
    same_owner = "session_col" in fitting and "user_col" in fitting
    if not same_owner:  # That the first log had no such column says nothing about this one.
        fitting = {key: value for key, value in fitting.items() if value != "none"}
    if settings.session_col or settings.user_col:
        fitting = {key: value for key, value in fitting.items() if key not in ("session_col", "user_col")}
    if "time_col" in fitting:
        fitting |= {key: stored.get(key) for key in ("time_format", "file_order")}
    if not settings.session_col and (same_owner or (settings.user_col and stored.get("session_col") == "none")):
        fitting["session_gap"] = stored.get("session_gap") if "time_col" in fitting or settings.time_col else None
    for key in ("keep", "drop"):
        fitting[key] = [rule for rule in stored.get(key) or [] if table.matching(condition_parts(rule)[:1])]
    fitting["text_cols"] = [name for name in stored.get("text_cols") or [] if table.matching([name])] or None
    return request.with_defaults(fitting)
