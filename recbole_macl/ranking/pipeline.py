"""A recommender: allowed items, then candidates, then features, then the reranker.

Everything here is torch operations whose shapes do not depend on the data, so it runs on a GPU and exports to ONNX.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from recbole_macl.data.batches import Histories
from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.nn.top_k import top_items
from recbole_macl.ranking.features import describe, stacked
from recbole_macl.ranking.knowledge import Knowledge
from recbole_macl.ranking.reranker import Reranker
from recbole_macl.ranking.retrievers import FROM_SCORER, RETRIEVERS, Proposal
from recbole_macl.ranking.shortlist import Shortlist, choose_candidates

SCORER_PLACES = 64
_LEAST_LOG_PROBABILITY = -60.0
_LOG_RARE = 2.5  # log(1 + sessions) below which an item gets the tail boost.
# The least that an added item's log-odds are lifted by. The reranker takes a lack of events for a lack of interest.
NEW_ITEM_LIFT = 0.8


@dataclass(frozen=True, eq=False)
class Scores:
    """The scorer's verdict on a batch. With a reranker these are log-probabilities."""

    values: Tensor  # [B, N], minus infinity for an item that is ruled out.
    best: Tensor | None  # [B, 1], the highest before any item was ruled out. Only a reranker needs it.
    vectors: Tensor | None = None  # [N, d], the scorer's item vectors if it has any.

    def top(self, count: int) -> tuple[Tensor, Tensor]:
        """The best allowed items and their scores, each [B, count]."""
        return top_items(self.values, count)

    def of(self, items: Tensor) -> Tensor:
        """The scores of ``items`` [B, M]."""
        return self.values.gather(1, items)

    def rule_out(self, items: Tensor, everywhere: Tensor | None = None) -> Self:
        """In place: ``items`` [B, E] in each session, and in all of them those where ``everywhere`` [N] is true."""
        self.values.scatter_(1, items, -torch.inf)
        if everywhere is not None:
            self.values.masked_fill_(everywhere, -torch.inf)
        return self


@dataclass(frozen=True, eq=False)
class Reranking:
    """The stages after the scorer."""

    known: Knowledge
    retrievers: list[str]
    reranker: Reranker
    tail_boost: float
    scorer_places: int = SCORER_PLACES
    added: int = 0  # So many of the last items were added after training.

    def shortlist(self, scores: Scores, histories: Histories, at_least: int = 0) -> Shortlist:
        """The scorer's best allowed items, ``at_least`` so many, and then the retrievers'."""
        assert scores.best is not None
        count = min(max(self.scorer_places, at_least), self.known.items)
        best = scores.top(count)[0]
        proposals = [Proposal(best, torch.full_like(best, FROM_SCORER), count)]
        proposals += [proposal for name in self.retrievers for proposal in RETRIEVERS[name](histories, self.known)]
        candidates = choose_candidates(proposals, scores.of, self.known)
        log_probabilities = scores.of(candidates).clamp_min(_LEAST_LOG_PROBABILITY)
        return Shortlist(candidates, log_probabilities, scores.best, histories, self.known, scores.vectors)

    def scores(self, shortlist: Shortlist) -> Tensor:
        """[B, C]"""
        candidates = shortlist.candidates
        scores = self.reranker(stacked(describe(shortlist), self.reranker.names, candidates))
        if self.tail_boost or self.added:
            lift = self.tail_boost * (_LOG_RARE - self.known.popularity.sessions[candidates].log1p()).relu()
            scores = scores + lift.maximum(NEW_ITEM_LIFT * (candidates >= self.known.items - self.added))
        return scores.masked_fill(candidates == 0, -torch.inf)


@dataclass(frozen=True, eq=False)
class Pipeline:
    """It never changes. Adding items makes a new one, so a request that is under way keeps a whole old one."""

    scorer: Scorer
    reranking: Reranking | None = None
    # Never list any of a session's own items; or never the last, the item being looked at.
    exclude_seen: bool = False
    exclude_last: bool = False

    @property
    def modalities(self) -> list[str]:
        """Those that the scorer or the reranker reads."""
        if self.reranking is not None:
            return list(self.reranking.known.content.widths)
        return list(self.scorer.content.widths) if Ability.CONTENT in self.scorer.abilities else []

    def score(self, histories: Histories) -> Scores:
        values = self.scorer.full_sort_predict(histories.as_interaction())
        padding = torch.zeros_like(histories.items[:, :1])
        if self.reranking is None:
            return Scores(values, None).rule_out(padding)
        values = self.scorer.as_logits(values).scatter_(1, padding, -torch.inf).log_softmax(1)
        return Scores(values, values.amax(1, keepdim=True), self.scorer.catalogue())

    def allowed(self, scores: Scores, histories: Histories) -> Scores:
        """In place: without the item being looked at, if the pipeline never lists it."""
        return (
            scores.rule_out(histories.items.gather(1, histories.lengths[:, None] - 1)) if self.exclude_last else scores
        )

    def top(self, scores: Scores, histories: Histories, k: int, at_least: int = 0) -> tuple[Tensor, Tensor]:
        """The k best allowed items and their scores, each [B, k]. A row with too few ends in item 0.

        The reranker sees k or ``at_least`` so many of the scorer's best, if that is more than usual.
        """
        scores = self.allowed(scores, histories)
        if self.reranking is None:
            return scores.top(k)
        shortlist = self.reranking.shortlist(scores, histories, max(k, at_least))
        places, values = top_items(self.reranking.scores(shortlist), k)
        return shortlist.candidates.gather(1, places) * (values > -torch.inf), values

    def with_items(self, views: Mapping[str, np.ndarray], count: int) -> Self:
        """A pipeline that also knows so many items with these views and no events."""
        scorer = self.scorer.with_items(views, count)
        if self.reranking is None:
            return replace(self, scorer=scorer)
        known = self.reranking.known.with_content(scorer.content)
        return replace(
            self, scorer=scorer, reranking=replace(self.reranking, known=known, added=self.reranking.added + count)
        )
