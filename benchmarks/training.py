"""Epochs on Cellphones, beside stock RecBole in the same run."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from measure import ROOT, command, seconds, show

from recbole_macl import train
from recbole_macl.data.atomic_reader import read_dataset
from recbole_macl.data.atomic_writer import write_dataset

OLD_LIBRARIES = ROOT.absolute() / ".venv" / "stock"
STOCK = Path(__file__).absolute().with_name("stock_epoch.py")
SAME = {"train_batch_size": 100, "learning_rate": 0.001, "data_path": "atomic_data"}
VIEWS = "image", "image_cropping", "image_noise", "text", "text_substitution", "text_swap"


def stock_epoch(model: str) -> tuple[float, float]:
    arguments = [
        sys.executable,
        "-Wignore",
        str(STOCK),
        model,
        json.dumps(SAME | {"hidden_size": 100, "embedding_size": 100}),
    ]
    printed = subprocess.check_output(arguments, env=os.environ | {"PYTHONPATH": str(OLD_LIBRARIES)}, text=True)
    elapsed, hit = map(float, printed.split()[-2:])
    return elapsed, hit


def our_epoch(dataset: str, model: str, **given: Any) -> tuple[float, float]:
    metrics = train(
        **SAME, **given, dataset=dataset, model=model, epochs=1, prefixes=False, show_progress=False
    ).metrics
    return metrics["seconds"]["train_epochs"][0], metrics["valid"]["hit@20"]


def main() -> None:
    if not OLD_LIBRARIES.exists():
        old = "numpy<2", "pandas<2.3", "scipy<1.14"
        subprocess.check_call([sys.executable, "-m", "pip", "install", "-q", "--target", str(OLD_LIBRARIES), *old])
    default_seconds, default_memory = command("train", model="MACL", dataset="cellphones")
    dataset, generator = read_dataset(Path("atomic_data/cellphones")), np.random.default_rng(0)
    views = {view: generator.standard_normal((len(dataset.catalogue), 100), np.float32) for view in VIEWS}
    write_dataset(Path("atomic_data/with-views"), replace(dataset, views=views))
    stock = {}
    for model, least in (("SASRec", 2), ("NARM", 2), ("SRGNN", 1)):
        (stock[model], hit), (ours, our_hit) = stock_epoch(model), our_epoch("cellphones", model, enable_amp=False)
        show(f"{model} epoch, stock (validation Prec@20 {hit:.2%})", stock[model], "s")
        show(f"{model} epoch, ours in float32 (validation Prec@20 {our_hit:.2%})", ours, "s")
        show(f"{model} speed-up", stock[model] / ours, least=least)
    for encoder in ("attention", "sasrec"):  # The first is the default on Cellphones.
        epoch = our_epoch("with-views", "MACL", encoder=encoder)[0]
        show(f"MACL epoch with views, {encoder}: {epoch:.1f} s, in stock epochs", epoch / stock["SASRec"], most=0.5)
    show(f"Default command: {default_seconds:.0f} s, in stock epochs", default_seconds / stock["SASRec"], most=6)
    show("Default command, memory", default_memory, "GB", most=2)
    show(
        "SKNN, whole run", seconds(lambda: train(model="SKNN", dataset="cellphones", show_progress=False)), "s", most=5
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
