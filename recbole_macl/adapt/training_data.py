"""The ``dataset`` argument of a model's constructor."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from recbole_macl.data.atomic_format import MODALITIES, modality_of
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError


@dataclass(frozen=True)
class TrainingData:
    """What a model may know. It answers the questions that RecBole's models put to a RecBole dataset."""

    item_num: int  # The catalogue and the padding.
    sessions: Sessions
    views: dict[str, np.ndarray] = field(default_factory=dict)  # No row for the padding.
    max_length: int = 0
    has_weights: bool = False  # Whether trained weights will replace the model's first ones.
    user_num = 2

    def num(self, name: str) -> int:
        return self.user_num if name == "session_id" else self.item_num

    @property
    def field2token_id(self) -> dict[str, dict[str, int]]:
        return {"item_id": {"[PAD]": 0}}

    @property
    def field2seqlen(self) -> dict[str, int]:
        return {"item_id_list": self.max_length}

    def text_for(self, model: str) -> np.ndarray:
        """The text view, for a model that cannot do without it."""
        if "text" not in self.views:
            raise UserError(f"{model} needs item text, and this run has none. Convert the data set with --text_cols.")
        return self.views["text"]

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each item occurs in the sessions."""
        return np.bincount(self.sessions.items, minlength=self.item_num)


def training_data(dataset: Any) -> TrainingData:
    """Accept one of RecBole's own datasets too, as its ``data_preparation`` leaves it."""
    if isinstance(dataset, TrainingData):
        return dataset
    rows = dataset.inter_feat
    items = np.column_stack([rows["item_id_list"].numpy(), rows["item_id"].numpy()])
    sessions = Sessions.from_lengths(np.arange(len(items)).astype(str), items[items > 0], (items > 0).sum(1))
    views = {}
    vectors: Any = getattr(dataset, "itememb_feat", None)
    for view in getattr(vectors, "columns", []):
        if modality_of(view) in MODALITIES:
            matrix = np.zeros((dataset.item_num, vectors[view].shape[1]), np.float32)
            matrix[vectors["emb_item_id"].numpy()] = vectors[view].numpy()
            views[view] = matrix[1:]
    return TrainingData(dataset.item_num, sessions, views)
