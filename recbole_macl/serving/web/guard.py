"""Who may ask."""

from collections.abc import Container
from functools import lru_cache
from hmac import compare_digest

from starlette.types import ASGIApp, Receive, Scope, Send

from recbole_macl.serving.web.routing import refusal
from recbole_macl.settings.server import is_loopback


class Guard:
    """With a token, only those who send it. Without, only those who call this machine by a loopback name.

    The second keeps out a web page whose own name has been pointed at 127.0.0.1. ``open_paths`` give nothing away.
    """

    def __init__(self, app: ASGIApp, token: str | None, open_paths: Container[str]) -> None:
        self.app, self.token, self.open_paths = app, (token or "").encode(), open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http" and scope["path"] not in self.open_paths:
            headers = dict(scope["headers"])
            if self.token:
                scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
                if not (scheme.lower() == b"bearer" and compare_digest(given.strip(), self.token)):
                    answer = refusal(401, "Authorization: send `Bearer <token>`.", {"WWW-Authenticate": "Bearer"})
            elif not _names_loopback(headers.get(b"host", b"localhost")):
                answer = refusal(403, "Host: a server with no token answers only to localhost and its addresses.")
        await answer(scope, receive, send)


@lru_cache(16)
def _names_loopback(header: bytes) -> bool:
    host = header.decode("latin-1")
    return is_loopback(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0])
