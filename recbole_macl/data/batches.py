"""Examples as batches of tensors, made on the fly from unpadded sessions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_macl.data.sessions import Sessions

HISTORY, LENGTH, TARGET, EXAMPLE = "item_id_list", "item_length", "item_id", "example"


def round_width(length: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16 and so on. A CPU compiles a bfloat16 product anew for each new shape."""
    step = 1 << max(0, length.bit_length() - 2)
    return -(-length // step) * step


class Histories(NamedTuple):
    """What a pipeline is asked about: sessions without their targets, oldest item first and padded with 0."""

    items: Tensor  # [B, L]
    lengths: Tensor  # [B]
    gaps: Tensor  # [B, L], seconds from the event to the history's last. 0 where there are no times.
    types: Tensor  # [B, L], as in Sessions.

    def as_interaction(self) -> Interaction:
        """For a scorer. The target's field is all zeros, so no model can use it by mistake."""
        anonymous, nothing = torch.ones_like(self.lengths), torch.zeros_like(self.lengths)
        return Interaction({HISTORY: self.items, LENGTH: self.lengths, "session_id": anonymous, TARGET: nothing})


class Examples:
    """Example ``i`` has the history ``items[starts[i]:ends[i]]`` and the target ``items[ends[i]]``."""

    def __init__(self, sessions: Sessions, prefixes: bool, max_length: int, fixed_width: bool = False) -> None:
        self.items, self.times, self.types = sessions.items, sessions.times, sessions.types
        self.max_length, self.fixed_width = max_length, fixed_width
        if prefixes:
            self.ends = np.delete(np.arange(len(sessions.items)), sessions.offsets[:-1])
            firsts = np.repeat(sessions.offsets[:-1], sessions.lengths - 1)
        else:
            self.ends, firsts = sessions.offsets[1:] - 1, sessions.offsets[:-1]
        self.starts = np.maximum(firsts, self.ends - max_length)

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def targets(self) -> np.ndarray:
        return self.items[self.ends]

    def _places(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[B, L] twice: the events of each history, and where it is not padding.

        Histories are padded on the right, to about the longest of them unless the width is fixed.
        """
        starts, ends = self.starts[rows], self.ends[rows]
        width = self.max_length if self.fixed_width else min(self.max_length, round_width(int((ends - starts).max())))
        places = starts[:, None] + np.arange(width)
        return np.minimum(places, ends[:, None] - 1), places < ends[:, None]

    def histories(self, rows: np.ndarray, device: torch.device) -> Histories:
        places, real = self._places(rows)
        items = self.items[places] * real
        gaps = (
            np.zeros_like(items) if self.times is None else self.times[self.ends[rows, None] - 1] - self.times[places]
        )
        types = np.zeros_like(items) if self.types is None else (self.types[places] * real).astype(np.int64)
        fields = items, real.sum(1), (gaps.clip(0) / 1e6).astype(np.float32), types
        return Histories(*(torch.from_numpy(values).to(device) for values in fields))

    def batch(self, rows: np.ndarray) -> Interaction:
        """For training, with the targets."""
        (places, real), starts, ends = self._places(rows), self.starts[rows], self.ends[rows]
        fields = {HISTORY: self.items[places] * real, LENGTH: ends - starts, TARGET: self.items[ends], EXAMPLE: rows}
        # Some of RecBole's models ask for a user. To them all sessions are one anonymous user.
        fields["session_id"] = np.ones_like(starts)
        return Interaction({name: torch.from_numpy(values) for name, values in fields.items()})

    def batches(self, size: int, shuffle: np.random.Generator | None = None) -> Iterator[Interaction]:
        order = shuffle.permutation(len(self)) if shuffle else np.arange(len(self))
        for start in range(0, len(self), size):
            yield self.batch(order[start : start + size])
