"""Uncertainty from two sources: which sessions were tested, and which seeds were drawn."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

_RESAMPLES = 1000


def resampled_means(tables: Sequence[np.ndarray], sessions: np.ndarray | None = None) -> list[np.ndarray]:
    """Bootstrap means of each [rows, seeds] table. All share the drawn sessions; each draws its own seeds.

    ``sessions`` [rows] says which rows come from one session. Those are drawn together, since they are alike.
    """
    generator, columns = np.random.default_rng(0), np.column_stack([*tables, np.ones(len(tables[0]))])
    sums = (columns if sessions is None else pd.DataFrame(columns).groupby(sessions).sum().to_numpy()).astype(
        np.float32
    )
    count = len(sums)
    totals = np.array(
        [
            np.bincount(generator.integers(count, size=count), minlength=count).astype(np.float32) @ sums
            for _ in range(_RESAMPLES)
        ]
    )
    means = []
    for part in np.split(totals[:, :-1] / totals[:, -1:], np.cumsum([table.shape[1] for table in tables])[:-1], axis=1):
        seeds = part.shape[1]
        # n draws would understate the variance.
        drawn = generator.integers(seeds, size=(_RESAMPLES, max(1, seeds - 1)))
        means.append(np.take_along_axis(part, drawn, 1).mean(1))
    return means


def intervals(tables: Sequence[np.ndarray], sessions: np.ndarray | None = None) -> list[tuple[float, float]]:
    """95% intervals of the tables' means."""
    return [
        (float(np.quantile(means, 0.025)), float(np.quantile(means, 0.975)))
        for means in resampled_means(tables, sessions)
    ]


def margin_over_seeds(scores: np.ndarray) -> float:
    """Half the width of the 95% interval of the mean of one score a seed, by Student's t. One seed gives 0."""
    return float(stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores)) if len(scores) > 1 else 0.0


def paired_p_values(
    reference: np.ndarray, others: Sequence[np.ndarray], sessions: np.ndarray | None = None
) -> list[float]:
    """Two-sided. The difference is set against its bootstrap spread, with Student's t, since seeds are few."""
    base, *resampled = resampled_means([reference, *others], sessions)
    values, count = [], len(reference if sessions is None else np.unique(sessions))
    for table, means in zip(others, resampled, strict=True):
        difference, variance = abs(table.mean() - reference.mean()), float(np.var(means - base))
        if difference < 1e-12 or not variance:
            values.append(float(difference < 1e-12))
            continue
        # Satterthwaite's degrees of freedom.
        doubt = variance**2 / max(1, count - 1)
        doubt += sum(
            (t.mean(0).var(ddof=1) / t.shape[1]) ** 2 / (t.shape[1] - 1) for t in (table, reference) if t.shape[1] > 1
        )
        values.append(float(2 * stats.t.sf(difference / variance**0.5, max(1, variance**2 / doubt))))
    return values


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for their number."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected[order.argsort()].tolist()
