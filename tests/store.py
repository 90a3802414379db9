"""A shop with a clock, a catalogue and photos. A session stays in one family of ten, which the items' text shows."""

import numpy as np
import pandas as pd

ITEMS = 400
MARKUP = "<img src=x onerror=\"document.title='ran'\"></span><script>document.title='ran'</script> &amp; {0}"
CATEGORIES = "shoes", "Home, Garden", "hats", "it's new"


def family(item):
    return int(item) // 10


def catalogue(items=range(ITEMS)):
    odd_titles = {0: MARKUP, 1: "=1+1"}
    rows = [(n, odd_titles.get(n, f"Thing {n} of kind{family(n)}"), CATEGORIES[n % 4], n % 50 + 0.5) for n in items]
    return pd.DataFrame(rows, columns=["item_id", "title", "category", "price"])


def vectors(items=range(ITEMS)):
    centres, noise = np.random.default_rng(0).normal(size=(2, 1000, 16))
    return {str(item): centres[family(item)] + 0.2 * noise[item] for item in items}


def day(number, sessions=300, families=range(ITEMS // 10)):
    """The log of one day."""
    generator, midnight = np.random.default_rng(number), pd.Timestamp("2024-03-01") + pd.Timedelta(days=number)
    rows = []
    for session, chosen in enumerate(generator.permutation(np.resize(families, sessions))):
        items = chosen * 10 + generator.permutation(10)[: generator.integers(2, 5)]
        start = midnight + pd.Timedelta(seconds=session * 80_000 // sessions)
        rows += [(f"d{number}-{session}", item, start + pd.Timedelta(seconds=9 * at)) for at, item in enumerate(items)]
    return pd.DataFrame(rows, columns=["session_id", "item_id", "time"])


def days(*numbers):
    return pd.concat(map(day, numbers), ignore_index=True)
