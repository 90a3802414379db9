"""RecBole's metrics on our lists."""

from collections import Counter

import numpy as np
import torch
from recbole.evaluator import Evaluator
from recbole.evaluator.collector import DataStruct

from recbole_macl.adapt.numpy_aliases import numpy_aliases


def measure(evaluator: Evaluator, lists: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> dict[str, float]:
    """``lists`` is [sessions, largest k] of item numbers, and ``counts`` [N] the training events of each item."""
    collected = DataStruct()
    # RecBole's layout: a hit flag for each rank, then the number of relevant items.
    collected.set("rec.topk", torch.from_numpy(np.column_stack([lists == targets[:, None], np.ones_like(targets)])))
    collected.set("rec.items", torch.from_numpy(lists))
    collected.set("data.num_items", len(counts) - 1)
    if {"averagepopularity", "tailpercentage"} & set(evaluator.metrics):
        collected.set("data.count_items", Counter({item: count for item, count in enumerate(counts.tolist()) if count}))
    with numpy_aliases():
        return {name: float(value) for name, value in evaluator.evaluate(collected).items()}
