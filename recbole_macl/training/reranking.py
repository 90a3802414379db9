"""Fit the reranker: once, after the scorer, on sessions that neither the scorer nor the counts have seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from recbole_macl.data.batches import Histories
from recbole_macl.data.sessions import Sessions
from recbole_macl.evaluation.cases import Cases
from recbole_macl.evaluation.judge import Judge, Metrics
from recbole_macl.hardware import has_bfloat16
from recbole_macl.randomness import derive_seed
from recbole_macl.ranking.features import describe, stacked
from recbole_macl.ranking.lists import examples_for, in_batches
from recbole_macl.ranking.pipeline import Pipeline, Reranking
from recbole_macl.ranking.reranker import Reranker
from recbole_macl.settings.train import TrainSettings

FEWEST_IN_A_HALF = 100
_EXAMPLES_A_STEP = 32  # The fit takes at most one step for so many of `rerank_examples`.
_NEITHER_HALF = 2
# A shop may ask with bare item ids, so the reranker also learns from histories without their times and types.
_BARE_EVERY = 4


@dataclass(frozen=True)
class Shortlists:
    """E examples whose target is among their C candidates, with F features."""

    names: list[str]
    features: Tensor  # [E, C, F], in half precision.
    usable: Tensor  # [E, C], false where there is no candidate.
    targets: Tensor  # [E], the target's place.
    halves: np.ndarray  # [E], as ``halves_of`` their sessions.

    def reranker(self, chosen: np.ndarray, settings: TrainSettings) -> Reranker:
        """One fitted on the examples where ``chosen`` [E] is true."""
        rows = torch.from_numpy(np.flatnonzero(chosen)).to(self.targets.device)
        amp = settings.enable_amp and has_bfloat16(rows.device)
        reranker = Reranker(self.names, settings.rerank_width).to(rows.device)
        steps = settings.rerank_examples // _EXAMPLES_A_STEP
        return reranker.fit(self.features, self.usable, self.targets, rows, steps, amp)

    def plus(self, others: Self) -> Self:
        """With examples from outside validation, which both halves' rerankers may learn from."""
        if not len(others.halves):
            return self
        return replace(
            self,
            features=torch.cat([self.features, others.features]),
            usable=torch.cat([self.usable, others.usable]),
            targets=torch.cat([self.targets, others.targets]),
            halves=np.append(self.halves, np.full_like(others.halves, _NEITHER_HALF)),
        )


def halves_of(session_ids: np.ndarray) -> np.ndarray:
    """0 or 1 for each, by the id alone, so that all the prefixes of a session stay together."""
    return np.array([derive_seed(name) % 2 for name in session_ids], int)


def _partly_bare(histories: Histories) -> Histories:
    keep = torch.arange(len(histories.items), device=histories.items.device)[:, None] % _BARE_EVERY > 0
    return histories._replace(gaps=histories.gaps * keep, types=histories.types * keep)


@torch.no_grad()
def shortlists_of(pipeline: Pipeline, sessions: Sessions, prefixes: bool, batch_size: int) -> Shortlists:
    assert pipeline.reranking is not None
    examples = examples_for(pipeline.scorer, sessions, prefixes)
    all_targets, halves = examples.targets, halves_of(sessions.ids)[sessions.owners[examples.ends]]
    features, usable, places, found_in, names = [], [], [], [], []
    for rows, histories in in_batches(pipeline, examples, batch_size):
        scores = pipeline.allowed(pipeline.score(histories), histories)
        shortlist = pipeline.reranking.shortlist(scores, histories)
        targets = torch.from_numpy(all_targets[rows]).to(histories.items.device)
        found, place = (shortlist.candidates == targets[:, None]).nonzero().T
        if not len(found):
            continue
        shortlist = shortlist.take(found)
        described = describe(replace(shortlist, histories=_partly_bare(shortlist.histories)))
        names = list(described)
        features.append(stacked(described, names, shortlist.candidates).to(torch.half).contiguous())
        usable.append(shortlist.candidates > 0)
        places.append(place)
        found_in.append(halves[rows[found.cpu().numpy()]])
    if not features:
        return Shortlists([], torch.empty(0), torch.empty(0), torch.empty(0), np.empty(0, int))
    return Shortlists(names, torch.cat(features), torch.cat(usable), torch.cat(places), np.concatenate(found_in))


def with_reranker(pipeline: Pipeline, reranker: Reranker) -> Pipeline:
    assert isinstance(pipeline.reranking, Reranking)
    return replace(pipeline, reranking=replace(pipeline.reranking, reranker=reranker))


def cross_validated(
    pipeline: Pipeline, shortlists: Shortlists, valid: Cases, judge: Judge, choices: Sequence[bool]
) -> tuple[Metrics, bool]:
    """The validation metrics and the choice of exclude_seen, with each half ranked by a reranker from the other."""
    halves = halves_of(valid.session_ids)
    lists = [np.empty((len(valid.rows), max(judge.settings.list_lengths)), np.int64) for _ in choices]
    for half in (0, 1):
        rows = np.flatnonzero(halves == half)
        fitted = with_reranker(pipeline, shortlists.reranker(shortlists.halves != half, judge.settings))
        for whole, part in zip(lists, judge.lists(fitted, valid.rows.take(rows), choices), strict=True):
            whole[rows] = part
    return judge.choose(lists, valid.rows, choices)
