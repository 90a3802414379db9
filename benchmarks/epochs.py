"""Time an epoch of ours, or of another library in a process of its own. A CPU's time is one thread's processor time."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from measure import ROOT

from recbole_macl.data.atomic_reader import read_dataset
from recbole_macl.data.atomic_writer import write_dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.ranking.lists import examples_for
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training.setup import contained, new_trainer
from recbole_macl.training.trainer import SessionTrainer
from recbole_macl.workflows.named_data import open_dataset

HOME = ROOT.absolute()
# Installed on first use, under .venv, and without their dependencies: all use our torch. The peers declare no
# support for Python 3.14, but what is timed here runs on it.
LIBRARIES = {
    "stock": "pandas==2.3.3 pytz",
    "peer": "rectools==0.19.0 replay-rec==0.22.0 numpy==2.4.6 pandas==2.3.3 pytz attrs==23.2.0 pm-implicit==0.7.3 "
    "typeguard==4.8.0 polars==1.44.2 polars-runtime-32==1.44.2 pyarrow==23.0.1 scikit-learn==1.8.0 lightning==2.6.6 "
    "pytorch-lightning==2.5.2 lightning-utilities torchmetrics pytorch-optimizer<4",
}
SAME = {"train_batch_size": 100, "learning_rate": 0.001}
AS_STOCK = SAME | {"prefixes": False, "enable_amp": False}
VIEWS = "image", "image_cropping", "image_noise", "text", "text_substitution", "text_swap"


@contextmanager
def trainer_for(**given: Any) -> Iterator[SessionTrainer]:
    settings = TrainSettings.resolve({"show_progress": False, "threads": 1} | given)
    with contained(settings):
        yield new_trainer(open_dataset(settings), settings)


def our_epoch(trainer: SessionTrainer, sessions: Sessions | None = None) -> float:
    """Seconds to train once on these sessions, or on all. An epoch ends by reading its loss, so a GPU is done too."""
    examples = examples_for(trainer.model, sessions or trainer.data.sessions, trainer.settings.prefixes)
    clock = time.perf_counter if trainer.device.type == "cuda" else time.process_time
    started = clock()
    trainer._train_epoch(examples, 0, trainer.settings.learning_rate)
    return clock() - started


def elsewhere(kind: str, **given: Any) -> Any:
    """Run stock_epoch.py or peer_epoch.py with its libraries in front of ours, and read the JSON that it prints."""
    folder = HOME / ".venv" / kind
    if not folder.exists():
        install = "-m", "pip", "install", "-q", "--no-deps", "--ignore-requires-python", "--target", str(folder)
        subprocess.check_call([sys.executable, *install, *LIBRARIES[kind].split()])
    line = [sys.executable, "-Wignore", str(HOME / "benchmarks" / f"{kind}_epoch.py"), json.dumps(given)]
    printed = subprocess.check_output(line, env=os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"})
    return json.loads(printed.splitlines()[-1])


def stock_epoch(model: str, data_path: Path, anomalies: bool = True, **given: Any) -> tuple[float, float]:
    """The seconds and the validation Prec@20 of unchanged RecBole on Cellphones, with or without anomaly detection."""
    config = SAME | {"data_path": str(data_path), "hidden_size": 100, "embedding_size": 100} | given
    elapsed, hit = elsewhere("stock", model=model, anomalies=anomalies, config=config)
    return elapsed, hit


def write_with_views(source: Path, folder: Path) -> None:
    """Copy a data set, with random views as many and as wide as the paper's."""
    dataset, generator = read_dataset(source), np.random.default_rng(0)
    views = {view: generator.standard_normal((len(dataset.catalogue), 100), np.float32) for view in VIEWS}
    write_dataset(folder, replace(dataset, views=views))
