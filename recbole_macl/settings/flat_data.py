"""RecBole's keys for a flat data set: one ``<name>.inter`` file with a row an event, which is read as RecBole would."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from recbole_macl.settings.base import Settings, from_text

_NUMBER = r"\s*([-+]?(?:inf|\d+\.?\d*(?:e[-+]?\d+)?))\s*"


def intervals_in(text: str) -> list[tuple[str, float, float, str]]:
    """Each of ``(0,1];[3,inf)`` as its left bracket, its two ends and its right bracket."""
    matches = [re.fullmatch(rf"\s*([(\[]){_NUMBER},{_NUMBER}([)\]])\s*", part) for part in text.split(";")]
    if not all(matches):
        raise ValueError('give an interval in quotes, such as "[5,inf)"')
    return [(match[1], float(match[2]), float(match[3]), match[4]) for match in matches if match]


def _checked(text: str) -> str:
    intervals_in(text)
    return text


Intervals = Annotated[str, AfterValidator(_checked)]


class FlatData(Settings):
    """The names and defaults are RecBole's."""

    USER_ID_FIELD: str = "user_id"
    ITEM_ID_FIELD: str = "item_id"
    TIME_FIELD: str = "timestamp"
    field_separator: Annotated[str, AfterValidator(lambda mark: mark.replace("\\t", "\t"))] = Field("\t", min_length=1)
    encoding: str | None = None
    load_col: Annotated[dict[str, Any] | None, BeforeValidator(from_text)] = Field({"inter": "*"})
    rm_dup_inter: Literal["first", "last"] | None = None
    val_interval: Annotated[dict[str, Intervals | list[str]] | None, BeforeValidator(from_text)] = None
    filter_inter_by_user_or_item: bool | None = True
    user_inter_num_interval: Intervals | None = None
    item_inter_num_interval: Intervals | None = None


def is_flat(folder: Path) -> bool:
    return (folder / f"{folder.name}.inter").exists() and not (folder / f"{folder.name}.train.inter").exists()


def recboles_folder() -> Path:
    """Where RecBole is installed. Importing it would take seconds."""
    spec = find_spec("recbole")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent
