"""A made-up shop of any size: popularity falls with rank, and a session stays near one item."""

from pathlib import Path

import numpy as np
import pandas as pd


def log(events: int, items: int, length: int = 5, seed: int = 0) -> pd.DataFrame:
    generator, session = np.random.default_rng(seed), np.arange(events) // length
    centre = (items * generator.random(session[-1] + 1) ** 2).astype(int)
    item = (centre[session] + generator.integers(20, size=events)) % items
    item[:items] = np.arange(items)  # Every item occurs.
    return pd.DataFrame({"session_id": session, "item_id": item, "timestamp": 1_700_000_000 + np.arange(events)})


def write_shop(folder: Path, events: int, items: int, length: int = 5) -> dict[str, object]:
    """Write a log and content vectors, and return the settings with which ``convert`` reads them."""
    log(events, items, length).to_csv(folder / "log.csv", index=False)
    vectors = np.random.default_rng(1).standard_normal((items, 100), np.float32)
    np.savez(folder / "vectors.npz", ids=np.arange(items), vectors=vectors)
    content = dict.fromkeys(("text_vectors", "image_vectors"), folder / "vectors.npz")
    return {"events": folder / "log.csv", "min_item_count": 1} | content
