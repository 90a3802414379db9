"""A made-up shop of any size: popularity falls with rank, and a session stays near one item."""

from pathlib import Path

import numpy as np
import pandas as pd
from measure import command


def log(events: int, items: int, length: int = 5, seed: int = 0) -> pd.DataFrame:
    generator, session = np.random.default_rng(seed), np.arange(events) // length
    centre = (items * generator.random(session[-1] + 1) ** 2).astype(int)
    item = (centre[session] + generator.integers(20, size=events)) % items
    item[:items] = np.arange(items)  # Every item occurs.
    return pd.DataFrame({"session_id": session, "item_id": item, "timestamp": 1_700_000_000 + np.arange(events)})


def write_shop(folder: Path, events: int, items: int, length: int = 5) -> dict[str, object]:
    """Write a log and content vectors, and return the settings with which ``convert`` reads them."""
    log(events, items, length).to_csv(folder / "log.csv", index=False)
    generator = np.random.default_rng(1)
    # An item's content is that of its category, plus that of its family, plus its own.
    parts = (generator.standard_normal((items // n + 1, 100), np.float32).repeat(n, 0)[:items] for n in (1000, 20, 1))
    vectors = sum(parts)
    np.savez(folder / "vectors.npz", ids=np.arange(items), vectors=vectors)
    content = dict.fromkeys(("text_vectors", "image_vectors"), folder / "vectors.npz")
    return {"events": folder / "log.csv", "min_item_count": 1} | content


def made_run(folder: Path, items: int) -> Path:
    """MACLPlus with text and photos, after one epoch."""
    named, split = {"dataset": "shop", "data_path": folder}, "998,1,1" if items > 100_000 else "7,2,1"
    command("convert", **named, split=split, **write_shop(folder, max(200_000, 3 * items), items))
    command("train", **named, model="MACLPlus", epochs=1, output=folder / "run")
    return folder / "run"
