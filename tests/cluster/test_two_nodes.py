"""A cluster on loopback whose nodes each have their own folder and cache. The driver's data is at a relative path."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
import pytest
from planted import read, ring, write

from recbole_macl import UserError, compare, convert, train, tune

_CLUSTER = """
import os, sys, time
from ray.cluster_utils import Cluster
from recbole_macl.cluster.connection import NODE_OPTIONS, without_dashboard_process
cluster = Cluster()
for folder in sys.argv[1:]:
    os.chdir(folder)
    os.environ["RECBOLE_MACL_CACHE"] = folder
    with without_dashboard_process():
        cluster.add_node(num_cpus=1, **NODE_OPTIONS)
print(cluster.address, flush=True)
time.sleep(3600)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    own = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, patch.dict(os.environ, RAY_AUTH_MODE="token"):
        environment = os.environ | own | {"RAY_TMPDIR": scratch}
        command = [sys.executable, "-c", _CLUSTER, *(tmp_path_factory.mktemp("node") for _ in range(2))]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
            address = process.stdout.readline().strip()
            try:
                assert address.startswith("127.0.0.1:")
                yield {"ray_address": address}
            finally:
                for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()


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
