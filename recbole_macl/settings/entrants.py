"""Who takes part in a comparison: each model, with or without its reranker, at each value of a swept setting."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from recbole_macl.settings.base import as_list
from recbole_macl.settings.registry import ModelEntry
from recbole_macl.settings.train import TrainSettings


@dataclass(frozen=True)
class Entrant:
    """One row of the tables. Its runs differ only in their seeds."""

    model: str
    rerank: bool
    reranks_by_default: bool
    swept: str = ""  # The name of the swept setting, if this model takes it.
    value: str = ""

    @classmethod
    def of(cls, settings: TrainSettings, model: ModelEntry, swept: str) -> Self:
        value = settings.flat()[swept] if swept else ""
        shown = "+".join(map(str, value)) if isinstance(value, list) else str(value)
        return cls(settings.model, settings.rerank, model.defaults.get("rerank", False), swept, shown)

    @property
    def stages(self) -> str:
        """What follows the model's name where the reranker is not as the model has it by default."""
        if self.rerank == self.reranks_by_default:
            return ""
        return " + reranker" if self.rerank else " without reranker"

    @property
    def variant(self) -> str:
        return self.stages + (f" ({self.swept}={self.value})" if self.swept else "")

    def __str__(self) -> str:
        return self.model + self.variant


def as_sweep(value: Any) -> Any:
    """``key=a,b`` as ``{key: [a, b]}``."""
    if isinstance(value, str):
        key, _, values = value.partition("=")
        value = {key.strip(): values}
    if not isinstance(value, Mapping) or len(value) != 1 or not all(map(as_list, value.values())):
        raise ValueError("give one setting and its values, such as session_weight=0.01,0.1,1")
    return {key: as_list(values) for key, values in value.items()}


def variants(values: dict[str, Any], sweep: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """What was said for one model, once for each swept value, and twice for each under ``rerank=both``."""
    stages = [{"rerank": False}, {"rerank": True}] if values.get("rerank") == "both" else [{}]
    points = [{key: value} for key, choices in sweep.items() for value in choices] or [{}]
    for stage in stages:
        for point in points:
            yield values | stage | point
