"""Settings of ``recommend``, ``similar`` and ``export``."""

import csv
from pathlib import Path
from typing import Annotated, Any, Literal, Self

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


class FromRun(Settings):
    run: Location = Field(description="Folder of a trained run.")


class ListSettings(ItemSettings, FromRun):
    """What ``recommend`` and ``similar`` share."""

    props_file = "lists"

    output: Location | None = Field(description="File to write, with a row an item: .csv, .jsonl or .parquet.")
    k: int = Field(ge=1, description="Length of each list.")
    exclude: Ids = Field(description="Items never to list: `a,b`, or `@file` with one a line or row.")
    candidates: Ids | None = Field(description="List only these items, given as for `exclude`.")
    where: Any = Field(description="List only items whose catalogue columns meet all these: `category=a,b;price<20`.")
    scores: bool = Field(description="Write each item's score too.")
    titles: bool = Field(description="Write each item's title too.")
    use_gpu: bool = Field(description="Use CUDA when there is a device.")
    show_progress: bool = Field(description="Show progress on standard error.")

    @model_validator(mode="after")
    def _known_ending(self) -> Self:
        if self.output and self.output.suffix.lower() not in (".csv", ".txt", "", ".jsonl", ".ndjson", ".parquet"):
            raise ValueError(f"Give --output the ending .csv, .jsonl or .parquet, not {self.output.suffix}")
        return self


class RecommendSettings(ReadingSettings, ListSettings):
    props_file = "recommend"

    session: Ids | None = Field(description="One session's items, oldest first.")
    sessions: Any = Field(description="Many sessions: a log, as for convert, or a .txt file with a session a line.")
    exclude_seen: bool | None = Field(description="Drop a session's own items. By default as in the run.")
    exclude_by_session: Any = Field(description="A table of session ids and the items that each must not get.")
    explain: bool = Field(description="Give the reason for each item.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.session is None) == (self.sessions is None):
            raise ValueError("Give either --session=a,b,c or --sessions=FILE")
        if self.sessions is not None and self.output is None:
            raise ValueError("--sessions needs --output=FILE.csv")
        if self.sessions is None and self.exclude_by_session is not None:
            raise ValueError("--exclude_by_session goes with --sessions. For one session give --exclude")
        return self


class SimilarSettings(ListSettings):
    props_file = "similar"

    item: str | None = Field(description="One item. Without it, every item's list goes to `output`.")
    by: Literal["model", "content", "text", "image"] = Field(
        description="`model`: what it lists for the item alone. Or by the cosine of text, photos or both."
    )

    @model_validator(mode="after")
    def _somewhere_to_go(self) -> Self:
        if self.item is None and self.output is None:
            raise ValueError("Give --item=ID, or --output=FILE.csv for all the items")
        return self


class ExportSettings(ItemSettings, FromRun):
    props_file = "export"

    output: Location | None = Field(description="Folder to write. By default onnx/ in the run's folder.")
    k: int = Field(ge=1, le=1000, description="Length of the lists that top.onnx gives.")
