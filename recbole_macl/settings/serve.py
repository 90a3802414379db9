"""Settings of ``recommend`` and ``export``."""

import csv
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from recbole_macl.settings.base import Location, Settings
from recbole_macl.settings.convert import ItemSettings, ReadingSettings


def _ids(value: Any) -> Any:
    """Ids as one line of CSV, so that quotes protect a comma. ``@file`` names a file of them."""
    if not isinstance(value, str):
        return [value] if isinstance(value, int) else value
    if value.startswith("@"):
        return Path(value[1:]).expanduser()
    return [item for row in csv.reader([value]) for item in row if item]


Ids = Annotated[list[str] | Path, BeforeValidator(_ids)]


class _FromRun(Settings):
    run: Location = Field(description="Folder of a trained run.")


class RecommendSettings(ReadingSettings, _FromRun):
    props_file = "recommend"

    session: Ids | None = Field(description="One session's items, oldest first.")
    sessions: Any = Field(description="Many sessions: a log, as for convert, or a .txt file with a session a line.")
    output: Location | None = Field(description="CSV file to write, like test_top.csv. Needed with `sessions`.")
    k: int = Field(ge=1, description="Length of each list.")
    exclude_seen: bool | None = Field(description="Drop a session's own items. By default as in the run.")
    exclude: Ids = Field(description="Items never to recommend: `a,b`, or `@file` with one a line or row.")
    candidates: Ids | None = Field(description="Rank only these items, given as for `exclude`.")
    use_gpu: bool = Field(description="Use CUDA when there is a device.")
    show_progress: bool = Field(description="Show progress on standard error.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.session is None) == (self.sessions is None):
            raise ValueError("Give either --session=a,b,c or --sessions=FILE")
        if self.sessions is not None and self.output is None:
            raise ValueError("--sessions needs --output=FILE.csv")
        if self.output and self.output.suffix.lower() not in (".csv", ".txt", ""):
            raise ValueError(f"--output is written as CSV, so give it the ending .csv, not {self.output.suffix}")
        return self


class ExportSettings(ItemSettings, _FromRun):
    props_file = "export"

    output: Location | None = Field(description="Folder to write. By default onnx/ in the run's folder.")
    k: int = Field(ge=1, le=1000, description="Length of the lists that top.onnx gives.")
