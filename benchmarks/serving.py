"""Latency and throughput on one core, beside stock SASRec. Give a run's folder, or a made-up shop's number of items."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from generated import made_run
from measure import seconds, show
from recbole.model.sequential_recommender import SASRec

from recbole_macl import Recommender
from recbole_macl.adapt.config import recbole_config
from recbole_macl.adapt.training_data import TrainingData
from recbole_macl.data.batches import Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.settings.train import TrainSettings

LONGEST = 19


def sessions_of(count: int, items: int) -> list[list[int]]:
    """Item numbers that lie near each other, as in the made-up shop. About 2 a session, and up to 19."""
    generator = np.random.default_rng(0)
    lengths = generator.geometric(0.45, count).clip(max=LONGEST)
    return [(generator.integers(1, items - 20) + generator.integers(20, size=length)).tolist() for length in lengths]


@torch.no_grad()
def stock_rate(items: int, sessions: list[list[int]]) -> float:
    """RecBole's class at our width, padded to the longest history, with a top-k."""
    settings = TrainSettings.resolve({"model": "SASRec", "MAX_ITEM_LIST_LENGTH": LONGEST})
    data = TrainingData(items + 1, Sessions.from_lists([]))
    model = SASRec(recbole_config(settings, torch.device("cpu")), data).eval()
    examples = Examples(Sessions.from_lists([[*one, 0] for one in sessions]), False, LONGEST, fixed_width=True)
    batches = list(examples.batches(512))
    return len(sessions) / min(seconds(lambda: [model.full_sort_predict(b).topk(20) for b in batches]) for _ in "12")


def milliseconds(recommender: Recommender, sessions: list[list[str]]) -> float:
    return float(np.median([seconds(partial(recommender.recommend, one)) for one in sessions])) * 1e3


def main(run: Path) -> None:
    torch.set_num_threads(1)
    recommender = Recommender.load(run, use_gpu=False)
    items = len(recommender.ids)
    numbers = sessions_of(max(256, min(4096, 10**8 // items)), items)
    sessions = [[recommender.ids[item - 1] for item in one] for one in numbers]
    exact = recommender.recommend_batch(sessions)
    rate = len(sessions) / seconds(partial(recommender.recommend_batch, sessions))
    show(f"{items:,} items, in batches", rate, "sessions/s")
    if items < 100_000:
        stock = stock_rate(items, numbers)
        show(f"Over stock SASRec's {stock:,.0f} sessions/s", rate / stock, least=3)
    show("One session, through torch", milliseconds(recommender, sessions[:50]), "ms")
    show("Compiling", seconds(recommender.compile), "s")
    show("One session, compiled", milliseconds(recommender, sessions), "ms", most=0.6 if items < 500_000 else 3.3)
    kept = [len(set(recommender.recommend(one)) & set(top)) / 20 for one, top in zip(sessions, exact, strict=True)]
    show("Share of the exact top 20 that it keeps", float(np.mean(kept)), least=0.98)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(made_run(Path(folder), int(sys.argv[1])) if sys.argv[1].isdigit() else Path(sys.argv[1]))
