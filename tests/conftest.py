import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from planted import ROOT, ring, write

import recbole_macl

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)  # The models here are too small to gain from more.


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """An empty RECBOLE_MACL_RAW folder keeps every test from downloading the real release."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECBOLE_MACL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("RECBOLE_MACL_RAW", str(tmp_path_factory.mktemp("no-release")))
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, (ROOT / "tests", ROOT))))
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("RAY_worker_niceness", "0")  # Or tests that run beside Ray's workers would starve them.
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which the repository does not hold."""
    folder = os.environ.get("RECBOLE_MACL_TEST_DATA")
    if not folder:
        pytest.skip("RECBOLE_MACL_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The settings that name a small data set with content, whose sessions walk one way round a ring."""
    return write(tmp_path_factory.mktemp("data") / "shop", ring())


@pytest.fixture(scope="session")
def macl_run(shop, tmp_path_factory):
    return recbole_macl.train(**shop, model="MACL", epochs=3, output=tmp_path_factory.mktemp("macl"))


@pytest.fixture
def server():
    """A web server on loopback. ``pages`` maps a path to bytes, a status, or a function of the handler."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            web.asked.append(self.path)
            page = web.pages.get(self.path, 404)
            if callable(page):
                page = page(self)
            if page is not None:
                self.send_response(page if isinstance(page, int) else 200)
                self.end_headers()
                self.wfile.write(b"" if isinstance(page, int) else page)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as web:
        web.pages, web.asked, web.url = {}, [], f"http://127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        yield web
        web.shutdown()
