"""What requests and answers hold. OpenAPI's description is made from these."""

from typing import Annotated, Any, Literal, NotRequired, Required, TypedDict

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictStr,
    Tag,
    with_config,
)

from recbole_macl.serving.results import Recommendation
from recbole_macl.settings.log import split_conditions

MOST_BYTES, MOST_EVENTS, MOST_IDS, LONGEST_LIST, MOST_CONDITIONS = 1 << 20, 1000, 20_000, 1000, 20
# Pydantic puts these into the place of an error, to say which of several forms it tried.
FORMS = AS_ID, AS_EVENT, AS_CONDITIONS, AS_VALUES = "an id", "an event", "conditions", "values"

Id = Annotated[str, Field(max_length=1000)]
Ids = Annotated[list[Id], Field(max_length=MOST_IDS, fail_fast=True)]
Words = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")]
Values = Annotated[list[Words | StrictBool], Field(max_length=1000)] | Words | StrictBool


@with_config(ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False))
class Event(TypedDict, total=False):
    """An item of the session, with how and when it was touched. A time is ISO 8601, or a number since 1970."""

    id: Required[Id]
    type: Id | None
    time: StrictFloat | StrictStr | None


def _several(value: Any) -> Any:
    return split_conditions(value) if isinstance(value, str) else value


def _form(as_object: str, otherwise: str) -> Discriminator:
    return Discriminator(lambda value: as_object if isinstance(value, dict) else otherwise)


Entry = Annotated[Annotated[Id, Tag(AS_ID)] | Annotated[Event, Tag(AS_EVENT)], _form(AS_EVENT, AS_ID)]
Where = Annotated[
    Annotated[list[Words], Field(max_length=MOST_CONDITIONS), BeforeValidator(_several), Tag(AS_CONDITIONS)]
    | Annotated[dict[Words, Values], Field(max_length=MOST_CONDITIONS), Tag(AS_VALUES)],
    _form(AS_VALUES, AS_CONDITIONS),
]


class _Question(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    k: int = Field(default=20, ge=1, le=LONGEST_LIST, strict=True, description="Length of the list.")
    exclude: Ids | None = Field(default=None, description="Never list these.")
    candidates: Ids | None = Field(default=None, description="List only these.")
    where: Where | None = Field(
        default=None,
        description="Conditions on the catalogue's columns, or the values that each column may have.",
        examples=[["price<20", "category=shoes,boots"], {"category": ["shoes", "boots"]}],
    )

    def filters(self) -> dict[str, Any]:
        return {"exclude": self.exclude or (), "candidates": self.candidates, "where": self.where or ()}


class ForSession(_Question):
    session: list[Entry] = Field(max_length=MOST_EVENTS, fail_fast=True, description="Oldest first.")
    exclude_seen: StrictBool | None = Field(default=None, description="Drop its own items. By default as in the run.")
    explain: StrictBool = Field(default=False, description="Give a reason for each item.")


class ForItem(_Question):
    item: Id
    by: Literal["model", "content", "text", "image"] = "model"


class Reason(TypedDict):
    kind: str
    item: str | None
    text: str


class Listed(TypedDict):
    id: str
    score: float
    title: str
    reason: NotRequired[Reason]


class Answer(TypedDict):
    """``unknown`` ids were skipped. If ``popular`` is true, none was known and these are the most popular items."""

    items: list[Listed]
    unknown: list[str]
    popular: bool


class Found(TypedDict):
    id: str
    title: str


class Status(TypedDict):
    """Of the worker that answers. ``problem`` says why the newest run or out-of-stock list is not in use."""

    run: str
    model: str
    items: int
    out_of_stock: int
    columns: list[str]
    problem: str | None


class Problem(TypedDict):
    """It begins with the field at fault."""

    detail: str


def answer_of(result: Recommendation) -> Answer:
    items: list[Listed] = [
        {"id": item, "score": score, "title": title}
        for item, score, title in zip(result, result.scores, result.titles, strict=True)
    ]
    for listed, reason in zip(items, result.reasons or (), strict=False):
        listed["reason"] = {"kind": reason.kind, "item": reason.item, "text": reason.text}
    return {"items": items, "unknown": result.unknown, "popular": result.popular}
