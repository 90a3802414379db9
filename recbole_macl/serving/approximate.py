"""Score only the items that an index finds, for a catalogue too large to score whole at every request.

Shapes are named B (sessions), M (found items), N (items) and d (width).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from recbole_macl.data.batches import Histories
from recbole_macl.models.scorer import ProductScorer
from recbole_macl.nn.nearest import clustered_index, exact_nearest
from recbole_macl.nn.top_k import top_items
from recbole_macl.ranking.pipeline import Scores

FOUND = 384
# The softmax's denominator is summed exactly over so many best items, and estimated from a sample for the others.
_SUMMED, _SAMPLED = 128, 2048
_TRIAL_SESSIONS, _LEAST_RECALL = 200, 0.99


@dataclass(frozen=True, eq=False, kw_only=True)
class FoundScores(Scores):
    """``values`` [B, M] are those of ``found``, which are distinct. Any other item is scored when it is asked for."""

    found: Tensor
    score: Callable[[Tensor], Tensor]
    ruled_out: list[Tensor] = field(default_factory=list)  # Each [B, E].
    blocked: list[Tensor] = field(default_factory=list)  # Each [N].

    @classmethod
    def among(cls, found: Tensor, scorer: ProductScorer, histories: Histories, for_reranker: bool) -> Self:
        history, lengths, vectors = histories.items, histories.lengths, scorer.catalogue()
        sessions = scorer.session_vectors(vectors, history, lengths)
        logits = scorer.scores_at(found, sessions, history, lengths).masked_fill(found == 0, -torch.inf)
        best = logits.topk(_SUMMED).values
        shift = _log_denominator(best, sessions, vectors) if for_reranker else 0

        def score(items: Tensor) -> Tensor:
            return (scorer.scores_at(items, sessions, history, lengths) - shift).masked_fill(items == 0, -torch.inf)

        return cls(logits - shift, best[:, :1] - shift, vectors, found=found, score=score)

    def rule_out(self, items: Tensor, everywhere: Tensor | None = None) -> Self:
        blocked = self.blocked if everywhere is None else [*self.blocked, everywhere]
        return replace(self, ruled_out=[*self.ruled_out, items], blocked=blocked)

    def top(self, count: int) -> tuple[Tensor, Tensor]:
        places, values = top_items(self._allowed(self.found, self.values), count)
        return self.found.gather(1, places) * (values > -torch.inf), values

    def of(self, items: Tensor) -> Tensor:
        return self._allowed(items, self.score(items))

    def _allowed(self, items: Tensor, values: Tensor) -> Tensor:
        for own in self.ruled_out:
            values = values.masked_fill((own[:, :, None] == items[:, None]).any(1), -torch.inf)
        for mask in self.blocked:
            values = values.masked_fill(mask[items], -torch.inf)
        return values


def _log_denominator(best: Tensor, sessions: Tensor, vectors: Tensor) -> Tensor:
    """[B, 1], from the ``best`` logits in falling order."""
    step = max(1, len(vectors) // _SAMPLED)
    sample = sessions @ vectors[1::step].T
    others = (sample + math.log(step)).masked_fill(sample >= best[:, -1:], -torch.inf)
    return torch.cat([best, others], 1).logsumexp(1, keepdim=True)


@torch.no_grad()
def build_index(scorer: ProductScorer, counts: np.ndarray) -> Any:
    """A Faiss index of the item vectors at 4 bits a number, or None if it would lose too much.

    It opens as few of its clusters as finds 99% of the exact top 20, for trial sessions of one or two popular items.
    """
    vectors = scorer.catalogue()
    clusters = math.isqrt(len(vectors))
    index = clustered_index(vectors, clusters, f"PQ{vectors.shape[1]}x4fs")
    chances = (counts + 1.0) * (np.arange(len(counts)) > 0)
    trial = np.random.default_rng(0).choice(len(counts), (_TRIAL_SESSIONS, 2), p=chances / chances.sum())
    lengths = 1 + torch.arange(_TRIAL_SESSIONS) % 2
    sessions = scorer.session_vectors(vectors, torch.from_numpy(trial) * (lengths[:, None] > torch.arange(2)), lengths)
    exact = exact_nearest(sessions, vectors, 20)[1].numpy()
    for probes in np.unique(np.geomspace(min(8, clusters), clusters, 10).round()):
        index.nprobe = int(probes)
        found = index.search(sessions.numpy(), FOUND)[1]
        if (exact[:, :, None] == found[:, None]).any(2).mean() >= _LEAST_RECALL:
            return index
    return None
