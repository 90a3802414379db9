"""Time and memory of the verbs on generated shops. Give `verbs`, `events` or `million`.

A folder after that keeps the data sets and runs, for serving.py and http_load.py.
"""

import os
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
from generated import log, write_shop
from measure import ROOT, command, process, seconds, show

import recbole_macl


def verbs() -> None:
    show("--help", process(ROOT / "run_recbole_macl.py", "--help")[0], "s", most=1)
    show("A mistyped flag", process(ROOT / "run_recbole_macl.py", "--epoch=1", status=2)[0], "s", most=1)
    for events, items in ((2_000, 200), (100_000, 8_000), (1_000_000, 80_000)):
        shop = {"dataset": f"shop{items}"}
        run = {"run": f"command-train-{items}"}
        jobs: dict[str, dict[str, Any]] = {
            "convert": shop | write_shop(Path(), events, items),
            "train": shop | {"epochs": 1, "prefixes": False},
            "compare": shop | {"models": "SKNN,Pop"},
            "tune": shop | {"model": "SKNN", "trials": 2},
            "recommend": run | {"sessions": f"atomic_data/shop{items}/shop{items}.test.inter"},
            "export": run,
        }
        for verb, given in jobs.items():
            outputs = [{} if verb == "convert" else {"output": f"{by}-{verb}-{items}"} for by in ("command", "python")]
            elapsed, memory = command(verb, **given, **outputs[0])
            quiet = {} if verb == "export" else {"show_progress": False}
            call = seconds(partial(getattr(recbole_macl, verb), **given, **outputs[1], **quiet))
            show(
                f"{verb}, {events:,} events, {items:,} items: {call:.1f} s in Python; {memory:.2f} GB and", elapsed, "s"
            )


def events() -> None:
    visits = log(10_000_000, 100_000).rename(columns={"session_id": "user_id"})
    visits = visits.assign(user_id=visits["user_id"] % 400_000).sample(frac=1, random_state=0)
    duckdb.from_df(visits).write_csv("log.csv")
    del visits
    elapsed, memory = command("convert", dataset="shop", events="log.csv", session_gap="30min")
    show("10 million shuffled events to sessions", elapsed, "s", most=30)
    show("Their processor time, on all cores together", os.times().children_user + os.times().children_system, "s")
    show("Their memory", memory, "GB", most=4)


def million() -> None:
    """Long sessions and their last items alone keep the epoch short. Memory does not depend on its length."""
    elapsed, memory = command("convert", dataset="shop", split="998,1,1", **write_shop(Path(), 10**7, 10**6, 40))
    show(f"convert, a million items: {elapsed:.0f} s and", memory, "GB", most=8)
    for model in ("MACLPlus", "MACL"):
        elapsed, memory = command("train", dataset="shop", model=model, epochs=1, prefixes=False, output=model)
        show(f"{model}, a million items, one epoch: {elapsed:.0f} s and", memory, "GB", most=8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(sys.argv[2] if sys.argv[2:] else folder):
        os.environ["RECBOLE_MACL_CACHE"] = folder
        {"verbs": verbs, "events": events, "million": million}[sys.argv[1]]()
