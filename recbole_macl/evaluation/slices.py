"""Groups of test sessions that are scored apart."""

import numpy as np

from recbole_macl.data.sessions import Sessions

_LENGTHS = {"1": (1, 1), "2": (2, 2), "3-4": (3, 4), "5-9": (5, 9), "10+": (10, np.inf)}


def repeats(test: Sessions) -> np.ndarray:
    """True for the sessions whose target is in their history."""
    return np.bincount(test.owners, test.items == test.targets[test.owners]) > 1


def slices(test: Sessions, counts: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """Masks over the sessions, by kind and name, without the empty ones. ``counts`` are training events.

    The head is the most frequent fifth of the trained items, with those that tie with its last.
    """
    history, seen = test.lengths - 1, counts[test.targets]
    head = seen >= np.quantile(counts[counts > 0], 0.8, method="higher")
    repeated = repeats(test)
    kinds = {
        "history length": {name: (low <= history) & (history <= high) for name, (low, high) in _LENGTHS.items()},
        "target popularity": {
            "head": head,
            "tail": ~head & (seen > 0),
            "never trained": seen == 0,
            "under 5 events": seen < 5,
        },
        "repeats": {"repeated": repeated, "new": ~repeated},
    }
    return {kind: {name: mask for name, mask in masks.items() if mask.any()} for kind, masks in kinds.items()}
