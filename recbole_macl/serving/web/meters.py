"""Prometheus metrics, added up over all the workers."""

import time
from collections.abc import Container
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECONDS = 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2


class Meters:
    def __init__(self, workers: int) -> None:
        self._registry = CollectorRegistry()
        if workers > 1:
            MultiProcessCollector(self._registry)
        own: dict[str, Any] = {"namespace": "recbole_macl", "registry": self._registry if workers == 1 else None}
        seconds = Histogram("request_seconds", "Time to answer.", ["path", "status"], buckets=_SECONDS, **own)
        self.seconds = cache(seconds.labels)
        self.popular = Counter("popular_lists", "Sessions with no known item, which got popular items.", **own)
        self.unknown = Counter("unknown_ids", "Ids in sessions that the run does not know.", **own)
        self.loads = Counter("loads", "Runs and out-of-stock lists read, by each worker.", ["what", "outcome"], **own)
        self.written = Gauge("run_written_seconds", "When the run was written.", multiprocess_mode="mostrecent", **own)

    def text(self) -> bytes:
        return generate_latest(self._registry)


class Timing:
    """Times each request. Any but these ``paths`` count as one, so that no caller can add to the metrics."""

    def __init__(self, app: ASGIApp, meters: Meters, paths: Container[str]) -> None:
        self.app, self.meters, self.paths = app, meters, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500

        def noting_status(message: Message) -> Any:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await self.app(scope, receive, noting_status)
        finally:
            path = scope["path"] if scope["path"] in self.paths else "other"
            self.meters.seconds(path, status).observe(time.perf_counter() - started)
