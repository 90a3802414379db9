"""The items that read or look most like a given one. No events are needed, so rare and new items are found too."""

import torch
from torch import Tensor

from recbole_macl.hardware import rows_at_once
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.nn.largest import largest


class Lookalikes:
    """An item's nearest in each modality are sought when it is first asked for, and then remembered.

    Seeking them for all items beforehand would take time in the square of the catalogue.
    """

    @torch.inference_mode(False)  # Or the tables could be written to in that mode only.
    def __init__(self, content: FrozenContent, per_item: int) -> None:
        self.modalities, count, device = content.modalities, len(content.originals), content.originals.device
        shape = count, len(self.modalities), min(per_item, count)
        self.items = torch.zeros(shape, dtype=torch.int32, device=device)
        self.cosines = torch.zeros(shape, dtype=torch.float16, device=device)
        self.sought = torch.full((count,), not self.items.numel(), device=device)

    def of(self, items: Tensor) -> tuple[Tensor, Tensor]:
        """Items and their cosines, each [..., modalities, K]. Where there are too few, both are 0."""
        if len(new := items[~self.sought[items]]):
            for block in new.unique().split(rows_at_once(len(self.items), new.device)):
                self._seek(block)
        return self.items[items].long(), self.cosines[items].float()

    def _seek(self, asked: Tensor) -> None:
        for modality, vectors in enumerate(self.modalities):
            if not len(items := asked[vectors[asked].any(1)]):  # The padding, or items without this modality.
                continue
            cosines, nearest = largest((vectors[items] @ vectors.T).scatter_(1, items[:, None], 0), self.items.shape[2])
            self.items[items, modality] = (nearest * (cosines > 0)).int()
            self.cosines[items, modality] = cosines.relu().half()
        self.sought[asked] = True
