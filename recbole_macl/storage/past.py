"""The sessions that a run has learnt from. ``update`` replays some, and knows by them which events are not new."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from recbole_macl.data.dataset import Dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage.checkpoints import read_checkpoint, write_checkpoint

NOBODY = 0  # The owner of a session whose own id was not kept.


@dataclass(frozen=True)
class Past:
    # Oldest first. Their ids are as ``owners_of`` gives them. Items count from 1 in ``item_ids``.
    sessions: Sessions
    # The run's items, and those that have had too few events to join them.
    item_ids: list[str]
    event_types: list[str]
    # How the data set was converted.
    min_item_count: int
    max_session_length: int
    catalogue_reading: dict[str, Any]


def owners_of(sessions: Sessions, timed: bool) -> np.ndarray:
    """A hash of each session's id, so that a run does not hold the ids themselves."""
    ids = pd.Series(sessions.ids, dtype="string[pyarrow]")
    if timed:  # These parts depend on what else a log holds, and the times tell sessions apart.
        ids = ids.str.replace(r"^.*/|#\d+$", "", regex=True)
    return pd.util.hash_array(ids.to_numpy(object)).view(np.int64)


def past_of(dataset: Dataset, settings: TrainSettings) -> Past:
    """Of a run with these settings."""
    sessions = dataset.sessions_up_to({False: "train", True: "valid", "all": "test"}[settings.refit])
    timed = sessions.times is not None
    was_renumbered = timed and dataset.recipe.get("session_gap", "none") != "none"
    owners = np.full(len(sessions), NOBODY) if was_renumbered else owners_of(sessions, timed)
    converted = dataset.manifest.get("settings", {})
    return Past(
        replace(sessions, ids=owners),
        dataset.catalogue.ids,
        dataset.event_types,
        converted.get("min_item_count", 1),
        converted.get("max_session_length", settings.MAX_ITEM_LIST_LENGTH + 1),
        dataset.manifest.get("catalogue_reading", {}),
    )


def store_past(path: Path, past: Past) -> None:
    sessions = past.sessions
    arrays = vars(sessions) | {"ids": sessions.ids.astype(np.int64), "items": sessions.items.astype(np.int32)}
    tensors = {name: torch.tensor(array) for name, array in arrays.items() if array is not None}
    write_checkpoint(path, tensors, {name: value for name, value in vars(past).items() if name != "sessions"})


def load_past(path: Path) -> Past:
    tensors, facts = read_checkpoint(path)
    arrays = {name: tensor.numpy().copy() for name, tensor in tensors.items()}
    return Past(Sessions(**arrays | {"items": arrays["items"].astype(np.int64)}), **facts)
