"""All that one request reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.ranking.lists import Filters, Lists, rank
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.serving.item_filters import Where
from recbole_macl.serving.reasons import reasons_for
from recbole_macl.serving.requests import Vocabulary, as_list
from recbole_macl.serving.results import Recommendation
from recbole_macl.serving.shelf import Shelf
from recbole_macl.storage.run_folder import named

if TYPE_CHECKING:
    from recbole_macl.serving.compiled import Compiled

# Of no more candidates than this, the reranker sees all.
_ALL_RERANKED = 1000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """It never changes: adding items makes a new one."""

    pipeline: Pipeline
    vocabulary: Vocabulary
    shelf: Shelf
    counts: np.ndarray  # [N], training events.
    compiled: Compiled | None = None

    @cached_property
    def by_popularity(self) -> np.ndarray:
        return np.argsort(-self.counts[1:], kind="stable") + 1

    def filters(
        self, sessions: int, seen: bool, exclude: Iterable[Any], candidates: Iterable[object] | None, where: Where
    ) -> Filters:
        """``exclude`` is a list of ids for all the sessions, or a list of such lists, one for each."""
        excluded, numbers, by_session = as_list(exclude), self.vocabulary.numbers, None
        if any(not isinstance(one, str) and isinstance(one, Iterable) for one in excluded):
            if len(excluded) != sessions:
                raise UserError(f"exclude has {len(excluded)} lists for {sessions} sessions.")
            by_session, excluded = Sessions.from_lists([numbers(one) for one in excluded]), []
        elif excluded and sessions == 1:  # No mask of the whole catalogue is needed.
            by_session, excluded = Sessions.from_lists([numbers(excluded)]), []
        mask = self.shelf.ruled_out(numbers(excluded), None if candidates is None else numbers(candidates), where)
        if mask is None:
            return Filters(seen, by_session=by_session)
        allowed = 0 if candidates is None else int((~mask).sum())
        everywhere = torch.from_numpy(mask).to(self.pipeline.scorer.device)
        return Filters(seen, everywhere, by_session, allowed if allowed <= _ALL_RERANKED else 0)

    def lists(self, sessions: Sessions, k: int, filters: Filters) -> Lists:
        """A session with no known item gets the most popular of the allowed items."""
        is_single = len(sessions) == 1 and len(sessions.items) > 1
        if self.compiled and is_single and (answer := self.compiled.lists(sessions, k, filters)):
            return answer
        result = Lists(np.zeros((len(sessions), k), np.int64), np.zeros((len(sessions), k), np.float32))
        is_empty = sessions.lengths == 1
        if len(rows := np.flatnonzero(~is_empty)):
            (ranked,) = rank(self.pipeline, sessions.take(rows), k, filters.take(rows))
            result.items[rows], result.scores[rows] = ranked
        if is_empty.any():
            allowed = self.by_popularity
            if filters.everywhere is not None:
                allowed = allowed[~filters.everywhere.cpu().numpy()[allowed]]
            for row in np.flatnonzero(is_empty):
                own = allowed[:0] if filters.by_session is None else filters.by_session.take(np.array([row])).items
                leading = allowed[: k + len(own)]
                items = leading[~np.isin(leading, own)][:k]
                result.items[row, : len(items)], result.scores[row, : len(items)] = items, self.counts[items]
        return result

    def named(self, lists: Lists, sessions: Sessions, unknown: list[list[str]], explain: bool) -> list[Recommendation]:
        """The lists in the caller's own ids."""
        (items, scores), ids, titles = lists, self.vocabulary.ids, self.shelf.titles
        results = [Recommendation(own) for own in named(items, ids)]
        reasons = reasons_for(self.pipeline, sessions, items, ids, titles) if explain else None
        all_titles, all_scores, lengths = named(items, titles), scores.tolist(), sessions.lengths.tolist()
        for row, result in enumerate(results):
            result.titles, result.scores = all_titles[row], all_scores[row][: len(result)]
            result.unknown, result.popular = unknown[row], lengths[row] == 1
            result.reasons = reasons[row] if reasons else None
        return results
