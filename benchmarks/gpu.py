"""Every check that needs a GPU, in one command: gpu.py DATA_FOLDER

The folder holds the converted data sets cellphones and diginetica. Neither DuckDB nor Ray is needed, but pytest and
Hypothesis are. The targets are for an H100. With --tiny it runs on a few sessions and needs no GPU; its figures
then mean nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from epochs import AS_STOCK, HOME, our_epoch, stock_epoch, trainer_for, write_with_views
from measure import seconds, show

from recbole_macl import train
from recbole_macl.data.atomic_reader import read_dataset
from recbole_macl.data.atomic_writer import write_dataset

WITH_VIEWS = {"data_path": "data", "dataset": "with-views"}


def tiny_copies(source: Path, folder: Path) -> Path:
    for name in ("cellphones", "diginetica"):
        dataset = read_dataset(source / name)
        splits = {split: getattr(dataset, split).take(np.arange(120)) for split in ("train", "valid", "test")}
        manifest = {key: value for key, value in dataset.manifest.items() if key != "splits"}
        write_dataset(folder / name, replace(dataset, **splits, manifest=manifest))
    return folder


def check_no_waiting(model: str) -> None:
    """Any wait is an error from the second step of an epoch to its last. The first sends the events to the device."""
    with trainer_for(**WITH_VIEWS, model=model) as trainer:
        on_cuda, batches = trainer.device.type == "cuda", trainer.batches
        set_mode = torch.cuda.set_sync_debug_mode if on_cuda else lambda mode: None

        def watched(*arguments: Any) -> Iterator[Any]:
            for batch in batches(*arguments):
                yield batch
                set_mode("error")
            set_mode("default")

        trainer.batches = watched
        try:
            our_epoch(trainer)
            print(f"{model}: {'no step waits for the device' if on_cuda else 'waiting NOT CHECKED without a GPU'}")
        except RuntimeError as error:
            if "synchronizing" not in str(error):
                raise
            sys.excepthook(type(error), error, error.__traceback__)
            print(f"{model}: a step waits for the device, at the line above (MISSED)")
        finally:
            set_mode("default")


def warm_epoch(deterministic: bool = True, **given: Any) -> float:
    """The second epoch, since the first also loads the kernels. A run on a GPU forces determinism."""
    with trainer_for(**given) as trainer:
        if not deterministic:
            torch.use_deterministic_algorithms(False)
        our_epoch(trainer)
        return our_epoch(trainer)


def main(data: Path, tiny: bool) -> int:
    print("Device:", torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU", flush=True)
    tests = [str(HOME / "tests/models/test_contract.py"), *(["-k", "SASRec and not reranked"] if tiny else [])]
    failed = subprocess.call([sys.executable, "-m", "pytest", "-q", *tests], cwd=HOME)
    data = tiny_copies(data, Path("tiny")) if tiny else data
    write_with_views(data / "cellphones", Path("data/with-views"))
    for model in ("MACL", "MACLPlus", "SASRec"):
        check_no_waiting(model)

    ours = warm_epoch(**AS_STOCK, data_path=data, dataset="cellphones", model="SASRec")
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]  # RecBole overwrites this variable.
    for anomalies, state, least in ((True, "on", 5), (False, "off", None)):
        stock = stock_epoch("SASRec", data, anomalies, gpu_id=card)[0]
        name = f"SASRec epoch: {ours:.2f} s here, {stock:.2f} s stock with anomaly detection {state}; speed-up"
        show(name, stock / ours, least=least)

    for name, preset, most in (("as in the paper", {"preset": "paper"}, 1), ("by default", {}, None)):
        forced, free = (warm_epoch(force, **WITH_VIEWS, model="MACL", **preset) for force in (True, False))
        show(f"Cellphones MACL epoch {name}", forced, "s", most=most)
        show("The same without forced determinism", free, "s")

    whole = {"data_path": data, "dataset": "diginetica", "refit": True} | ({"epochs": 1} if tiny else {})
    elapsed = seconds(lambda: train(**whole, model="MACLPlus", show_progress=False))
    show("MACLPlus on Diginetica, whole run with a refit", elapsed, "s", most=30)
    if loaded := {"duckdb", "ray"} & sys.modules.keys():
        raise SystemExit(f"Training imported {', '.join(loaded)}.")
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).absolute())
    parser.add_argument("--tiny", action="store_true")
    asked = parser.parse_args()
    if not (asked.tiny or torch.cuda.is_available()):
        parser.error("there is no CUDA device. --tiny tries the command on a CPU.")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        sys.exit(main(asked.data, asked.tiny))
