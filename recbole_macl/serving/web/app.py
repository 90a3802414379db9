"""The endpoints."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp

from recbole_macl.serving.web.guard import Guard
from recbole_macl.serving.web.live_run import LiveRun
from recbole_macl.serving.web.messages import Answer, ForItem, ForSession, Found, Problem, Status, answer_of
from recbole_macl.serving.web.meters import Meters, Timing
from recbole_macl.serving.web.routing import Shortcut, refuse_query
from recbole_macl.settings.server import ServeSettings

_PAGE = {"/": ("index.html", "html"), "/page.js": ("page.js", "javascript"), "/page.css": ("page.css", "css")}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def new_app(settings: ServeSettings, shared: Path | None = None) -> ASGIApp:
    """The run is loaded before this returns. ``shared`` is a folder for what the workers compile."""
    meters = Meters(settings.workers)
    live = LiveRun(settings, meters, shared)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with live.refreshing():
            yield

    app = FastAPI(
        title="recbole-macl",
        version="1",
        lifespan=lifespan,
        # FastAPI's own pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "The request is at fault."}},
        exception_handlers={RequestValidationError: refuse_query},
    )
    # The guard checks the token. This only tells OpenAPI of it.
    guarded: dict[str, Any] = {"dependencies": [Depends(HTTPBearer(auto_error=False))] if settings.token else []}
    lists = _list_endpoints(live, meters)
    for path, endpoint in lists.items():
        app.post(path, **guarded)(endpoint)
    _add_browsing(app.router, live, guarded)
    _add_monitoring(app.router, live, meters, guarded)
    guard = Guard(Shortcut(app, lists), settings.token, open_paths={"/health", *_PAGE})
    return Timing(guard, meters, paths=set(app.openapi()["paths"]))


def _list_endpoints(live: LiveRun, meters: Meters) -> dict[str, Callable[[Any], Answer]]:
    def recommend(asked: ForSession) -> Answer:
        """The best items for a session."""
        result = live.served.recommender.recommend(
            asked.session, asked.k, asked.exclude_seen, explain=asked.explain, **asked.filters()
        )
        if result.unknown:
            meters.unknown.inc(len(result.unknown))
        if result.popular:
            meters.popular.inc()
        return answer_of(result)

    def similar(asked: ForItem) -> Answer:
        """The items that are most like one."""
        return answer_of(live.served.recommender.similar(asked.item, asked.k, by=asked.by, **asked.filters()))

    return {"/recommend": recommend, "/similar": similar}


def _add_browsing(router: APIRouter, live: LiveRun, guarded: dict[str, Any]) -> None:
    @router.get("/items", **guarded)
    def search(
        q: Annotated[str, Query(max_length=1000)] = "", k: Annotated[int, Query(ge=1, le=100)] = 20
    ) -> list[Found]:
        """The most popular items whose title or id holds all the words of `q`."""
        return live.served.browser.search(q, k)

    @router.get("/photo", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}, **guarded)
    def photo(item: Annotated[str, Query(max_length=1000)]) -> Response:
        """A small copy of an item's photo."""
        if (content := live.served.browser.photo(item)) is None:
            raise HTTPException(404, "item: it has no photo.")
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    for path, (name, kind) in _PAGE.items():
        router.add_route(path, _page_file(name, kind), include_in_schema=False)


def _page_file(name: str, kind: str) -> Callable[[Any], Response]:
    content = (Path(__file__).parent / "page" / name).read_bytes()
    return lambda request: Response(content, media_type=f"text/{kind}", headers=_PAGE_HEADERS)


def _add_monitoring(router: APIRouter, live: LiveRun, meters: Meters, guarded: dict[str, Any]) -> None:
    @router.get("/health")
    async def health() -> dict[str, str]:
        """A worker takes requests only once it has loaded the run."""
        return {"status": "ok"}

    @router.get("/status", **guarded)
    async def status() -> Status:
        """What is being served."""
        served = live.served
        shelf = served.recommender.snapshot.shelf
        return {
            "run": served.name,
            "model": served.recommender.settings.model,
            "items": len(shelf.catalogue),
            "out_of_stock": 0 if shelf.out_of_stock is None else int(shelf.out_of_stock.sum()),
            "columns": list(shelf.catalogue.columns),
            "problem": " ".join(live.problems.copy().values()) or None,
        }

    @router.get("/metrics", response_class=Response, **guarded)
    def metrics() -> Response:
        """In Prometheus's format."""
        return Response(meters.text(), media_type=CONTENT_TYPE_LATEST)
