"""From a request's bytes to an endpoint and back, and from a mistake to an answer that names its field."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from recbole_macl.errors import UserError
from recbole_macl.serving.web.messages import FORMS, MOST_BYTES


class Shortcut:
    """Answers a POST to these endpoints itself, and passes the rest to the app. An endpoint's ``asked`` is the body.

    FastAPI's general way to an endpoint would take a good part of the time that a recommendation does. They run on the
    event loop, since handing one to a thread would too.
    """

    def __init__(self, app: ASGIApp, endpoints: Mapping[str, Callable[[Any], Any]]) -> None:
        self.app, self.endpoints = app, endpoints
        self.questions = {path: get_type_hints(endpoint)["asked"] for path, endpoint in endpoints.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in self.endpoints:
            return await self.app(scope, receive, send)
        body, more = bytearray(), True
        while more and len(body) <= MOST_BYTES:
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
        await self._answer(scope["path"], body)(scope, receive, send)

    def _answer(self, path: str, body: bytearray) -> Response:
        if len(body) > MOST_BYTES:
            return refusal(413, f"body: over {MOST_BYTES:,} bytes. Shorten session, exclude or candidates.")
        try:
            answer = self.endpoints[path](self.questions[path].model_validate_json(body))
        except ValidationError as error:
            return refusal(422, _explained(error.errors(include_input=False)))
        except UserError as error:
            return refusal(422, str(error))
        return Response(to_json(answer), media_type="application/json")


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
