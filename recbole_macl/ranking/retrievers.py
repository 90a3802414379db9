"""Retrievers propose candidates that the scorer may have missed. A new one is a function under ``@retriever``."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from recbole_macl.data.batches import Histories
from recbole_macl.nn.padding import ages_of
from recbole_macl.ranking.knowledge import Knowledge

# Weights that set one kind of candidate above the next, whatever the lower kinds add up to.
FROM_SCORER, SEEN, ALIKE = 1e8, 1e5, 500.0


class Proposal(NamedTuple):
    """All retrievers' weights for an item are added up, and the heaviest items become candidates."""

    items: Tensor  # [B, P]. They may repeat, and 0 is no item.
    weights: Tensor  # [B, P], none below 0.
    places: int = 0  # By how many this retriever lengthens the shortlist. At most P.


Retriever = Callable[[Histories, Knowledge], list[Proposal]]
RETRIEVERS: dict[str, Retriever] = {}


def retriever(function: Retriever) -> Retriever:
    """Runs trained from now on use it. A stored run names its retrievers, and keeps to those."""
    RETRIEVERS[function.__name__] = function
    return function


@retriever
def seen_items(histories: Histories, known: Knowledge) -> list[Proposal]:
    """The session's own items, newest first."""
    return [Proposal(histories.items, SEEN / (1 + ages_of(histories.lengths, histories.items.shape[1])))]


@retriever
def co_visited(histories: Histories, known: Knowledge) -> list[Proposal]:
    """Items that share sessions with any of the history's. They take the places that ``popular`` adds."""
    shares = known.co_visitation.discounted[histories.items] / (known.popularity.sessions[histories.items, None] + 2)
    return [Proposal(known.co_visitation.items[histories.items].flatten(1), shares.flatten(1))]


@retriever
def content_neighbours(histories: Histories, known: Knowledge) -> list[Proposal]:
    """In each modality, the items that are nearest to any of the history's."""
    proposals = []
    for table in known.neighbours.values():
        count = table.items.shape[1]
        cosines, places = table.cosines[histories.items].flatten(1).topk(count)
        items = table.items[histories.items].flatten(1).gather(1, places)
        proposals.append(Proposal(items, torch.full_like(cosines, ALIKE), count))
    return proposals


@retriever
def popular(histories: Histories, known: Knowledge) -> list[Proposal]:
    """They weigh nothing, so they fill the places for which the other retrievers have no item."""
    items = known.popularity.leaders.expand(histories.items.shape[0], -1)
    return [Proposal(items, torch.zeros_like(items), 48)]
