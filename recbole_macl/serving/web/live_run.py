"""The run and the out-of-stock list that are in use, and their replacement while requests go on."""

import logging
import multiprocessing
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.files import fingerprint
from recbole_macl.serving.recommender import Recommender
from recbole_macl.serving.web.browsing import Browser
from recbole_macl.serving.web.meters import Meters
from recbole_macl.settings.server import ServeSettings
from recbole_macl.sources.id_lists import read_ids
from recbole_macl.storage.run_folder import MODEL, RUN

POLL_SECONDS = 0.5
_log = logging.getLogger("uvicorn.error")


@dataclass(frozen=True)
class Served:
    name: str
    recommender: Recommender
    browser: Browser


def _state(paths: list[Path]) -> Any:
    """What changes when one of these files does."""
    try:
        facts = [path.stat() for path in paths]
    except OSError:
        return None
    return [(one.st_dev, one.st_ino, one.st_size, one.st_mtime_ns) for one in facts]


class Watched:
    """Files that are read again when they have changed and then stood still, since they may be half written."""

    def __init__(self, paths: list[Path], read: Callable[[], None]) -> None:
        self.paths, self.read = paths, read
        self._in_use = self._last_seen = _state(paths)

    def is_due(self) -> bool:
        before, self._last_seen = self._last_seen, _state(self.paths)
        if self._last_seen != before or before == self._in_use:
            return False
        self._in_use = before
        return True


class LiveRun:
    """A request reads ``served`` once. What replaces it is made ready in another thread, and then assigned."""

    served: Served

    def __init__(self, settings: ServeSettings, meters: Meters, shared: Path | None = None) -> None:
        """``shared`` is a folder for what the workers compile."""
        self.shared = shared
        self.settings, self.meters, self.problems = settings, meters, dict[str, str]()
        self._is_answering, self._switching = False, threading.Lock()
        self.out_of_stock = [] if isinstance(settings.exclude, Path) else settings.exclude
        self._watched = {"run": Watched([settings.run / RUN, settings.run / MODEL], self._load_run)}
        if isinstance(settings.exclude, Path):
            self._watched["out_of_stock"] = Watched([settings.exclude], self._load_out_of_stock)
        for what, watched in self._watched.items():
            watched.read()
            meters.loads.labels(what, "done").inc()
        self._is_answering = True

    def _load_run(self) -> None:
        """The one place where the server loads a run."""
        folder = self.settings.run.resolve()  # Once, since a link may be turned meanwhile.
        version = _state([folder / MODEL])
        recommender = Recommender.load(folder, self.settings.use_gpu)
        if self.settings.compile:
            if _state([folder / MODEL]) != version:
                raise UserError(f"{folder} changed while it was being read.")
            shared = self.shared and self.shared / fingerprint(version)
            recommender.compile(folder if self._is_answering else None, shared)
        recommender.recommend([])  # The first requests fill caches, and show that the run works.
        recommender.recommend(recommender.ids[:1])
        browser = Browser(recommender.snapshot, self.settings.images)
        self.meters.written.set((folder / MODEL).stat().st_mtime)
        with self._switching:
            recommender.set_out_of_stock(self.out_of_stock)
            self.served = Served(folder.name, recommender, browser)

    def _load_out_of_stock(self) -> None:
        assert isinstance(self.settings.exclude, Path)
        with self._switching:
            recommender = self.served.recommender
            names = [recommender.recipe["item_col"]] if "item_col" in recommender.recipe else []
            self.out_of_stock = read_ids(self.settings.exclude, recommender, names)
            recommender.set_out_of_stock(self.out_of_stock)

    def refresh(self, what: str) -> None:
        """What cannot be read is reported, and the old stays in use."""
        if not self._watched[what].is_due():
            return
        try:
            self._watched[what].read()
        except Exception as error:
            self.problems[what] = str(error)
            self.meters.loads.labels(what, "failed").inc()
            _log.error("Keeping what is in use: %s", error)
        else:
            self.problems.pop(what, None)
            self.meters.loads.labels(what, "done").inc()
            _log.info("Serving %s, with %d ids out of stock", self.served.name, len(self.out_of_stock))

    @contextmanager
    def refreshing(self) -> Iterator[None]:
        """Each has its own thread, so that an out-of-stock list never waits for a run to load."""
        stop, others = threading.Event(), multiprocessing.active_children()

        def watch(what: str) -> None:
            while not stop.wait(POLL_SECONDS):
                self.refresh(what)

        for what in self._watched:
            threading.Thread(target=watch, args=[what], daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            for child in multiprocessing.active_children():
                if child not in others:  # It is compiling a run, and would outlive the server.
                    child.terminate()
