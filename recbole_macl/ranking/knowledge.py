"""All that retrievers and features know of the catalogue."""

from dataclasses import dataclass, replace
from typing import Self

import torch

from recbole_macl.data.sessions import Sessions
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.ranking.co_visitation import CoVisitation
from recbole_macl.ranking.content_neighbours import ContentNeighbours
from recbole_macl.ranking.popularity import Popularity

_CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class Knowledge:
    popularity: Popularity
    co_visitation: CoVisitation
    content: FrozenContent
    neighbours: dict[str, ContentNeighbours]  # By modality.
    # Whether the data set has times, and the names of its event types.
    timed: bool = False
    event_types: tuple[str, ...] = ()

    @classmethod
    def without_events(cls, content: FrozenContent, lookalikes: int) -> Self:
        """``lookalikes`` is the number of content neighbours in each modality."""
        count, device = len(content.originals), content.originals.device
        modalities = content.modalities if lookalikes else {}
        neighbours = {name: ContentNeighbours.of(vectors, lookalikes) for name, vectors in modalities.items()}
        return cls(Popularity.empty(count).to(device), CoVisitation.empty(count).to(device), content, neighbours)

    @property
    def items(self) -> int:
        """N: the catalogue and the padding."""
        return len(self.content.originals)

    def plus(self, sessions: Sessions) -> Self:
        """With the counts of these later sessions added."""
        device = self.content.originals.device
        popularity = self.popularity.to(_CPU).plus(sessions)
        co_visitation = self.co_visitation.to(_CPU).plus(sessions, popularity.sessions.numpy())
        return replace(self, popularity=popularity.to(device), co_visitation=co_visitation.to(device))

    def recounted(self, sessions: Sessions) -> Self:
        """With the counts of these sessions alone."""
        empty = replace(self, popularity=Popularity.empty(self.items), co_visitation=CoVisitation.empty(self.items))
        return empty.plus(sessions)

    def with_content(self, content: FrozenContent) -> Self:
        """For the same items and then some new ones, which have no events."""
        added = len(content.originals) - self.items
        return replace(
            self,
            popularity=self.popularity.with_items(added),
            co_visitation=self.co_visitation.with_items(added),
            content=content,
            neighbours={name: table.extended(content.modalities[name]) for name, table in self.neighbours.items()},
        )
