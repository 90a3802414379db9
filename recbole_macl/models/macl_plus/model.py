"""MACLPlus."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from recbole_macl.adapt.training_data import TrainingData, training_data
from recbole_macl.data.batches import HISTORY, LENGTH, TARGET, Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.hardware import rows_at_once
from recbole_macl.models.macl.model import MACL
from recbole_macl.models.macl_plus.encoder import AGES, ItemSpaceEncoder, ages_of
from recbole_macl.models.macl_plus.evidence import Evidence
from recbole_macl.models.macl_plus.lookalikes import Lookalikes
from recbole_macl.models.macl_plus.reranker import Reranker
from recbole_macl.models.macl_plus.shortlist import shortlist
from recbole_macl.nn.sampling import SAMPLED_ABOVE, Step, own_items_uncorrected
from recbole_macl.nn.softmax import catalogue_loss

_FEWEST_HELD_OUT, _MOST_HELD_OUT, _GATE_EXAMPLES = 200, 4000, 8000
# A logit must move by several units, and Adam moves a weight by about its learning rate a step.
_REPEAT_SCALE = 10
_LOG_RARE = 2.5  # log(1 + sessions) below which an item gets the tail boost.


def held_out(count: int) -> np.ndarray:
    """Which of so many sessions the gate is fitted on: a tenth, taken from among the newest."""
    size = min(count // 10, _MOST_HELD_OUT)
    return np.isin(np.arange(count), count - 1 - 3 * np.arange(size if size >= _FEWEST_HELD_OUT else 0))


class MACLPlus(MACL):
    """MACL's item vectors with cosine scores, a learned score for repeats, and a gate that mixes in counts.

    The gate must see scores as they are on new sessions, so it is fitted on training sessions that neither the network
    nor the counts behind its features have seen. A refit takes the gate over and trains the network on everything.
    """

    frozen = ("content.", "evidence.")
    added_length = 1.2
    gated: Tensor
    _lookalikes: Lookalikes | None = None

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        data = training_data(dataset)
        self.repeat_by_age = nn.Parameter(torch.zeros(AGES, 1))
        self.repeat_by_item = nn.Parameter(torch.zeros(self.options.hidden_size, 1))
        self.reranker = Reranker()
        self.register_buffer("gated", torch.tensor(False))
        per_item = 0 if not self.options.rerank else 100 if self.n_items <= SAMPLED_ABOVE else 16
        self.evidence = Evidence(data.sessions, self.n_items, per_item)
        # RecBole's own trainer calls none of our hooks, so under it there is no gate.
        self.gate_examples = None
        if (for_gate := self._for_gate(dataset)).any():
            self.gate_examples = Examples(data.sessions.take(for_gate), config["prefixes"], self.max_seq_length)
            self.gate_evidence = [Evidence(data.sessions.take(~for_gate), self.n_items, per_item)]  # Not stored.
        self.for_gate, self.eval_batch_size = for_gate, config["eval_batch_size"]

    def _for_gate(self, dataset: Any) -> np.ndarray:
        wanted = self.options.rerank and isinstance(dataset, TrainingData) and not dataset.refitting
        return held_out(len(dataset.sessions)) if wanted else np.zeros(0, bool)

    def learned_counts(self, dataset: Any) -> np.ndarray:
        if not (for_gate := self._for_gate(dataset)).any():
            return super().learned_counts(dataset)
        return np.bincount(dataset.sessions.take(~for_gate).items, minlength=self.n_items)

    def training_sessions(self, sessions: Sessions) -> Sessions:
        return sessions.take(~self.for_gate) if self.for_gate.any() else sessions

    def new_encoder(self) -> nn.Module:
        return ItemSpaceEncoder(self.options)

    def fused(self, items: Tensor | None = None) -> Tensor:
        return normalize(super().fused(items), eps=1e-6)

    def repeat_scores(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        """[B, L], what each of a session's own items gets on top of its cosine."""
        if self.training:
            by_item = embedding(history, items @ self.repeat_by_item)
        else:
            by_item = embedding(history, items) @ self.repeat_by_item
        by_age = embedding(ages_of(lengths, history.shape[1]), self.repeat_by_age)
        return (by_item + _REPEAT_SCALE * by_age)[..., 0] * (history > 0)

    def recommendation_loss(self, items: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        sessions = self.session_vectors(items, step.history, step.lengths)
        bonus = step.history, self.repeat_scores(items, step.history, step.lengths)
        if step.items is not None:
            columns, values = own_items_uncorrected(step)
            bonus = torch.cat([bonus[0], columns], 1), torch.cat([bonus[1], values], 1)
        return sessions, catalogue_loss(sessions, items, step.targets, step.bias, bonus)

    def _network_scores(self, history: Tensor, lengths: Tensor) -> Tensor:
        items = self.catalogue()
        logits = self.session_vectors(items, history, lengths) @ items.T
        logits.scatter_add_(1, history, self.repeat_scores(items, history, lengths))[:, 0] = -1e4
        return logits.log_softmax(1)

    def _shortlist(self, scores: Tensor, history: Tensor, lengths: Tensor, evidence: Evidence) -> tuple[Tensor, Tensor]:
        if self._lookalikes is None or self._lookalikes.items.device != history.device:
            self._lookalikes = Lookalikes(self.content, self.options.lookalikes)
        # Each item that is asked for costs a pass over the catalogue.
        asked = history if self.n_items <= SAMPLED_ABOVE else history * (ages_of(lengths, history.shape[1]) == 0)
        return shortlist(scores, history, lengths, evidence, self.content.originals, self._lookalikes.of(asked))

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        history, lengths = interaction[HISTORY], interaction[LENGTH]
        scores = self._network_scores(history, lengths)
        if not self.gated:
            return scores
        candidates, features = self._shortlist(scores, history, lengths, self.evidence)
        rarity = (_LOG_RARE - self.evidence.facts[candidates, 0]).relu()
        best = self.reranker(features) + self.options.tail_boost * rarity
        # The other items follow the candidates, in the network's order.
        return scores.add_(best.amin(1, keepdim=True) - 1).scatter_(1, candidates, best)

    @torch.no_grad()
    def end_epoch(self) -> dict[str, Any]:
        if self.gate_examples is not None:
            evidence, features, places = self.gate_evidence[0].to(self.gated.device), [], []
            chosen = torch.randperm(len(self.gate_examples))[:_GATE_EXAMPLES]
            for rows in chosen.split(min(self.eval_batch_size, rows_at_once(self.n_items, self.gated.device))):
                batch = self.gate_examples.batch(rows.numpy()).to(self.gated.device)
                scores = self._network_scores(batch[HISTORY], batch[LENGTH])
                candidates, described = self._shortlist(scores, batch[HISTORY], batch[LENGTH], evidence)
                found, place = (candidates == batch[TARGET][:, None]).nonzero().T
                features.append(described[found])
                places.append(place)
            self.gated.fill_(sum(map(len, places)) >= _FEWEST_HELD_OUT // 2)
            if self.gated:
                self.reranker.fit(torch.cat(features), torch.cat(places))
        return super().end_epoch()

    def inherit(self, validated: dict[str, Tensor]) -> None:
        gate = {name: tensor for name, tensor in validated.items() if name.startswith(("reranker.", "gated"))}
        self.load_state_dict(gate, strict=False)

    def add_items(self, views: Mapping[str, np.ndarray], count: int) -> None:
        self.evidence.append(count)
        self._lookalikes = None
        super().add_items(views, count)
