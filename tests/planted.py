"""Data with a known answer, and short ways to build and run things."""

import csv
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
import torch

from recbole_macl.data.atomic_reader import read_dataset
from recbole_macl.data.atomic_writer import write_dataset
from recbole_macl.data.batches import Examples
from recbole_macl.data.dataset import Catalogue, Dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.evaluation.cases import cases_to_validate
from recbole_macl.evaluation.judge import Judge
from recbole_macl.models.scorer import Ability
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training.assembly import validated_pipeline
from recbole_macl.training.setup import contained, new_trainer

ROOT = Path(__file__).parent.parent
PROGRAM = [sys.executable, str(ROOT / "run_recbole_macl.py")]
QUICK = {"show_progress": False, "train_batch_size": 128, "learning_rate": 0.01}
VIEWS = "image", "image_hflip", "text", "text_swap"
ODD_IDS = ["007", "7", "NA", "a b", 'say "hi"', "x,y", "商品", "[PAD]", "50%", "null"]


def dataset_of(sessions, count, views=None, ids=None, titles=None):
    ids = ids or [f"i{number}" for number in range(1, count + 1)]
    catalogue = Catalogue(ids, titles or [f"Title of {item}" for item in ids], [""] * count)
    cuts = [0, len(sessions) * 7 // 10, len(sessions) * 9 // 10, len(sessions)]
    splits = [Sessions.from_lists(sessions[a:b], a + 1) for a, b in pairwise(cuts)]
    return Dataset(catalogue, *splits, views or {})


def noisy_views(base, generator):
    return {view: (base + 0.2 * generator.normal(size=base.shape)).astype(np.float32) for view in VIEWS}


def ring(count=120, sessions=600, seed=0, **names):
    """Each item is followed by the next one round the ring. Some ids are awkward."""
    generator = np.random.default_rng(seed)
    walks = [(generator.integers(count) + np.arange(generator.integers(2, 7))) % count + 1 for _ in range(sessions)]
    ids = ODD_IDS + [f"i{number}" for number in range(len(ODD_IDS) + 1, count + 1)]
    views = noisy_views(generator.normal(size=(count, 12)), generator)
    return dataset_of([walk.tolist() for walk in walks], count, views, ids, **names)


def families(count=1500, size=10, sessions=1500, seed=0):
    """A session stays in one family. Items are too rare to learn by ID, but their content shows the family."""
    generator = np.random.default_rng(seed)
    walks = [generator.integers(count // size) * size + generator.permutation(size)[:2] + 1 for _ in range(sessions)]
    views = noisy_views(generator.normal(size=(count // size, 16)).repeat(size, 0), generator)
    return dataset_of([walk.tolist() for walk in walks], count, views)


def whitened(matrix):
    rows = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    rows = rows / np.linalg.norm(rows, axis=0)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def write(folder, dataset):
    write_dataset(folder, dataset)
    return {"data_path": folder.parent, "dataset": folder.name} | QUICK


def read(named):
    return read_dataset(Path(named["data_path"], named["dataset"]))


def trainer_for(dataset, fit=False, **given):
    settings = TrainSettings.resolve(QUICK | {"use_gpu": False} | given)
    with contained(settings):
        trainer = new_trainer(dataset, settings)
        if fit:
            trainer.fit(dataset.valid)
    return trainer


def pipeline_for(dataset, **given):
    trainer = trainer_for(dataset, fit=True, **given)
    with contained(trainer.settings):
        return validated_pipeline(trainer, dataset, cases_to_validate(dataset, trainer.settings))[0]


def metrics_of(dataset, **given):
    """The test metrics of a whole run."""
    judge = Judge(TrainSettings.resolve(QUICK | given), np.ones(len(dataset.catalogue) + 1))
    return judge.evaluate(pipeline_for(dataset, **given), dataset.test)[0]


def batch_of(histories, width=None):
    """The last item of each list is its target."""
    examples = Examples(Sessions.from_lists(histories), False, width or 50, fixed_width=bool(width))
    return examples.batch(np.arange(len(histories)))


@torch.no_grad()
def scores_of(model, histories, width=None):
    width = width or (None if Ability.ANY_WIDTH in model.abilities else 50)
    batch = batch_of([[*history, 0] for history in histories], width).to(model.device)
    return model.eval().full_sort_predict(batch).reshape(len(histories), -1)[:, 1:].cpu()


def as_ids(dataset, split):
    """Session id -> the user's own item ids."""
    sessions, ids = getattr(dataset, split), np.array(dataset.catalogue.ids, dtype=object)
    items = np.split(ids[sessions.items - 1], sessions.offsets[1:-1])
    return {name: part.tolist() for name, part in zip(sessions.ids, items, strict=True)}


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def lists_in(path):
    lists = {}
    for row in rows_of(path):
        lists.setdefault(row["session_id"], []).append(row["item_id"])
    return lists


def flags(**given):
    return [f"--{key}={value}" for key, value in given.items()]


def python(code, *arguments):
    """What a fresh interpreter prints."""
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def listening_on(processes):
    """The addresses on which these processes take connections."""
    pids = {process.pid for process in processes}
    return {one.laddr.ip for one in psutil.net_connections("tcp") if one.pid in pids and one.status == "LISTEN"}


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}
