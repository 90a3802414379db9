"""The one interface between a model and the rest: the trainer, the pipeline, storage and export.

Shapes are named B (sessions), L (positions), N (items, with the padding as item 0) and d (width).
"""

from collections.abc import Mapping
from enum import Flag, auto
from typing import Any, ClassVar, Self

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from recbole.utils import InputType
from torch import Tensor

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH, TARGET, Examples
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.nn.products import products
from recbole_macl.nn.sampling import Candidates
from recbole_macl.settings.registry import find_model, is_known
from recbole_macl.settings.train import TrainSettings


class Ability(Flag):
    """What a scorer can do beyond scoring. Callers ask for these, and never inspect a model."""

    NONE = 0
    # A history need not be padded to MAX_ITEM_LIST_LENGTH.
    ANY_WIDTH = auto()
    # It reads text or photos, and holds them in `content`.
    CONTENT = auto()
    # It has `with_items`.
    NEW_ITEMS = auto()
    # It scores in torch operations whose shapes do not depend on the data, so it can be exported to ONNX.
    EXPORT = auto()
    # It trains faster when a batch holds all the prefixes of its sessions.
    WHOLE_SESSIONS = auto()
    # It is a ProductScorer whose `scores_at` is true to its scores, so an index can find its best items.
    INDEX = auto()


class Scorer(SequentialRecommender):
    """A RecBole model that declares its abilities. A subclass writes ``calculate_loss`` and ``full_sort_predict``."""

    input_type = InputType.POINTWISE
    abilities: Ability = Ability.ANY_WIDTH
    # Names of the state that training never changes, which is not copied after every epoch.
    frozen: ClassVar[tuple[str, ...]] = ("content.",)
    content: FrozenContent  # With Ability.CONTENT.
    options: Any  # Each model narrows this to its own class of options.

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        # RecBole's own Config looks for a model's defaults only among its own files.
        ours = [base.__name__ for base in type(self).__mro__ if base.__module__.startswith("recbole_macl.")]
        if name := next(filter(is_known, ours), None):
            entry = find_model(name)
            values = {key: value if config[key] is None else config[key] for key, value in entry.defaults.items()}
            values = {key: None if value == "auto" else value for key, value in values.items()}
            self.options = entry.options.model_construct(**values)

    def as_logits(self, scores: Tensor) -> Tensor:
        """Scores [B, N] on the scale of log-odds, in the same order. The reranker starts from these."""
        return scores

    def catalogue(self) -> Tensor | None:
        """The item vectors [N, d], if the model has any. The reranker compares candidates with the history by them."""
        return None

    def with_items(self, views: Mapping[str, np.ndarray], count: int) -> Self:
        """A copy that also scores so many items with content and no ID. It needs Ability.NEW_ITEMS."""
        raise NotImplementedError

    @property
    def contrasted_views(self) -> list[str]:
        return []

    def begin_epoch(self, examples: Examples) -> None:
        pass

    def end_epoch(self) -> dict[str, Any]:
        """What it returns goes into the run's history."""
        return {}

    def predict(self, interaction: Interaction) -> Tensor:
        return self.full_sort_predict(interaction).gather(1, interaction[TARGET][:, None])[:, 0]


class ProductScorer(Scorer):
    """Scores are products of a session vector and item vectors."""

    _catalogue: Tensor | None = None

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.candidates = candidates_for(config, training_data(dataset).counts)

    def softmax_loss(self, sessions: Tensor, items: Tensor, interaction: Interaction) -> Tensor:
        """The cross-entropy of ``sessions`` [B, d] against ``items`` [N, d], full or sampled as the settings say."""
        return self.candidates.loss(sessions, items, interaction[HISTORY], interaction[LENGTH], interaction[TARGET])

    def item_vectors(self) -> Tensor:
        """[N, d]"""
        raise NotImplementedError

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        """[B, d], from the item vectors that ``history`` [B, L] points into."""
        raise NotImplementedError

    def catalogue(self) -> Tensor:
        """The item vectors, computed once for all the batches of an evaluation."""
        if self.training or torch.is_grad_enabled():
            return self.item_vectors()
        if self._catalogue is None:
            self._catalogue = self.item_vectors().detach()
        return self._catalogue

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        items = self.catalogue()
        return products(self.session_vectors(items, interaction[HISTORY], interaction[LENGTH]), items)

    def scores_at(self, items: Tensor, sessions: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        """The scores of only these ``items`` [B, M], given the ``sessions``' vectors [B, d]."""
        return (torch.nn.functional.embedding(items, self.catalogue()) @ sessions[:, :, None])[..., 0]

    def train(self, mode: bool = True) -> Self:
        self._catalogue = None
        return super().train(mode)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        self._catalogue = None
        super()._load_from_state_dict(*arguments)


def candidates_for(config: Any, counts: np.ndarray, scored: np.ndarray | None = None) -> Candidates:
    """``scored`` [N] marks the items in the softmax, which by default are all but the padding."""
    softmax, samples = (config[key] or TrainSettings.defaults()[key] for key in ("softmax", "softmax_samples"))
    return Candidates(counts, np.arange(len(counts)) > 0 if scored is None else scored, softmax, samples)


def logits_of_counts(counts: Tensor) -> Tensor:
    """For a scorer that counts or votes. Scores from -1 to 0 order the items that have no vote."""
    return (counts.relu() + 0.01).log() + counts.clamp_max(0)
