"""Recommendations from a run's folder (Eq. 20)."""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.hardware import choose_device
from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.ranking.lists import Filters, Lists, rank
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.serving.requests import Vocabulary, as_list
from recbole_macl.storage.run_folder import named
from recbole_macl.storage.stored_model import StoredModel, load_model

# Of no more candidates than this, the reranker sees all.
_ALL_RERANKED = 1000


class Recommendation(list[str]):
    """Item ids, best first."""

    __slots__ = "popular", "scores", "titles", "unknown"
    titles: list[str]
    scores: list[float]
    # The session's ids that the model does not know, and skipped.
    unknown: list[str]
    # True when it knew none of them, so that these are just the most popular items.
    popular: bool


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that one request reads. It never changes: adding items makes a new one."""

    pipeline: Pipeline
    vocabulary: Vocabulary
    titles: np.ndarray  # [N - 1] str objects
    counts: np.ndarray  # [N], training events.

    @cached_property
    def by_popularity(self) -> np.ndarray:
        return np.argsort(-self.counts[1:], kind="stable") + 1

    def filters(self, sessions: int, exclude: Iterable[Any], candidates: Iterable[object] | None) -> Filters:
        """``exclude`` is a list of ids for all the sessions, or a list of such lists, one for each."""
        excluded, numbers, by_session = as_list(exclude), self.vocabulary.numbers, None
        if any(isinstance(one, Iterable) and not isinstance(one, str) for one in excluded):
            if len(excluded) != sessions:
                raise UserError(f"exclude has {len(excluded)} lists for {sessions} sessions.")
            by_session, excluded = Sessions.from_lists([numbers(one) for one in excluded]), []
        if not excluded and candidates is None:
            return Filters(by_session=by_session)
        mask = np.full(len(self.counts), candidates is not None)
        mask[numbers(() if candidates is None else candidates)] = False
        mask[numbers(excluded)] = True
        allowed, everywhere = int((~mask).sum()), torch.from_numpy(mask).to(self.pipeline.scorer.device)
        return Filters(False, everywhere, by_session, 0 if candidates is None or allowed > _ALL_RERANKED else allowed)

    def lists(self, sessions: Sessions, k: int, filters: Filters) -> Lists:
        """A session with no known item gets the most popular of the allowed items."""
        result = Lists(np.zeros((len(sessions), k), np.int64), np.zeros((len(sessions), k), np.float32))
        is_empty = sessions.lengths == 1
        if len(rows := np.flatnonzero(~is_empty)):
            (ranked,) = rank(self.pipeline, sessions.take(rows), k, filters.take(rows))
            result.items[rows], result.scores[rows] = ranked
        if is_empty.any():
            allowed = self.by_popularity
            if filters.everywhere is not None:
                allowed = allowed[~filters.everywhere.cpu().numpy()[allowed]]
            for row in np.flatnonzero(is_empty):
                own = allowed[:0] if filters.by_session is None else filters.by_session.take(np.array([row])).items
                leading = allowed[: k + len(own)]
                items = leading[~np.isin(leading, own)][:k]
                result.items[row, : len(items)], result.scores[row, : len(items)] = items, self.counts[items]
        return result


class Recommender:
    """Several threads may use one at once, and a process may fork after loading it."""

    def __init__(self, stored: StoredModel) -> None:
        self.settings, self.recipe, self._embedder = stored.settings, stored.recipe, stored.embedder
        pipeline, (ids, titles) = stored.pipeline, (np.array(texts, object) for texts in (stored.ids, stored.titles))
        event_types = pipeline.reranking.known.event_types if pipeline.reranking else ()
        self.snapshot = Snapshot(pipeline, Vocabulary(ids, event_types, pipeline.exclude_last), titles, stored.counts)
        self._adding = threading.Lock()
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
        return self.snapshot.titles

    def __contains__(self, item: object) -> bool:
        return self.snapshot.vocabulary.number(item) > 0

    def recommend(
        self,
        session: Iterable[Any],
        k: int = 20,
        exclude_seen: bool | None = None,
        exclude: Iterable[object] = (),
        candidates: Iterable[object] | None = None,
    ) -> Recommendation:
        """The k best items for a session given oldest first, or fewer if fewer are allowed.

        An entry of the session is an id, or ``{"id": ..., "type": ..., "time": ...}``.
        """
        return self.recommend_batch([session], k, exclude_seen, exclude, candidates)[0]

    def recommend_batch(
        self,
        sessions: Iterable[Iterable[Any]],
        k: int = 20,
        exclude_seen: bool | None = None,
        exclude: Iterable[Any] = (),
        candidates: Iterable[object] | None = None,
    ) -> list[Recommendation]:
        """``exclude`` may also hold a list for each session."""
        if k < 1:
            raise UserError(f"k={k}: a list has at least one item.")
        snapshot = self.snapshot
        known, unknown = snapshot.vocabulary.read(sessions)
        seen = snapshot.pipeline.exclude_seen if exclude_seen is None else exclude_seen
        filters = replace(snapshot.filters(len(known), exclude, candidates), seen=seen)
        items, scores = snapshot.lists(known, min(k, len(snapshot.titles)), filters)
        results = [Recommendation(ids) for ids in named(items, snapshot.vocabulary.ids)]
        details = named(items, snapshot.titles), scores.tolist(), unknown, (known.lengths == 1).tolist()
        for result, titles, values, skipped, is_empty in zip(results, *details, strict=True):
            result.titles, result.scores, result.unknown, result.popular = (
                titles,
                values[: len(titles)],
                skipped,
                is_empty,
            )
        return results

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
        with self._adding, torch.no_grad():
            old = self.snapshot
            new = embed_new_items(self._embedder, list(self.model.content.widths), self, {"items": items} | how)
            if new.ids:
                self.snapshot = Snapshot(
                    old.pipeline.with_items(new.views, len(new.ids)),
                    replace(old.vocabulary, ids=np.array([*old.vocabulary.ids, *new.ids], object)),
                    np.array([*old.titles, *new.titles], object),
                    np.pad(old.counts, (0, len(new.ids))),
                )
        return {"added": new.ids, "skipped": new.skipped}


@cache
def _keep_forks_to_one_thread() -> None:
    """A forked process has lost torch's worker threads, and would wait for them for ever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
