"""Settings of ``convert``."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from recbole_macl.settings.base import CommonSettings, Location, Settings, Several, as_list
from recbole_macl.settings.content import ContentSettings

_SECONDS_IN = {"s": 1, "min": 60, "h": 3600, "d": 86400}


def gap_seconds(gap: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|min|h|d)", gap)
    if not match or not float(match[1]):
        raise ValueError("give `day`, or a pause such as 90s, 30min, 2h or 7d")
    return float(match[1]) * _SECONDS_IN[match[2]]


def _checked_gap(gap: str) -> str:
    if gap != "day":
        gap_seconds(gap)
    return gap


def _three_shares(value: Any) -> Any:
    return as_list(value.replace(":", ",")) if isinstance(value, str) else value


class ItemSettings(Settings):
    """Where the catalogue, its text and its photos are."""

    props_file = "items"

    items: Any = Field(description="The catalogue: a table, Amazon metadata or, in Python, a DataFrame.")
    images: Location | None = Field(description="Folder of photos named by item id, or that `image_col` starts from.")
    item_col: str | None = Field(description="Column of item ids. Obvious names are found.")
    text_cols: Several[str] | None = Field(description="Columns joined into an item's text. The first is its title.")
    image_col: str | None = Field(description="Column of photo paths or http(s) addresses.")
    text_vectors: Any = Field(description="Ready-made text vectors, in place of an encoder.")
    image_vectors: Any = Field(description="Ready-made image vectors, in place of an encoder.")
    allow_private_urls: bool = Field(description="Let photos come from private, loopback and link-local addresses.")
    encoding: Literal["utf-8", "utf-16", "latin-1", "cp1252"] = Field(description="Encoding of tables.")


class ConvertSettings(ContentSettings, ItemSettings, CommonSettings):
    props_file = "convert"

    events: Any = Field(description="The log: a file, the folder of a folder format or, in Python, a DataFrame.")
    format: Literal["table", "amazon", "instacart", "release", "srgnn", "sequences"] = Field(
        description="Format of the source."
    )
    session_col: str | None = Field(description="Column of session ids. Obvious names are found.")
    user_col: str | None = Field(description="Column of user ids, whose events `session_gap` cuts into sessions.")
    time_col: str | None = Field(description="Column of times. With none, the file's order is the order in time.")
    time_format: str | None = Field(description="A pattern such as %d/%m/%Y, or `seconds`, or `spreadsheet` days.")
    session_gap: Annotated[str, AfterValidator(_checked_gap)] | None = Field(
        description="`day` (in UTC; the default for users), or the pause that ends a session, such as 30min."
    )
    min_item_count: int = Field(ge=1, description="Drop items seen fewer times. 1 keeps the long tail.")
    sample: float = Field(
        gt=0, le=1, description="Share of sessions kept, at random. The paper keeps 0.2 of Instacart."
    )
    split: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], BeforeValidator(_three_shares)] = Field(
        description="Shares of training, validation and test sessions, oldest first."
    )
    split_dates: Annotated[tuple[datetime, datetime], BeforeValidator(as_list)] | None = Field(
        description="When validation and test begin, as two ISO dates. Replaces `split`."
    )
    max_session_length: int = Field(ge=2, description="Longer training sessions are cut into pieces.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.session_col and self.user_col:
            raise ValueError("Give --session_col or --user_col, not both")
        if self.split_dates and self.split_dates[0] >= self.split_dates[1]:
            raise ValueError("The first of --split_dates must come before the second")
        return self
