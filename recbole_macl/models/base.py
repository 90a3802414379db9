"""What our models have in common."""

from types import SimpleNamespace
from typing import Any, ClassVar, Self

import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from recbole.utils import InputType
from torch import Tensor

from recbole_macl.data.batches import HISTORY, LENGTH, TARGET, Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.settings.registry import find_model


class SessionModel(SequentialRecommender):
    """A RecBole model that takes histories of any width, with hooks that our trainer calls.

    Shapes are named B (sessions), L (positions), N (items, with the padding as item 0) and d (width).
    """

    input_type = InputType.POINTWISE
    any_width = True
    uses_content: ClassVar[bool] = False
    # Names of the state that training never changes, which is not copied after every epoch.
    frozen: ClassVar[tuple[str, ...]] = ("content.",)

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        # RecBole's own Config looks for a model's defaults only among its own files.
        ours = next(base for base in type(self).__mro__ if base.__module__.startswith("recbole_macl."))
        defaults = find_model(ours.__name__).defaults
        self.options = SimpleNamespace(
            **{key: value if config[key] is None else config[key] for key, value in defaults.items()}
        )

    def training_sessions(self, sessions: Sessions) -> Sessions:
        """The sessions to take gradient steps on."""
        return sessions

    def begin_epoch(self, examples: Examples) -> None:
        pass

    def end_epoch(self) -> dict[str, Any]:
        """Called on the weights that are about to be scored. What it returns goes into the run's history."""
        return {}

    def inherit(self, validated: dict[str, Tensor]) -> None:
        """A refit model may take something from the weights of the model that it repeats."""

    def predict(self, interaction: Interaction) -> Tensor:
        return self.full_sort_predict(interaction).gather(1, interaction[TARGET][:, None])[:, 0]


class VectorModel(SessionModel):
    """Scores are products of a session vector and item vectors."""

    _catalogue: Tensor | None = None

    def item_vectors(self) -> Tensor:
        """[N, d]"""
        raise NotImplementedError

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        """[B, d], from the item vectors that ``history`` points into."""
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
        return self.session_vectors(items, interaction[HISTORY], interaction[LENGTH]) @ items.T

    def train(self, mode: bool = True) -> Self:
        self._catalogue = None
        return super().train(mode)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        self._catalogue = None
        super()._load_from_state_dict(*arguments)


def new_embedding(count: int, width: int, sparse: bool = False) -> torch.nn.Embedding:
    return torch.nn.Embedding.from_pretrained(torch.empty(count, width).normal_(std=0.02), freeze=False, sparse=sparse)
