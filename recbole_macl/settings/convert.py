"""Settings of ``convert``."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, PositiveFloat, Tag, model_validator

from recbole_macl.settings.base import CommonSettings, Location, Settings, Several, as_list
from recbole_macl.settings.content import ContentSettings
from recbole_macl.settings.log import ColumnNames, Format, LogSettings


def _three_shares(value: Any) -> Any:
    return as_list(value.replace(":", ",")) if isinstance(value, str) else value


Shares = Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], BeforeValidator(_three_shares)]
Split = Annotated[
    Annotated[Shares, Tag("shares")] | Annotated[Literal["leave_one_out"], Tag("name")],
    Discriminator(lambda value: "name" if isinstance(value, str) and value[:1].isalpha() else "shares"),
]


class ItemSettings(Settings):
    """Where the catalogue, its text and its photos are."""

    props_file = "items"

    items: Any = Field(description="The catalogue: a table, Amazon metadata or, in Python, a DataFrame.")
    images: Location | None = Field(description="Folder of photos named by item id, or that `image_col` starts from.")
    item_col: ColumnNames | None = Field(
        description="Column of item ids; `a,b` joins the lists of a row a session. Obvious names are found."
    )
    items_id_col: str | None = Field(description="The catalogue's column of ids, if the log calls it otherwise.")
    items_columns: Several[str] | None = Field(description="Names for the columns of a catalogue with no header.")
    text_cols: Several[str] | None = Field(
        description="Columns joined into an item's text; the first is its title. With no `items`, they are the log's."
    )
    image_col: str | None = Field(description="Column of photo paths or http(s) addresses.")
    filter_cols: Several[str] | None = Field(
        description="The catalogue's columns to keep for `where`, such as category,price. By default all short ones."
    )
    text_vectors: Any = Field(description="Ready-made text vectors, in place of an encoder.")
    image_vectors: Any = Field(description="Ready-made image vectors, in place of an encoder.")
    allow_private_urls: bool = Field(description="Let photos come from private, loopback and link-local addresses.")
    encoding: Literal["utf-8", "utf-16", "latin-1", "cp1252"] = Field(
        description="Encoding of those tables that are not UTF-8."
    )

    @property
    def offers_items(self) -> bool:
        return any(source is not None for source in (self.items, self.images, self.text_vectors, self.image_vectors))


class ReadingSettings(LogSettings, ItemSettings):
    """Everything that says how a log and its catalogue are read."""


class ConvertSettings(ContentSettings, ReadingSettings, CommonSettings):
    props_file = "convert"

    events: Any = Field(description="The log: a file, a folder, a glob, a list of these or, in Python, a DataFrame.")
    format: Format = Field(description="Format of the source.")
    min_item_count: int = Field(ge=1, description="Drop items seen fewer times. 1 keeps the long tail.")
    sample: float = Field(
        gt=0, le=1, description="Share of sessions kept, at random. The paper keeps 0.2 of Instacart."
    )
    split: Split = Field(description="Shares of training, validation and test, oldest first, or `leave_one_out`.")
    split_dates: Annotated[tuple[datetime, datetime], BeforeValidator(as_list)] | None = Field(
        description="When validation and test begin, as two ISO dates. Replaces `split`."
    )
    max_session_length: int = Field(ge=2, description="Longer training sessions are cut into pieces.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.split_dates and self.split == "leave_one_out":
            raise ValueError("Give --split_dates or --split=leave_one_out, not both")
        if self.split_dates and self.split_dates[0] >= self.split_dates[1]:
            raise ValueError("The first of --split_dates must come before the second")
        return self
