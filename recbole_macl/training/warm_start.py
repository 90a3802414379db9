"""A trained pipeline, brought up to date with new items and new sessions."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch

from recbole_macl.data.atomic_format import modality_of
from recbole_macl.data.dataset import Dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training.assembly import shared_content
from recbole_macl.training.setup import new_trainer
from recbole_macl.training.trainer import SessionTrainer

# The rate falls by this factor in each epoch after the first.
_RATE_DECAY = 0.3
_NEW_ITEM_EPOCHS, _NEW_ITEM_RATE = 3, 1.0  # The rate is a share of the run's own.


def lesson_of(new: Sessions, older: Sessions, replay: float | None, seed: int) -> Sessions:
    """The new sessions and all the older ones, or a random ``replay`` times as many of those as there are new."""
    if not len(new):
        return new
    count = len(older) if replay is None else min(len(older), round(replay * len(new)))
    return Sessions.joined([older.take(np.sort(np.random.default_rng(seed).choice(len(older), count, False))), new])


def warm_scorer(
    old: Scorer, dataset: Dataset, lesson: Sessions, settings: TrainSettings, epochs: int, rate: float
) -> Scorer:
    """A scorer that starts from the old one's weights and is trained on ``lesson``. Call it inside ``contained``.

    ``dataset`` has the longer catalogue, the views of its new items alone, and all sessions as ``train``. A model
    that counts, or that makes tables from the sessions, makes them anew from those.
    """
    content, views = None, {}
    if Ability.CONTENT in old.abilities:
        if old.frozen != Scorer.frozen:
            raise UserError(f"{settings.model} makes tables of its own from the content, so it must be trained anew.")
        content = _longer(old.content, dataset.views, len(dataset.catalogue) + 1)
        views = _views_of(content)
    built = new_trainer(replace(dataset, views=views), settings, has_weights=True)
    scorer = built.model

    def trainer_on(sessions: Sessions) -> SessionTrainer:
        return SessionTrainer(built.config, built.pipeline, settings, replace(built.data, sessions=sessions))

    _copy_weights(old, scorer)
    if content is not None:
        scorer.content.load_state_dict(content.state_dict())
    # New items start from nothing, and need a rate that would unsettle the rest. So the rest is put back each epoch.
    with_new_items = dataset.train.take(np.unique(dataset.train.owners[dataset.train.items >= old.n_items]))
    if len(with_new_items):
        rates = [_NEW_ITEM_RATE * settings.learning_rate] * _NEW_ITEM_EPOCHS
        trainer_on(with_new_items).fit(None, rates, on_epoch=lambda _: _copy_weights(old, scorer))
        _copy_weights(old, scorer)
    if len(lesson):
        trainer_on(lesson).fit(None, [rate * _RATE_DECAY**epoch for epoch in range(epochs)])
    return scorer.eval()


def grown_pipeline(old: Pipeline, scorer: Scorer, new_views: Mapping[str, np.ndarray], new: Sessions) -> Pipeline:
    """With this scorer, and with the new sessions counted. The reranker's own weights stay."""
    if old.reranking is None:
        return replace(old, scorer=scorer)
    known = old.reranking.known
    known = known.with_content(shared_content(scorer, _longer(known.content, new_views, scorer.n_items)))
    return replace(old, scorer=scorer, reranking=replace(old.reranking, known=known.plus(new) if len(new) else known))


def _longer(content: FrozenContent, new_views: Mapping[str, np.ndarray], count: int) -> FrozenContent:
    """A copy with so many rows in all."""
    longer = deepcopy(content, {id(content.pool): content.pool})
    longer.append(new_views, count - len(content.originals))
    return longer


def _views_of(content: FrozenContent) -> dict[str, np.ndarray]:
    """The originals before whitening. A run keeps no augmented views, so the original stands in for each."""
    parts = (content.originals[1:] / content.stretch).cpu().numpy()
    ends = np.cumsum(list(content.widths.values()), dtype=int)
    originals = dict(zip(content.widths, np.split(parts, ends, 1), strict=False))
    return {view: originals[modality_of(view)] for view in content.view_widths}


@torch.no_grad()
def _copy_weights(old: Scorer, new: Scorer) -> None:
    """A table with a row for each item keeps the new items' fresh rows. Its rows past the items, if any, move up."""
    stored, added = old.state_dict(), new.n_items - old.n_items
    statistics = [(name, tensor) for name, tensor in new.named_buffers() if ".running_" in name]
    for name, weight in [*new.named_parameters(), *statistics]:
        before = stored[name]
        longer = [axis for axis, size in enumerate(weight.shape) if size != before.shape[axis]]
        if not longer:
            weight.copy_(before)
        elif len(longer) == 1 and weight.shape[longer[0]] == before.shape[longer[0]] + added:
            places = torch.arange(before.shape[longer[0]], device=weight.device)
            weight.index_copy_(longer[0], places + added * (places >= old.n_items), before)
        else:
            raise UserError(f"The weight {name} cannot grow with the catalogue, so this model must be trained anew.")
