"""What a caller says, in their own ids and words, as the numbers that a pipeline takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from recbole_macl.data.repeats import interest
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError

# A number below the first bound counts seconds since 1970, then milliseconds, microseconds and nanoseconds.
_MICROSECONDS = {1e11: 1e6, 1e14: 1e3, 1e17: 1, 9e21: 1e-3}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_list(items: Iterable[Any]) -> list[Any]:
    if isinstance(items, str):
        raise UserError(f"Give a list of item ids, such as [{items!r}], not one string.")
    if isinstance(items, Mapping | pd.DataFrame) or not isinstance(items, Iterable):
        raise UserError(f"Give a list of item ids, not a {type(items).__name__}.")
    return list(items)


def microseconds(time: Any) -> int | None:
    """A date in ISO 8601, a datetime, or a number since 1970. One with no zone is in UTC."""
    if pd.isna(time):
        return None
    try:
        if isinstance(time, Real):
            return round(float(time) * next(unit for below, unit in _MICROSECONDS.items() if abs(float(time)) < below))
        moment = datetime.fromisoformat(str(time).strip())
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    except (ValueError, TypeError, OverflowError, StopIteration) as error:
        raise UserError(f"session: time={time!r} is neither ISO 8601 nor a number of seconds since 1970.") from error


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The item ids and event types that a model knows."""

    ids: np.ndarray  # [N - 1] str objects
    event_types: Sequence[str]
    collapses_repeats: bool

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {item: number for number, item in enumerate(self.ids.tolist(), 1)}

    @cached_property
    def _types(self) -> dict[str, int]:
        return {name.casefold(): number for number, name in enumerate(self.event_types, 1)}

    @cached_property
    def _interest(self) -> np.ndarray:
        return interest(self.event_types)

    def number(self, item: object) -> int:
        """0 for an unknown item. ``901.0`` is ``901`` that went through a float, unless it is an id itself."""
        name = str(item)
        return self._numbers.get(name) or self._numbers.get(name.removesuffix(".0"), 0)

    def numbers(self, items: Iterable[object]) -> list[int]:
        """Those of the known items."""
        return [number for number in map(self.number, as_list(items)) if number]

    def read(self, sessions: Iterable[Iterable[Any]]) -> tuple[Sessions, list[list[str]]]:
        """Each session's known items and then a 0 in the target's place; and the ids that it had to skip."""
        items: list[int] = []
        times: list[int] = []
        types: list[int] = []
        lengths, skipped = [], []
        for session in sessions:
            start, unknown, clock = len(items), [], []
            for entry in as_list(session):
                item, kind, time = self._parts(entry) if isinstance(entry, dict) else (entry, 0, None)
                if not (number := self.number(item)):
                    unknown.append(str(item))
                elif self.collapses_repeats and len(items) > start and items[-1] == number:
                    types[-1] = max(types[-1], kind, key=self._interest.item)
                else:
                    items.append(number)
                    types.append(kind)
                    clock.append(time)
            items.append(0)
            types.append(0)
            times += _filled([*clock, None])
            lengths.append(len(items) - start)
            skipped.append(unknown)
        ids, columns = np.empty(len(lengths), object), (np.array(times, np.int64), np.array(types, np.uint8))
        return Sessions.from_lengths(ids, np.array(items, np.int64), np.array(lengths, np.int64), *columns), skipped

    def _parts(self, entry: dict[str, Any]) -> tuple[object, int, int | None]:
        if "id" not in entry or entry.keys() - {"id", "type", "time"}:
            raise UserError(f"A session's entry has an id, and perhaps a type and a time. This has {list(entry)}.")
        kind = self._types.get(str(entry.get("type")).strip().casefold(), 0)
        return entry["id"], kind, microseconds(entry.get("time"))


def _filled(clock: list[int | None]) -> list[int]:
    """An event with no time gets that of the event before it, or else the first that is given."""
    latest = next((time for time in clock if time is not None), 0)
    return [latest := latest if time is None else time for time in clock]
