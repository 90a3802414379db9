"""The settings that say how a log is read. One that is not given comes from the run's recipe, or from the log."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from recbole_macl.settings.base import Settings, Several, as_list

_SECONDS_IN = {"s": 1, "min": 60, "h": 3600, "d": 86400}
_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def gap_seconds(gap: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|min|h|d)", gap)
    if not match or not float(match[1]):
        raise ValueError("give `day`, `none`, or a pause such as 90s, 30min, 2h or 7d")
    return float(match[1]) * _SECONDS_IN[match[2]]


def _checked_gap(gap: str) -> str:
    if gap not in ("day", "none"):
        gap_seconds(gap)
    return gap


def _separator(mark: str) -> str:
    mark = _SEPARATORS.get(mark, mark)
    if not 1 <= len(mark.encode()) <= 4 or set(mark) & set('"\r\n'):
        raise ValueError("give one to four characters other than a quote, or `tab`")
    return mark


def condition_parts(condition: str) -> tuple[str, str, str]:
    """The column, the operator and the value."""
    if not (match := re.fullmatch(r"([^<>=]*[^<>=!\s])\s*(<=|>=|!=|==?|<|>)\s*(.*)", condition.strip(), re.S)):
        raise ValueError("give COLUMN=v1,v2, COLUMN!=v1,v2, or a comparison such as COLUMN>0")
    return match[1], match[2].replace("==", "="), match[3]


def split_conditions(text: str) -> list[str]:
    """A comma or a semicolon begins another condition if an operator follows."""
    return [] if text in ("", "none") else re.split(r"[,;](?=[^,;<>=/?]+[<>=])", text)


def _conditions(value: Any) -> Any:
    """One text may hold several. A list is not split."""
    if isinstance(value, Mapping):
        value = [f"{column}={_joined(as_list(values))}" for column, values in value.items()]
    elif isinstance(value, str):
        value = split_conditions(value)
    for condition in value if isinstance(value, list | tuple) else []:
        condition_parts(str(condition))
    return value


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


Format = Literal["table", "amazon", "instacart", "release", "srgnn", "sequences"]
Conditions = Annotated[list[str], BeforeValidator(_conditions)]
# One column, or several with commas between. Only the table can tell, since a name may hold a comma.
ColumnNames = Annotated[str, BeforeValidator(_joined)]


class LogSettings(Settings):
    props_file = "log"

    format: Format | None = Field(description="Format of the log: table, amazon, instacart or sequences.")
    columns: Several[str] | None = Field(description="Names for the columns of a log with no header.")
    separator: Annotated[str, AfterValidator(_separator)] | None = Field(
        description="What stands between the log's cells, such as :: or `tab`. The usual ones are found."
    )
    session_col: str | None = Field(description="Column of session ids, or `none`. Obvious names are found.")
    user_col: str | None = Field(
        description="Column of user ids, or `none`. With `session_col`, it tells apart sessions that share an id."
    )
    time_col: ColumnNames | None = Field(
        description="Column of times. In `a,b`, b orders what a leaves tied. With `none`, the file's order counts."
    )
    time_format: str | None = Field(
        description="`day_first`, `month_first`, a pattern such as %d/%m/%Y, `seconds`, or `spreadsheet` days."
    )
    file_order: Literal["oldest_first", "newest_first"] | None = Field(
        description="`oldest_first` or `newest_first`: how rows with equal times, or with none, are written."
    )
    type_col: str | None = Field(description="Column of event types, or `none`. Removals and refunds are dropped.")
    session_gap: Annotated[str, AfterValidator(_checked_gap)] | None = Field(
        description="`day` (in UTC; the default for users), the pause that ends a session, such as 30min, or `none`."
    )
    keep: Conditions | None = Field(description="Keep rows that meet all these: `COLUMN=v1,v2`, `COLUMN>0` and so on.")
    drop: Conditions | None = Field(description="Drop rows that meet any of these, given as for `keep`.")
    missing: Several[str] | None = Field(description="Values that mean no value. By default NULL, (not set) and such.")
    repeats: Literal["collapse", "keep"] | None = Field(
        description="`collapse` (the default for tables) makes an item repeated at once one event. `keep` does not."
    )
    crawlers: Literal["drop", "keep"] | None = Field(
        description="`drop` or `keep` sessions too long or too fast for a person. Dropped where repeats collapse."
    )
