"""An epoch of SASRec over every prefix: here, in RecTools and in RePlay. Usage: peers.py DATA_FOLDER [DATASET ...]

All have our width, layers, heads, samples and number of steps an epoch, on one thread and in float32. A peer's history
limit is the longest history in the data, or our limit if that is less.

No epoch is run whole. After a warm-up, 4 steps of a peer and about 20 of ours are timed, and scaled to the epoch.
"""

import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from epochs import elsewhere, our_epoch, trainer_for
from measure import show

from recbole_macl.training.schedule import batch_size

TARGETS = {"cellphones": 10, "instacart": 4, "beauty": 10}
WARM_UP, STEPS = 3, 20


def ours(size: int, **given: Any) -> float:
    with trainer_for(**given, train_batch_size=size) as trainer:
        sessions = trainer.data.sessions
        order = np.random.default_rng(0).permutation(len(sessions))
        examples = (sessions.lengths[order] - 1).cumsum()
        our_epoch(trainer, sessions.take(order[examples <= WARM_UP * size]))
        timed = examples <= STEPS * size
        return our_epoch(trainer, sessions.take(order[timed])) * examples[-1] / examples[timed][-1]


def compare(data_path: str, name: str) -> None:
    given = {"model": "SASRec", "data_path": data_path, "dataset": name, "enable_amp": False, "use_gpu": False}
    with trainer_for(**given) as trainer:
        settings, sessions = trainer.settings, trainer.data.sessions
    examples = len(sessions.items) - len(sessions)
    size = batch_size(settings, examples)
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, "sessions.npz"))
        np.savez(file, items=sessions.items, lengths=sessions.lengths)
        step = math.ceil(size * len(sessions) / examples)
        peers = elsewhere("peer", **settings.flat(), sessions=file, sessions_a_step=step)
    for softmax, times in peers.items():
        for peer, elapsed in times.items():
            show(f"{name}, {peer}, {softmax} softmax", elapsed, "s")
    full, default = ours(size, **given, softmax="full"), ours(size, **given)
    show(f"{name}, here, full softmax", full, "s")
    show(f"{name}, here, default softmax", default, "s")
    best_full, best_sampled = (min(peers[softmax].values()) for softmax in ("full", "sampled"))
    show(f"{name}, speed-up of our default over the faster full softmax", best_full / default, least=TARGETS[name])
    show(f"{name}, speed-up of our full softmax over the faster full softmax", best_full / full)
    show(f"{name}, speed-up of our default over the fastest sampled softmax", best_sampled / default)


if __name__ == "__main__":
    for dataset in sys.argv[2:] or TARGETS:
        compare(sys.argv[1], dataset)
