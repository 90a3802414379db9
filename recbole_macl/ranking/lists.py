"""Run a pipeline over many sessions: the one ranking behind validation, the test and recommending."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from recbole_macl.data.batches import Examples, Histories
from recbole_macl.data.sessions import Sessions
from recbole_macl.hardware import rows_at_once
from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.progress import progress_bar
from recbole_macl.ranking.pipeline import Pipeline

_CANDIDATES_AT_ONCE = 20_000


class Lists(NamedTuple):
    items: np.ndarray  # [sessions, k]. A row with too few ends in item 0.
    scores: np.ndarray  # [sessions, k]


@dataclass(frozen=True)
class Filters:
    """Items to rule out, beyond those that the pipeline always does."""

    seen: bool = False
    everywhere: Tensor | None = None  # [N], true for the items that no session may get.
    by_session: Sessions | None = None  # For each session, the items that it may not get.
    at_least: int = 0  # The reranker sees so many of the scorer's best, if that is more than usual.

    def take(self, rows: np.ndarray) -> Self:
        """For these of the sessions."""
        return self if self.by_session is None else replace(self, by_session=self.by_session.take(rows))


def examples_for(scorer: Scorer, sessions: Sessions, prefixes: bool = False) -> Examples:
    return Examples(sessions, prefixes, scorer.max_seq_length, Ability.ANY_WIDTH not in scorer.abilities)


def in_batches(pipeline: Pipeline, examples: Examples, most: int, k: int = 0) -> Iterator[tuple[np.ndarray, Histories]]:
    """Rows and their histories. Like lengths go together, so that little work is spent on padding."""
    scorer = pipeline.scorer
    size = min(most, rows_at_once(scorer.n_items, scorer.device))
    if pipeline.reranking and scorer.device.type == "cpu":  # A batch's features then stay in the processor's cache.
        size = max(1, min(size, _CANDIDATES_AT_ONCE // max(k, 150)))
    order = np.argsort(examples.ends - examples.starts, kind="stable")
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        yield rows, examples.histories(rows, scorer.device)


@torch.no_grad()
def rank(
    pipeline: Pipeline, sessions: Sessions, k: int, *filters: Filters, batch_size: int = 512, show: bool = False
) -> list[Lists]:
    """For each session without its last item, a list under each of ``filters``. They add up, and share one scoring.

    The scorer must be in eval mode.
    """
    shape, device = (len(sessions), k), pipeline.scorer.device
    results = [Lists(np.empty(shape, np.int64), np.empty(shape, np.float32)) for _ in filters]
    examples = examples_for(pipeline.scorer, sessions)
    with progress_bar("Ranking", len(sessions), show) as advance:
        for rows, histories in in_batches(pipeline, examples, batch_size, max(k, *(one.at_least for one in filters))):
            scores = pipeline.score(histories)
            for one, result in zip(filters, results, strict=True):
                ruled_out = [np.zeros((len(rows), 0), np.int64)]
                if one.seen:  # All of them, also those too old for the scorer to read.
                    ruled_out.append(_padded(sessions, rows, without_last=True))
                if one.by_session is not None and len(one.by_session.items):
                    ruled_out.append(_padded(one.by_session, rows))
                scores.rule_out(torch.from_numpy(np.hstack(ruled_out)).to(device), one.everywhere)
                items, values = pipeline.top(scores, histories, k, one.at_least)
                result.items[rows], result.scores[rows] = items.cpu().numpy(), values.cpu().numpy()
            advance(len(rows))
    return results


def _padded(sessions: Sessions, rows: np.ndarray, without_last: bool = False) -> np.ndarray:
    """[B, longest], the items of these sessions, padded with 0."""
    starts, ends = sessions.offsets[rows, None], sessions.offsets[rows + 1, None] - without_last
    places = starts + np.arange((ends - starts).max())
    return sessions.items.take(places, mode="clip") * (places < ends)
