"""From a request's bytes to an endpoint and back, and from a mistake to an answer that names its field."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_type_hints

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from recbole_macl.errors import UserError
from recbole_macl.serving.web.messages import FORMS, MOST_BYTES


class JsonRoute(APIRoute):
    """For an endpoint whose one parameter, ``asked``, is the body. Pydantic reads and writes the JSON in one step each.

    FastAPI's general way of doing so would take a good part of the time that a recommendation does.
    """

    def get_route_handler(self) -> Callable[[Request], Any]:
        question = get_type_hints(self.endpoint)["asked"]

        async def handle(request: Request) -> Response:
            try:
                answer = await self.endpoint(question.model_validate_json(await _body(request)))
            except ValidationError as error:
                return refusal(422, _explained(error.errors(include_input=False)))
            except UserError as error:
                return refusal(422, str(error))
            return Response(to_json(answer), media_type="application/json")

        return handle


async def _body(request: Request) -> bytearray:
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > MOST_BYTES:
                raise HTTPException(413, f"body: over {MOST_BYTES:,} bytes. Shorten session, exclude or candidates.")
    except ClientDisconnect:
        raise HTTPException(400, "body: it was cut off.") from None
    return body


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail[:1000]}, status, headers)


async def refuse_query(request: Request, error: RequestValidationError) -> Response:
    return refusal(422, _explained([problem | {"loc": problem["loc"][1:]} for problem in error.errors()]))


def _explained(problems: Sequence[Mapping[str, Any]]) -> str:
    reasons: dict[str, str] = {}
    for problem in problems[:5]:
        # Below a session's entry or a column, the place is only that of the types that were tried.
        place = [str(part)[:100] for part in problem["loc"] if part not in FORMS]
        field = ".".join(place[: 3 if place[:1] == ["session"] else 2]) or "body"
        reasons.setdefault(field, problem["msg"])
    return " ".join(f"{field}: {reason}." for field, reason in reasons.items())
