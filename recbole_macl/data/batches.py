"""Examples as batches of tensors, made on the fly from unpadded sessions."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple, Self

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

    def width_of(self, rows: np.ndarray) -> int:
        """Histories are padded on the right, to about the longest of them unless the width is fixed."""
        longest = int((self.ends[rows] - self.starts[rows]).max())
        return self.max_length if self.fixed_width else min(self.max_length, round_width(longest))

    def histories(self, rows: np.ndarray, device: torch.device) -> Histories:
        return Histories(*(torch.from_numpy(values).to(device) for values in self.history_arrays(rows)))

    def history_arrays(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """The fields of ``Histories``."""
        places, ends = self.starts[rows, None] + np.arange(self.width_of(rows)), self.ends[rows, None]
        places, real = np.minimum(places, ends - 1), places < ends
        items = self.items[places] * real
        gaps = np.zeros_like(items) if self.times is None else self.times[ends - 1] - self.times[places]
        types = np.zeros_like(items) if self.types is None else (self.types[places] * real).astype(np.int64)
        return items, (ends[:, 0] - self.starts[rows]), (np.maximum(gaps, 0) / 1e6).astype(np.float32), types

    def batch(self, rows: np.ndarray) -> Interaction:
        """For training, with the targets."""
        return _Events.of(self, torch.device("cpu")).batch(torch.from_numpy(rows), self.width_of(rows))

    def order(self, shuffle: np.random.Generator | None, together: bool = False) -> np.ndarray:
        """An epoch's examples. ``together`` keeps those that start at the same event side by side, shortest first."""
        if shuffle is None:
            return np.arange(len(self))
        if not together:
            return shuffle.permutation(len(self))
        groups = np.cumsum(np.diff(self.starts, prepend=self.starts[:1]) != 0)
        return np.argsort(shuffle.permutation(groups[-1] + 1)[groups], kind="stable")

    def batches(
        self, size: int, order: np.ndarray | None = None, device: torch.device | None = None
    ) -> Iterator[Interaction]:
        """The events go to the device once, and each batch is gathered there, in one of a few shapes."""
        order = np.arange(len(self)) if order is None else order
        events = _Events.of(self, device or torch.device("cpu"))
        for start, rows in zip(
            range(0, len(order), size), torch.from_numpy(order).to(events.items.device).split(size), strict=True
        ):
            yield events.batch(rows, self.width_of(order[start : start + size]))


class _Events(NamedTuple):
    """The arrays of ``Examples``, on a device."""

    items: Tensor
    starts: Tensor
    ends: Tensor

    @classmethod
    def of(cls, examples: Examples, device: torch.device) -> Self:
        with warnings.catch_warnings(action="ignore"):  # Torch warns of read-only arrays, and these are only read.
            return cls(*(torch.from_numpy(a).to(device) for a in (examples.items, examples.starts, examples.ends)))

    def batch(self, rows: Tensor, width: int) -> Interaction:
        starts, ends = self.starts[rows], self.ends[rows]
        places = starts[:, None] + torch.arange(width, device=rows.device)
        history = self.items.take(places.minimum(ends[:, None])) * (places < ends[:, None])
        fields = {HISTORY: history, LENGTH: ends - starts, TARGET: self.items[ends], EXAMPLE: rows}
        # Some of RecBole's models ask for a user. To them all sessions are one anonymous user.
        return Interaction(fields | {"session_id": torch.ones_like(rows)})
