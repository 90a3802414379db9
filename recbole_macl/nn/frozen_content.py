"""Content vectors inside a model."""

import warnings
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from recbole_macl.data.atomic_format import MODALITIES

_ROWS_AT_ONCE = 50_000
# Of the mean. A column that hardly varies holds only rounding noise, which must not be blown up.
_LEAST_SPREAD = 0.1


def unit_rows(matrix: Tensor) -> Tensor:
    """Rows of length 1, whatever their scale was. Rows of zeros stay."""
    matrix = matrix.double()
    return (matrix / matrix.norm(dim=-1, keepdim=True).clamp_min(1e-300)).float()


class FrozenContent(nn.Module):
    """The original views side by side in one buffer, [N, total width], which no optimiser or initialiser touches.

    Columns are stretched to equal spread, which whitens a PCA: its first components would drown the fine differences
    that tell similar products apart. Each view of an item then has length 1.

    Augmented views serve only training. They stay where they are, often mapped from disk, and out of checkpoints.
    """

    originals: Tensor
    stretch: Tensor

    def __init__(self, views: Mapping[str, np.ndarray], count: int) -> None:
        super().__init__()
        self.view_widths = {name: matrix.shape[1] for name, matrix in views.items()}
        self.widths = {name: views[name].shape[1] for name in MODALITIES if name in views}
        self.register_buffer("originals", torch.zeros(count, sum(self.widths.values())))
        self.register_buffer("stretch", torch.ones(self.originals.shape[1]))
        self._fill(self.originals[1:], views)
        for part, stretch in zip(self.modalities.values(), self._parts(self.stretch), strict=True):
            spread = torch.linalg.vector_norm(part, dim=0)
            stretch.copy_(1 / spread.clamp_min(_LEAST_SPREAD * spread.mean() + 1e-12))
        self._whiten(self.originals)
        # A modality with no augmented view lends its original to the pool.
        pool = [
            name for name in views if name not in MODALITIES or not any(other.startswith(f"{name}_") for other in views)
        ]
        with warnings.catch_warnings(action="ignore"):  # Torch warns of read-only arrays, and these are only read.
            self.pool = {name: torch.from_numpy(views[name]) for name in pool}
        self._present: dict[str, Tensor] = {}

    def _parts(self, columns: Tensor) -> tuple[Tensor, ...]:
        return columns.split(list(self.widths.values()), -1) if self.widths else ()

    @property
    def modalities(self) -> dict[str, Tensor]:
        """The originals, a matrix for each modality."""
        return dict(zip(self.widths, self._parts(self.originals), strict=True))

    def _fill(self, rows: Tensor, views: Mapping[str, np.ndarray]) -> None:
        for name, columns in zip(self.widths, self._parts(rows), strict=True):
            for start in range(0, len(rows) if name in views else 0, _ROWS_AT_ONCE):
                block = slice(start, start + _ROWS_AT_ONCE)
                columns[block] = unit_rows(torch.tensor(views[name][block]))

    def _whiten(self, rows: Tensor) -> None:
        for part in self._parts(rows.mul_(self.stretch)):
            part.div_(torch.linalg.vector_norm(part, dim=1, keepdim=True).clamp_min(1e-30))

    def append(self, views: Mapping[str, np.ndarray], count: int) -> None:
        rows = self.originals.new_zeros(count, self.originals.shape[1])
        self._fill(rows, views)
        self._whiten(rows)
        self.originals = torch.cat([self.originals, rows])

    def present(self, view: str) -> Tensor:
        """[N], true for the items that have this view of the pool."""
        if view not in self._present:
            self.pool[view] = self.pool[view].to(self.originals.device)
            self._present[view] = nn.functional.pad(self.pool[view].any(1), (1, 0))
        return self._present[view]

    def view(self, view: str, items: Tensor) -> Tensor:
        """[..., width] for ``items`` [...]."""
        present = self.present(view)[items]
        return nn.functional.normalize(self.pool[view][items - 1], dim=-1, eps=1e-30) * present[..., None]
