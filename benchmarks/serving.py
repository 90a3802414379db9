"""Latency and throughput on one core, beside stock SASRec, and how they grow with the catalogue."""

from functools import partial

import numpy as np
import torch
from measure import seconds, show
from recbole.model.sequential_recommender import SASRec

from recbole_macl import Recommender
from recbole_macl.adapt.config import recbole_config
from recbole_macl.adapt.training_data import TrainingData
from recbole_macl.data.batches import Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.settings.registry import find_model
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage.stored_model import StoredModel

CPU = torch.device("cpu")
generator = np.random.default_rng(0)


def sessions_of(count: int, items: int) -> list[list[int]]:
    """Lengths as in the paper's data: about 3, and up to 20."""
    lengths = (1 + generator.geometric(0.45, count)).clip(max=20)
    return [generator.integers(1, items + 1, length).tolist() for length in [20, *lengths[1:]]]


def recommender_of(name: str, data: TrainingData) -> Recommender:
    """Untrained weights take as long as trained ones."""
    settings = TrainSettings.resolve({"model": name})
    model = find_model(name).load()(recbole_config(settings, CPU), data).eval()
    if name == "MACLPlus":
        model.gated.fill_(True)
    ids = [str(item) for item in range(1, data.item_num)]
    return Recommender(StoredModel(model, settings, ids, ids, data.counts, None))


@torch.no_grad()
def stock_rate(data: TrainingData, queries: list[list[int]]) -> float:
    model = SASRec(recbole_config(TrainSettings.resolve({"model": "SASRec"}), CPU), data).eval()
    batches = list(Examples(Sessions.from_lists(queries), False, 19, fixed_width=True).batches(512))
    return len(queries) / min(seconds(lambda: [model.full_sort_predict(b).topk(20) for b in batches]) for _ in range(2))


def main() -> None:
    torch.set_num_threads(1)
    for items in (10_000, 100_000, 1_000_000):
        views = dict.fromkeys(("image", "text"), generator.standard_normal((items, 100), np.float32))
        data = TrainingData(items + 1, Sessions.from_lists(sessions_of(30_000, items)), views)
        queries, usual = sessions_of(81_920_000 // items, items), items == 10_000
        asked = [[str(item) for item in query[:-1]] for query in queries]
        stock = stock_rate(data, queries) if usual else None
        for name in ("MACL", "MACLPlus"):
            recommender = recommender_of(name, data)
            single = np.median([seconds(partial(recommender.recommend, one)) for one in asked[: len(asked) // 8]])
            rate = len(asked) / min(seconds(partial(recommender.recommend_batch, asked)) for _ in range(2))
            show(f"{name}, {items:,} items, one session", single * 1e3, "ms", most=1 if usual else None)
            show(f"{name}, {items:,} items, in batches", rate, "sessions/s")
            if stock:
                show(f"{name} over stock SASRec's {stock:,.0f} sessions/s", rate / stock, least=3)


if __name__ == "__main__":
    main()
