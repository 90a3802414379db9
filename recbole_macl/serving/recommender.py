"""Recommendations from a run's folder (Eq. 20)."""

import os
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from recbole_macl.errors import UserError
from recbole_macl.hardware import choose_device
from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.serving.item_filters import Where
from recbole_macl.serving.lookalikes import lookalikes
from recbole_macl.serving.requests import Vocabulary, as_list
from recbole_macl.serving.results import Recommendation
from recbole_macl.serving.shelf import Shelf
from recbole_macl.serving.snapshot import Snapshot
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.storage.stored_model import StoredModel, load_model


class Recommender:
    """Several threads may use one at once, and a process may fork after loading it."""

    def __init__(self, stored: StoredModel) -> None:
        self.settings, self.recipe, self._embedder = stored.settings, stored.recipe, stored.embedder
        pipeline, catalogue = stored.pipeline, stored.catalogue
        event_types = pipeline.reranking.known.event_types if pipeline.reranking else ()
        vocabulary = Vocabulary(np.array(catalogue.ids, object), event_types, pipeline.exclude_last)
        self.snapshot = Snapshot(pipeline, vocabulary, Shelf.of(catalogue), stored.counts)
        self._changing, self._out_of_stock = threading.Lock(), list[object]()
        _keep_forks_to_one_thread()

    @classmethod
    def load(cls, run: str | Path, use_gpu: bool = True) -> Self:
        """The folder is all it takes, and no code in it is run."""
        return cls(load_model(Path(run).expanduser(), choose_device(use_gpu)))

    @property
    def model(self) -> Scorer:
        return self.snapshot.pipeline.scorer

    @property
    def ids(self) -> np.ndarray:
        return self.snapshot.vocabulary.ids

    @property
    def titles(self) -> np.ndarray:
        return self.snapshot.shelf.titles

    def __contains__(self, item: object) -> bool:
        return self.snapshot.vocabulary.number(item) > 0

    def recommend(
        self,
        session: Iterable[Any],
        k: int = 20,
        exclude_seen: bool | None = None,
        exclude: Iterable[object] = (),
        candidates: Iterable[object] | None = None,
        where: Where = (),
        explain: bool = False,
    ) -> Recommendation:
        """The k best items for a session given oldest first, or fewer if fewer are allowed.

        An entry of the session is an id, or ``{"id": ..., "type": ..., "time": ...}``. ``where`` holds conditions on
        the catalogue's columns, such as ``"price<20"``. With ``explain``, the result has a reason for each item.
        """
        return self.recommend_batch([session], k, exclude_seen, exclude, candidates, where, explain)[0]

    def recommend_batch(
        self,
        sessions: Iterable[Iterable[Any]],
        k: int = 20,
        exclude_seen: bool | None = None,
        exclude: Iterable[Any] = (),
        candidates: Iterable[object] | None = None,
        where: Where = (),
        explain: bool = False,
    ) -> list[Recommendation]:
        """``exclude`` may also hold a list for each session."""
        snapshot = self.snapshot
        known, unknown = snapshot.vocabulary.read(sessions)
        seen = snapshot.pipeline.exclude_seen if exclude_seen is None else exclude_seen
        filters = snapshot.filters(len(known), seen, exclude, candidates, where)
        return snapshot.named(snapshot.lists(known, snapshot.shelf.list_length(k), filters), known, unknown, explain)

    def similar(
        self,
        item: object,
        k: int = 20,
        exclude: Iterable[object] = (),
        candidates: Iterable[object] | None = None,
        where: Where = (),
        by: str = "model",
    ) -> Recommendation:
        """The other items that the model lists for this one alone; or the nearest by `text`, `image` or `content`."""
        return self.similar_batch([item], k, exclude, candidates, where, by)[0]

    def similar_batch(
        self,
        items: Iterable[object],
        k: int = 20,
        exclude: Iterable[object] = (),
        candidates: Iterable[object] | None = None,
        where: Where = (),
        by: str = "model",
    ) -> list[Recommendation]:
        snapshot = self.snapshot
        known, unknown = snapshot.vocabulary.read([item] for item in as_list(items))
        if strangers := [item for own in unknown for item in own]:
            raise UserError(f"item: the run does not know {strangers[0]!r}.")
        k, filters = snapshot.shelf.list_length(k), snapshot.filters(len(known), True, exclude, candidates, where)
        if by == "model":
            return snapshot.named(snapshot.lists(known, k, filters), known, unknown, False)
        return snapshot.named(lookalikes(snapshot.pipeline, known, k, filters, by), known, unknown, False)

    def compile(self, run: Path | None = None, shared: Path | None = None) -> Self:
        """Answer single sessions through ONNX Runtime from now on, until items are added. It takes some seconds.

        From 100,000 items it also builds an approximate index. It does nothing on a GPU or for a model that cannot be
        exported. With ``run``, the folder that this was loaded from, the work is done in another process. A server's
        workers do it once between them, in the folder ``shared``.
        """
        from recbole_macl.serving.compiled import Compiled

        with self._changing:
            old = self.snapshot
            self.snapshot = replace(old, compiled=Compiled.of(old.pipeline, old.counts, run, shared))
        return self

    def set_out_of_stock(self, items: Iterable[object]) -> None:
        """From now on no list holds these items. They replace those of an earlier call."""
        with self._changing:
            old, self._out_of_stock = self.snapshot, as_list(items)
            self.snapshot = replace(old, shelf=old.shelf.without(old.vocabulary.numbers(self._out_of_stock)))

    def add_items(self, items: Any = None, **how: Any) -> dict[str, list[str]]:
        """Embed the items that the model does not know yet, so that they can be in sessions and in lists.

        It takes the catalogue settings of ``convert``, and by default reads columns as the data set's conversion did.
        It returns the ids that were ``added``, and those ``skipped`` for lack of content.
        """
        from recbole_macl.serving.new_items import embed_new_items

        if Ability.NEW_ITEMS not in self.model.abilities or not self.model.content.widths:
            raise UserError(
                f"This {self.settings.model} run cannot take new items. MACL and MACLPlus can, with content."
            )
        if not self.settings.options["id_dropout"]:
            raise UserError("This run never learnt to score an item without its ID. Train with --id_dropout=0.1.")
        settings, modalities = ItemSettings.resolve({"items": items} | how), list(self.model.content.widths)
        with self._changing, torch.no_grad():
            old = self.snapshot
            new = embed_new_items(self._embedder, modalities, lambda item: item not in self, settings)
            added = new.catalogue.ids
            if new.skipped and not added:
                raise UserError(
                    f"No new item has usable {' or '.join(modalities)}. Check --text_cols, --images or the vectors."
                )
            if added:
                vocabulary = replace(old.vocabulary, ids=np.array([*old.vocabulary.ids, *added], object))
                self.snapshot = Snapshot(
                    old.pipeline.with_items(new.views, len(added)),
                    vocabulary,
                    old.shelf.plus(new.catalogue).without(vocabulary.numbers(self._out_of_stock)),
                    np.pad(old.counts, (0, len(added))),
                )
        return {"added": added, "skipped": new.skipped}


@cache
def _keep_forks_to_one_thread() -> None:
    """A forked process has lost torch's worker threads, and would wait for them for ever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
