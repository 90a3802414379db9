"""The names that RecBole takes from NumPy 1."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

ALIASES = {"float": np.float64, "float_": np.float64, "complex_": np.complex128, "unicode_": np.str_}


@contextmanager
def numpy_aliases() -> Iterator[None]:
    """Lend NumPy the old names for the length of one call into RecBole."""
    lent = {name: kind for name, kind in ALIASES.items() if name not in vars(np)}
    vars(np).update(lent)
    try:
        yield
    finally:
        for name in lent:
            vars(np).pop(name, None)
