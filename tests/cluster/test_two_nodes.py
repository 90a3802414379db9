"""A cluster on loopback whose nodes each have their own folder and cache. The driver's data is at a relative path."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from planted import read, ring, write

from recbole_macl import UserError, compare, convert, train, tune

_NODE = """
import sys
from ray.scripts.scripts import main
sys.argv = ["ray", "start", "--block", "--num-cpus=1", "--disable-usage-stats", "--object-store-memory=100000000",
            "--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0", *sys.argv[1:]]
main()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def stop(process):
    for member in [*psutil.Process(process.pid).children(recursive=True), process]:
        member.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    port = free_port()
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True))
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={scratch}"]
        for arguments in ([*head, f"--ray-client-server-port={free_port()}"], [f"--address=127.0.0.1:{port}"]):
            folder = tmp_path_factory.mktemp("node")
            own = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RECBOLE_MACL_CACHE": str(folder), "PYTHONUNBUFFERED": "1"}
            log = stack.enter_context((folder / "log").open("w"))
            command = [sys.executable, "-c", _NODE, *arguments]
            node = subprocess.Popen(command, cwd=folder, env=os.environ | own, stdout=log, stderr=log)
            stack.callback(stop, stack.enter_context(node))
            while "Ray runtime started" not in (folder / "log").read_text():
                assert node.poll() is None, (folder / "log").read_text()
                time.sleep(0.1)
        yield {"ray_address": f"127.0.0.1:{port}"}


def test_a_search_survives_a_worker_that_is_killed_mid_trial(cluster, tmp_path):
    given = write(Path("data/shop"), ring()) | {"model": "own_model:Markov", "epochs": 2}
    search = tune(
        **given, **cluster, fault=f"die once {tmp_path / 'died'}", space={"embedding_size": [8, 32]}, prune=False
    )
    assert Path(Path("died").read_text()) != tmp_path
    assert [trial.status for trial in search.trials] == ["finished"] * 2
    assert search.run.metrics["test"] == train(**given, **search.best, threads=1).metrics["test"]


def test_compare_gives_the_same_figures_as_here(cluster):
    given = write(Path("data/shop"), ring()) | {"models": "SKNN,MACL", "epochs": 1, "threads": 1}
    there, here = (compare(**given, **where).results[["model", "hit@20", "mrr@20"]] for where in (cluster, {}))
    assert there.equals(here)


def test_encoding_gives_the_same_views_as_here(cluster, tmp_path, monkeypatch):
    log = pd.DataFrame([(n, (n + step) % 4) for n in range(20) for step in range(2)], columns=["session", "item"])
    items = pd.DataFrame({"item": range(4), "title": ["red wool hat", "blue cotton socks", "green tea", "black ink"]})
    views = []
    for name, where in (("there", cluster), ("here", {})):
        monkeypatch.setenv("RECBOLE_MACL_CACHE", str(tmp_path / name))
        convert(dataset=name, events=log, items=items, augmentations="swap", enable_amp=False, **where)
        views.append(read({"data_path": "atomic_data", "dataset": name}).views["text_swap"])
    np.testing.assert_allclose(*views, atol=1e-4)


def test_an_address_where_nothing_answers_is_refused(shop):
    with socket.socket() as silent, pytest.raises(UserError, match="No Ray cluster answers"):
        silent.bind(("127.0.0.1", 0))
        tune(**shop, ray_address=f"127.0.0.1:{silent.getsockname()[1]}")
