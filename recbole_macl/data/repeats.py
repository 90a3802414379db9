"""An item repeated at once, as by a reload or by putting it in the cart, as one event."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recbole_macl.data.sessions import Sessions

_WEAK_TO_STRONG = "wish|fav|like|save", "cart|basket|bag", "checkout", "purchas|buy|bought|order|transaction|sale"


def _strength(event_type: str) -> int:
    return max((at for at, words in enumerate(_WEAK_TO_STRONG, 1) if re.search(words, event_type, re.I)), default=0)


def interest(event_types: Sequence[str]) -> np.ndarray:
    """For type 0 and each of these, a key that is larger for more interest. The key modulo 256 is the type's number."""
    return np.array([-1, *map(_strength, event_types)], np.int16) * 256 + np.arange(
        len(event_types) + 1, dtype=np.int16
    )


def not_repeats(sessions: Sessions) -> np.ndarray:
    """Where an event begins its session, or has another item than the one before."""
    first = np.diff(sessions.items, prepend=-1) != 0
    first[sessions.offsets[:-1][sessions.lengths > 0]] = True
    return first


def collapsed(sessions: Sessions, event_types: Sequence[str]) -> Sessions:
    """The one event has the time of the first, and the type that shows the most interest."""
    first = not_repeats(sessions)
    if first.all():
        return sessions
    result = sessions.only(first)
    if sessions.types is None:
        return result
    strongest = np.maximum.reduceat(interest(event_types)[sessions.types], np.flatnonzero(first))
    return replace(result, types=(strongest % 256).astype(np.uint8))
