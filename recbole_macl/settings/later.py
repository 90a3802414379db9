"""Settings of ``evaluate`` and ``update``, which take a run and a log that came after it."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from recbole_macl.settings.base import Location
from recbole_macl.settings.convert import ReadingSettings
from recbole_macl.settings.serve import FromRun


class _LaterSettings(ReadingSettings, FromRun):
    events: Any = Field(description="The log, as for convert. It is read with the run's recipe, unless flags differ.")
    output: Location | None = Field(description="Folder to write. By default a new one under runs/.")
    use_gpu: bool = Field(description="Use CUDA when there is a device.")
    show_progress: bool = Field(description="Show progress on standard error.")


class EvaluateSettings(_LaterSettings):
    props_file = "evaluate"

    targets: Literal["last", "all"] | None = Field(
        description="Score a session's `last` item, or `all` after its first. By default as in the run."
    )
    exclude_seen: bool | None = Field(description="Drop a session's own items. By default as in the run.")


class UpdateSettings(_LaterSettings):
    props_file = "update"

    min_item_count: PositiveInt | None = Field(
        description="Events, over all updates, after which an item with no content joins. By default as in convert."
    )
    epochs: int = Field(ge=1, description="Passes over the new and the replayed sessions.")
    replay: NonNegativeFloat | None = Field(description="Older sessions to train on for each new one. By default all.")
    rate_share: PositiveFloat = Field(description="The learning rate, as a share of the run's own.")

    @model_validator(mode="after")
    def _something_new(self) -> Self:
        if self.events is None and not self.offers_items:
            raise ValueError("Give --events, --items or both")
        return self
