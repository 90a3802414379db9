"""The candidates that the reranker orders, and how each stands to each item of the history.

Shapes are named B (sessions), L (positions), C (candidates), P (proposals) and N (items).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from recbole_macl.data.batches import Histories
from recbole_macl.nn.padding import ages_of
from recbole_macl.ranking.knowledge import Knowledge
from recbole_macl.ranking.retrievers import Proposal

# On this scale popularity only settles ties and orders the items that have no weight.
_POPULARITY_SCALE = 1e-4


def choose_candidates(proposals: Sequence[Proposal], scores_of: Callable[[Tensor], Tensor], known: Knowledge) -> Tensor:
    """[B, C] distinct items, the heaviest first, ending in 0 where too few are left.

    ``scores_of`` gives minus infinity for the items that are ruled out.
    """
    items = torch.cat([proposal.items.long() for proposal in proposals], 1)
    weights = torch.cat([proposal.weights.double() for proposal in proposals], 1)
    # Of the proposals of one item, one stands for all and collects their weights.
    places = torch.arange(items.shape[1], dtype=torch.int32, device=items.device).expand_as(items)
    collector = places.new_zeros(items.shape[0], known.items).scatter_(1, items, places).gather(1, items)
    totals = (_POPULARITY_SCALE * known.popularity.merit[items]).scatter_add(1, collector.long(), weights)
    usable = (collector == places) & (scores_of(items) > -torch.inf)
    count = sum(proposal.places for proposal in proposals)
    totals, chosen = totals.masked_fill(~usable, -1).topk(min(count, known.items))
    return items.gather(1, chosen) * (totals >= 0)


@dataclass(frozen=True, eq=False)
class Shortlist:
    """What a feature is computed from. Nothing here depends on which other items are allowed or were chosen."""

    candidates: Tensor  # [B, C]
    log_probabilities: Tensor  # [B, C], the scorer's.
    best_log_probability: Tensor  # [B, 1], that of the scorer's first item.
    histories: Histories
    known: Knowledge
    vectors: Tensor | None = None  # [N, d], the scorer's item vectors if it has any.

    def take(self, rows: Tensor) -> Self:
        """These of the sessions."""
        histories = Histories(*(values[rows] for values in self.histories))
        scores = self.log_probabilities[rows], self.best_log_probability[rows]
        return type(self)(self.candidates[rows], *scores, histories, self.known, self.vectors)

    @cached_property
    def real(self) -> Tensor:
        """[B, L], 1 where the history has an item and 0 in the padding."""
        return (self.histories.items > 0).float()

    @cached_property
    def recency(self) -> Tensor:
        """[B, L]: 1 for the last item, 1/2 for the one before, and so on down to 1/12."""
        return self.real / (1 + ages_of(self.histories.lengths, self.histories.items.shape[1]))

    @cached_property
    def last(self) -> Tensor:
        """[B, L], 1 at the last item."""
        return (self.recency == 1).float()

    @cached_property
    def is_same(self) -> Tensor:
        """[B, L, C], 1 where the history's item is the candidate."""
        return (self.histories.items[:, :, None] == self.candidates[:, None]).float() * self.real[:, :, None]

    @cached_property
    def together(self) -> Tensor:
        """[B, L, C], the share of the history item's sessions that hold the candidate."""
        return self.shares(self.known.co_visitation.together)

    def shares(self, counts: Tensor) -> Tensor:
        """[B, L, C]: a field of the co-visitation table, over the history item's sessions plus 2."""
        history = self.histories.items
        return self.spread(self._co_visited, counts[history] / (self.known.popularity.sessions[history, None] + 2))

    def places_of(self, items: Tensor) -> Tensor:
        """The place among the candidates of each of ``items`` [B, L, K], or C for one that is no candidate."""
        return self._places.gather(1, items.flatten(1).long()).long().view_as(items)

    def spread(self, places: Tensor, values: Tensor) -> Tensor:
        """``values`` [B, L, K] set out at their ``places`` among the candidates: [B, L, C], with 0 elsewhere."""
        count = self.candidates.shape[1]
        return values.new_zeros(*values.shape[:2], count + 1).scatter_(2, places, values)[:, :, :count]

    @cached_property
    def _co_visited(self) -> Tensor:
        return self.places_of(self.known.co_visitation.items[self.histories.items])

    @cached_property
    def _places(self) -> Tensor:
        """[B, N]"""
        sessions, count = self.candidates.shape
        places = torch.arange(count, dtype=torch.int32, device=self.candidates.device).expand(sessions, -1)
        table = places.new_full((sessions, self.known.items), count)
        return table.scatter_(1, self.candidates, places)


def weighted_sum(weights: Tensor, values: Tensor) -> Tensor:
    """Over the history: [B, L] and [B, L, C] -> [B, C]."""
    return (weights[:, :, None] * values).sum(1)
