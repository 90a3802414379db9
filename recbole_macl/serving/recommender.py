"""Recommendations from a run's folder (Eq. 20)."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.evaluation.ranking import rank
from recbole_macl.hardware import choose_device
from recbole_macl.models.baselines.pop import popularity_model
from recbole_macl.storage.run_folder import named
from recbole_macl.storage.stored_model import StoredModel, load_model


class Recommendation(list[str]):
    """Item ids, best first."""

    __slots__ = "popular", "scores", "titles", "unknown"
    titles: list[str]
    scores: list[float]
    # The session's ids that the model does not know, and skipped.
    unknown: list[str]
    # True when it knew none of them, so that these are just the most popular items.
    popular: bool


class Recommender:
    def __init__(self, stored: StoredModel) -> None:
        self.model, self.settings, self._embedder = stored.model, stored.settings, stored.embedder
        self.recipe = stored.recipe
        self._set_catalogue(stored.ids, stored.titles, stored.counts)

    @classmethod
    def load(cls, run: str | Path, use_gpu: bool = True) -> Self:
        """The folder is all it takes, and no code in it is run."""
        return cls(load_model(Path(run).expanduser(), choose_device(use_gpu)))

    def _set_catalogue(self, ids: list[str], titles: list[str], counts: np.ndarray) -> None:
        self.ids, self.titles, self._counts = np.array(ids, dtype=object), np.array(titles, dtype=object), counts
        self._numbers = {item: number for number, item in enumerate(ids, 1)}
        self._popularity = popularity_model(self.settings, counts, self.model.device)

    def __contains__(self, item: object) -> bool:
        return str(item) in self._numbers

    def recommend(
        self,
        session: Sequence[object],
        k: int = 20,
        exclude_seen: bool | None = None,
        exclude: Iterable[object] = (),
        candidates: Iterable[object] | None = None,
    ) -> Recommendation:
        """The k best items for a session given oldest first, or fewer if fewer are allowed."""
        return self.recommend_batch([session], k, exclude_seen, exclude, candidates)[0]

    @torch.inference_mode()
    def recommend_batch(
        self,
        sessions: Iterable[Sequence[object]],
        k: int = 20,
        exclude_seen: bool | None = None,
        exclude: Iterable[object] = (),
        candidates: Iterable[object] | None = None,
    ) -> list[Recommendation]:
        if k < 1:
            raise UserError(f"k={k}: a list has at least one item.")
        k = min(k, len(self.ids))
        given = [self._as_ids(session) for session in sessions]
        known = [[number for item in session if (number := self._numbers.get(item))] for session in given]
        ruled_out = self._ruled_out(exclude, candidates)
        exclude_seen = self.settings.exclude_seen if exclude_seen is None else exclude_seen
        lists, scores = np.zeros((len(given), k), np.int64), np.zeros((len(given), k), np.float32)
        if rows := [row for row, items in enumerate(known) if items]:
            histories = Sessions.from_lists([[*known[row], 0] for row in rows])  # 0 holds the target's place.
            lists[rows], scores[rows] = rank(self.model, histories, self.settings, k, exclude_seen, ruled_out)
        if rows := [row for row, items in enumerate(known) if not items]:
            lists[rows], scores[rows] = rank(
                self._popularity, Sessions.from_lists([[0, 0]]), self.settings, k, False, ruled_out
            )
        results = []
        for ids, titles, values, session, items in zip(
            named(lists, self.ids), named(lists, self.titles), scores.tolist(), given, known, strict=True
        ):
            result = Recommendation(ids)
            result.titles, result.scores, result.popular = titles, values[: len(ids)], not items
            result.unknown = (
                [item for item in session if item not in self._numbers] if len(items) < len(session) else []
            )
            results.append(result)
        return results

    def add_items(self, items: Any = None, **how: Any) -> dict[str, list[str]]:
        """Embed the items that the model does not know yet, so that they can be in sessions and in lists.

        It takes the catalogue settings of ``convert``, and by default reads columns as the data set's conversion did.
        It returns the ids that were ``added``, and those ``skipped`` for lack of content.
        """
        from recbole_macl.serving.new_items import embed_new_items

        if not hasattr(self.model, "add_items") or not self.model.content.widths:
            raise UserError(
                f"This {self.settings.model} run cannot take new items. MACL and MACLPlus can, with content."
            )
        if not self.settings.options["id_dropout"]:
            raise UserError("This run never learnt to score an item without its ID. Train with --id_dropout=0.1.")
        new = embed_new_items(self._embedder, list(self.model.content.widths), self._numbers, {"items": items} | how)
        self.model.add_items(new.views, len(new.ids))
        self._set_catalogue([*self.ids, *new.ids], [*self.titles, *new.titles], np.pad(self._counts, (0, len(new.ids))))
        return {"added": new.ids, "skipped": new.skipped}

    def _ruled_out(self, exclude: Iterable[object], candidates: Iterable[object] | None) -> torch.Tensor | None:
        excluded = self._as_ids(exclude)
        if not excluded and candidates is None:
            return None
        mask = np.full(len(self.ids) + 1, candidates is not None)
        mask[[self._numbers.get(item, 0) for item in self._as_ids(() if candidates is None else candidates)]] = False
        mask[[self._numbers.get(item, 0) for item in excluded]] = True
        return torch.from_numpy(mask).to(self.model.device)

    @staticmethod
    def _as_ids(items: Iterable[object]) -> list[str]:
        if isinstance(items, str):
            raise UserError(f"Give a list of item ids, such as [{items!r}], not one string.")
        return list(map(str, items))
