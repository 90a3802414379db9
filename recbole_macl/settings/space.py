"""Search spaces: ``key: [a, b]``, or ``key: {uniform | loguniform | randint: [low, high]}``."""

import itertools
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.settings.base import PROPS, from_text, props, read_yaml, refuse_unknown
from recbole_macl.settings.study import FIXED_IN_A_STUDY, TuneSettings
from recbole_macl.settings.train import TrainSettings

Point = dict[str, Any]
DEFAULT_TRIALS, MAX_TRIALS = 20, 10_000


@dataclass(frozen=True)
class Dimension:
    kind: str
    values: list[Any]

    def at(self, share: float) -> Any:
        """The value this far along, from 0 to 1."""
        if self.kind == "choice":
            return self.values[min(int(share * len(self.values)), len(self.values) - 1)]
        low, high = self.values
        if self.kind == "randint":
            return min(low + int(share * (high - low + 1)), high)
        value = low * (high / low) ** share if self.kind == "loguniform" else low + share * (high - low)
        return min(max(float(f"{value:.3g}"), low), high)

    def grid(self) -> list[Any]:
        """A range gives its ends and its middle."""
        return self.values if self.kind == "choice" else list(dict.fromkeys(map(self.at, (0, 0.5, 1))))

    def __contains__(self, value: Any) -> bool:
        if self.kind == "choice":
            return value in self.values
        return isinstance(value, int | float) and self.values[0] <= value <= self.values[1]


def search_space(search: TuneSettings, base: TrainSettings, said: Mapping[str, Any]) -> dict[str, Dimension]:
    """The user's space, or else the model's without the settings that the user has fixed."""
    if search.space is not None:
        described = search.space if isinstance(search.space, dict) else read_yaml(search.space)
    else:
        family = props(f"model/{base.model}")
        nearest = next(
            n for n in (base.model, family.get("extends"), "default") if (PROPS / f"search/{n}.yaml").exists()
        )
        fixed = {*said, *(family if "extends" in family else ())}
        described = {k: v for k, v in props(f"search/{nearest}").items() if k in base.flat() and k not in fixed}
    refuse_unknown(described, base.flat())
    if forbidden := sorted(described.keys() & FIXED_IN_A_STUDY):
        raise UserError(f"{forbidden[0]} cannot be searched: all trials must be scored alike.")
    return {key: _dimension(key, value) for key, value in described.items()}


def _dimension(key: str, described: Any) -> Dimension:
    kind, values = (
        next(iter(described.items())) if isinstance(described, dict) and len(described) == 1 else ("choice", described)
    )
    values = from_text(values if isinstance(values, list) else [values])
    if kind == "choice" and values and not isinstance(values[0], dict):
        return Dimension(kind, values)
    number = int if kind == "randint" else int | float
    is_range = (
        kind in ("uniform", "loguniform", "randint") and len(values) == 2 and all(isinstance(v, number) for v in values)
    )
    if is_range and values[0] < values[1] and (kind != "loguniform" or values[0] > 0):
        return Dimension(kind, values)
    raise UserError(
        f"The search space of {key} must be a list of values, or one of uniform, loguniform (above 0) and randint with "
        "a rising pair, such as {loguniform: [0.0001, 0.01]}."
    )


def trial_count(search: TuneSettings, space: Mapping[str, Dimension]) -> int:
    """Never more than the space has different points."""
    finite = search.search == "grid" or all(dimension.kind == "choice" for dimension in space.values())
    size = math.prod(len(dimension.grid()) for dimension in space.values()) if finite else math.inf
    asked = search.trials or (MAX_TRIALS if search.time_limit else size if search.search == "grid" else DEFAULT_TRIALS)
    if min(asked, size) > MAX_TRIALS:
        raise UserError(f"A search makes at most {MAX_TRIALS:,} trials. Lower --trials, or narrow the space.")
    return int(min(asked, size))


def starting_point(space: Mapping[str, Dimension], base: TrainSettings) -> list[Point]:
    """The settings that a plain run would use, if they lie in the space: a search should not end below them."""
    point = {key: base.flat()[key] for key in space}
    return [point] if all(value in space[key] for key, value in point.items()) else []


def points(search: TuneSettings, space: Mapping[str, Dimension], base: TrainSettings) -> list[Point]:
    """The trials of a grid or random search. A larger count extends a smaller one."""
    generator, count = random.Random(base.seed), trial_count(search, space)
    if search.search == "grid":
        space = {key: Dimension("choice", dimension.grid()) for key, dimension in space.items()}
    draws = ({key: dimension.at(generator.random()) for key, dimension in space.items()} for _ in range(100 * count))
    chosen: dict[str, Point] = {}
    for point in itertools.chain(starting_point(space, base), draws):
        chosen.setdefault(repr([float(v) if isinstance(v, int) else v for v in point.values()]), point)
        if len(chosen) == count:
            break
    return list(chosen.values())
