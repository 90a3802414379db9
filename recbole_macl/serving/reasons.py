"""Why an item is listed: the group of the reranker's features that lifts it most above a typical candidate.

Shapes are named B (sessions), L (positions), C (candidates), F (features) and G (groups of features).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recbole_macl.data.batches import Histories
from recbole_macl.data.sessions import Sessions
from recbole_macl.ranking.features import describe, stacked
from recbole_macl.ranking.lists import examples_for, in_batches
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.ranking.reranker import Reranker
from recbole_macl.ranking.shortlist import Shortlist
from recbole_macl.serving.results import Reason


class Group(NamedTuple):
    kind: str
    wording: str  # {} stands for the session's item that gives these features most.
    prefixes: tuple[str, ...]  # Of the features' names. In each of them, more is stronger evidence.


GROUPS = (
    Group("seen", "already in this session", ("times_seen", "is_last", "seen_")),
    Group("together", "often chosen with {}", ("co_visit", "follows")),
    Group("image", "looks like {}", ("image_",)),
    Group("text", "described like {}", ("text_",)),
    Group("alike", "similar to {}", ("likeness",)),
    Group("near", "chosen in sessions like those with {}", ("nearness",)),
    Group("popular", "popular in the shop", ("popularity", "recent_popularity", "newest_popularity")),
)
# Where none of those lifts the item, or the run has no reranker.
FROM_MODEL = Reason("model", None, "suits this session")
POPULAR = Reason(GROUPS[-1].kind, None, GROUPS[-1].wording)
_SESSIONS_AT_ONCE = 128


@torch.no_grad()
def reasons_for(
    pipeline: Pipeline, sessions: Sessions, lists: np.ndarray, ids: np.ndarray, titles: np.ndarray
) -> list[list[Reason]]:
    """One for each item of ``lists`` [sessions, k]. ``sessions`` are as ``rank`` takes them, but may be empty."""
    is_empty, lengths = sessions.lengths == 1, (lists > 0).sum(1)
    reasons = [[POPULAR if empty else FROM_MODEL] * length for empty, length in zip(is_empty, lengths, strict=True)]
    if pipeline.reranking is None:
        return reasons
    asked = np.flatnonzero(~is_empty)
    examples = examples_for(pipeline.scorer, sessions.take(asked))
    for rows, histories in in_batches(pipeline, examples, _SESSIONS_AT_ONCE, lists.shape[1]):
        listed = torch.from_numpy(lists[asked[rows]]).to(histories.items.device)
        scores = pipeline.score(histories)
        unlisted = torch.ones_like(scores.values, dtype=torch.bool).scatter_(1, listed, listed == 0)
        scores.values.masked_fill_(unlisted, -torch.inf)
        shortlist = pipeline.reranking.shortlist(scores, histories, lists.shape[1])
        groups, sources = _strongest_groups(shortlist, pipeline.reranking.reranker)
        places = (listed[:, :, None] == shortlist.candidates[:, None]).int().argmax(2)
        found = groups.gather(1, places).tolist(), sources.gather(1, places).tolist()
        for row, own_groups, own_sources in zip(asked[rows], *found, strict=True):
            for place in range(lengths[row]):
                if own_groups[place] >= 0:
                    source = own_sources[place] - 1
                    reasons[row][place] = _worded(GROUPS[own_groups[place]], ids[source], titles[source])
    return reasons


def _worded(group: Group, item: str, title: str) -> Reason:
    return Reason(group.kind, item if "{}" in group.wording else None, group.wording.format(title or item))


def _strongest_groups(shortlist: Shortlist, reranker: Reranker) -> tuple[Tensor, Tensor]:
    """[B, C] twice: the place in GROUPS, or -1 for none; and the history's item that gives that group most."""
    candidates, history = shortlist.candidates, shortlist.histories.items
    members = [[name.startswith(group.prefixes) for name in reranker.names] for group in GROUPS]
    in_group = torch.tensor(members, device=candidates.device)  # [G, F]

    features = stacked(describe(shortlist), reranker.names, candidates)
    typical, scores = features.minimum(reranker.mean), reranker(features)
    lifts = torch.stack([scores - reranker(torch.where(own, typical, features)) for own in in_group], 2)
    lift, groups = lifts.max(2)

    weights = in_group[groups] / reranker.deviation  # [B, C, F]
    evidence = []
    for position in range(int(shortlist.histories.lengths.max())):
        alone = replace(shortlist, histories=_only(shortlist.histories, position))
        given = (stacked(describe(alone), reranker.names, candidates) * weights).sum(2)
        # An item is no reason for itself, and neither is the padding.
        item = history[:, position, None]
        evidence.append(given.masked_fill((item == 0) | (item == candidates), -torch.inf))
    most, positions = torch.stack(evidence, 2).max(2)
    needs_source = torch.tensor(["{}" in group.wording for group in GROUPS], device=groups.device)[groups]
    holds = (lift > 0) & ((most > 0) | ~needs_source)
    return groups.where(holds, -1), history.gather(1, positions)


def _only(histories: Histories, position: int) -> Histories:
    """Histories of just the event at this position."""
    items, types = histories.items[:, position, None], histories.types[:, position, None]
    gaps = torch.zeros_like(histories.gaps[:, :1])
    return histories._replace(items=items, lengths=torch.ones_like(histories.lengths), gaps=gaps, types=types)
