"""Examples as batches of tensors, made on the fly from unpadded sessions."""

from collections.abc import Iterator

import numpy as np
import torch
from recbole.data.interaction import Interaction

from recbole_macl.data.sessions import Sessions

HISTORY, LENGTH, TARGET, EXAMPLE = "item_id_list", "item_length", "item_id", "example"


def round_width(length: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16 and so on. A CPU compiles a bfloat16 product anew for each new shape."""
    step = 1 << max(0, length.bit_length() - 2)
    return -(-length // step) * step


class Examples:
    """Example ``i`` has the history ``items[starts[i]:ends[i]]`` and the target ``items[ends[i]]``."""

    def __init__(self, sessions: Sessions, prefixes: bool, max_length: int, fixed_width: bool = False) -> None:
        self.items, self.max_length, self.fixed_width = sessions.items, max_length, fixed_width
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

    def batch(self, rows: np.ndarray) -> Interaction:
        """Histories are padded on the right, to about the longest of them unless the width is fixed."""
        starts, ends = self.starts[rows], self.ends[rows]
        width = self.max_length if self.fixed_width else min(self.max_length, round_width(int((ends - starts).max())))
        places = starts[:, None] + np.arange(width)
        history = np.where(places < ends[:, None], self.items.take(places, mode="clip"), 0)
        fields = {HISTORY: history, LENGTH: ends - starts, TARGET: self.items[ends], EXAMPLE: rows}
        # Some of RecBole's models ask for a user. To them all sessions are one anonymous user.
        fields["session_id"] = np.ones_like(starts)
        return Interaction({name: torch.from_numpy(values) for name, values in fields.items()})

    def batches(self, size: int, shuffle: np.random.Generator | None = None) -> Iterator[Interaction]:
        order = shuffle.permutation(len(self)) if shuffle else np.arange(len(self))
        for start in range(0, len(self), size):
            yield self.batch(order[start : start + size])
