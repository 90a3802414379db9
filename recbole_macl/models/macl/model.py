"""MACL: multi-modal adaptive contrastive learning."""

import random
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from recbole_macl.adapt.training_data import TrainingData, training_data
from recbole_macl.data.batches import HISTORY, LENGTH, TARGET
from recbole_macl.errors import UserError
from recbole_macl.models.macl.contrast import AdaptiveContrast
from recbole_macl.models.macl.fusion import GatedFusion
from recbole_macl.models.macl.options import MACLOptions
from recbole_macl.models.macl.techniques import chosen_techniques
from recbole_macl.models.scorer import Ability, ProductScorer, candidates_for
from recbole_macl.nn.borrowing import Borrowing
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.nn.gathering import whole_batch
from recbole_macl.nn.id_views import OPERATORS
from recbole_macl.nn.layers import Dropout, new_embedding
from recbole_macl.nn.padding import real_positions
from recbole_macl.nn.sampling import Step
from recbole_macl.nn.session_encoder import SessionEncoder
from recbole_macl.nn.transformer import AttentionEncoder, TransformerEncoder

ENCODERS = {"attention": AttentionEncoder, "sasrec": TransformerEncoder}
_ITEMS_AT_ONCE = 50_000
_VIEW_DROPOUT = 0.3


class MACL(ProductScorer):
    """Fused item vectors (Eq. 5 to 8), a session encoder (Eq. 9), dot-product scores (Eq. 10), and the loss of Eq. 19.

    Departures from the paper: Eq. 11 is softmax cross-entropy; losses are means; each step draws one technique for
    items and one for sessions; item anchors are a uniform sample; each view has a linear head. With ``id_dropout``,
    items go without their ID at random, so that those with no training events can be scored from content alone.
    """

    abilities = (
        Ability.ANY_WIDTH
        | Ability.CONTENT
        | Ability.NEW_ITEMS
        | Ability.EXPORT
        | Ability.WHOLE_SESSIONS
        | Ability.INDEX
    )
    options: MACLOptions
    # An added item's vector is this many times as long as the median trained one. Left to itself it is seldom listed.
    added_length = 1.0
    added = 0
    has_id: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        data, options = training_data(dataset), self.options
        width = options.hidden_size
        self.content = FrozenContent(data.views, self.n_items)
        widths = list(self.content.widths.values())
        self.fusion = GatedFusion(width, widths, options.content_scale) if widths else None
        self.encoder = self.new_encoder(data)
        self.id_dropout = options.id_dropout if widths else 0
        has_id = data.counts > 0 if self.id_dropout else np.arange(self.n_items) > 0
        self.register_buffer("has_id", torch.from_numpy(has_id))
        # An item that is never a target would only be pushed away, until all such items looked alike.
        self.candidates = candidates_for(config, data.counts, data.counts > 0)
        self.ids = new_embedding(self.n_items, width, sparse=self.candidates.samples is not None)
        self.borrowing = Borrowing()
        if self.id_dropout:
            self.borrowing.add((~self.has_id).nonzero()[:, 0], self.content.originals, self.has_id)
        self.techniques = chosen_techniques(options.views, list(self.content.pool))
        self.heads = nn.ModuleDict({view: nn.Linear(data.views[view].shape[1], width) for view in self.techniques})
        self.view_dropout = Dropout(_VIEW_DROPOUT)
        self.item_contrast = AdaptiveContrast(width, options.contrast_temperature, options.adaptive)
        self.session_contrast = AdaptiveContrast(width, options.contrast_temperature, options.adaptive)

    def new_encoder(self, data: TrainingData) -> SessionEncoder:
        return ENCODERS[self.options.encoder](self.options, self.max_seq_length)

    @property
    def contrasted_views(self) -> list[str]:
        item, session = self.options.item_weight > 0, self.options.session_weight > 0
        return (item or session) * self.techniques or item * ["id_dropout"] + session * [
            "id_crop",
            "id_mask",
            "id_reorder",
        ]

    def fused(self, items: Tensor | None = None) -> Tensor:
        """[n, d] for these items, or for all."""
        ids = self.ids.weight if items is None else self.ids(items)
        if self.fusion is None:
            return ids
        rows = slice(None) if items is None else items
        with_id = self.has_id[rows]
        if self.training and self.id_dropout:
            with_id = with_id & (torch.rand(len(ids), device=ids.device) >= self.id_dropout)
        return self.fusion(ids * with_id[:, None].to(ids.dtype), self.content.originals[rows])

    def item_vectors(self) -> Tensor:
        numbers = torch.arange(self.n_items, device=self.has_id.device)
        vectors = self.borrowing(torch.cat([self.fused(items) for items in numbers.split(_ITEMS_AT_ONCE)]))
        if self.added:
            length = self.added_length * vectors.norm(dim=1)[self.has_id].median()
            vectors[-self.added :] = normalize(vectors[-self.added :].detach()) * length.detach()
        return vectors

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        return self.encoder.encode(items, history, lengths)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        step = self.candidates(interaction[HISTORY], interaction[LENGTH], interaction[TARGET])
        items = self.fused(step.items)
        sessions, loss = self.recommendation_loss(items, step)
        if self.options.item_weight:
            loss = loss + self.options.item_weight * self.item_loss(items, step)
        if self.options.session_weight:
            loss = loss + self.options.session_weight * self.session_loss(items, sessions, step)
        return loss

    def recommendation_loss(self, items: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        """The session vectors and Eq. 11."""
        sessions = self.session_vectors(items, step.history, step.lengths)
        return sessions, step.loss(sessions, items)

    def item_loss(self, items: Tensor, step: Step) -> Tensor:
        """Eq. 14. Anchors and negatives are drawn evenly from the items that have the view, so the tail is reached."""
        numbers = torch.arange(len(items), device=items.device) if step.items is None else step.items
        view = self._technique()
        eligible = step.bias.isfinite() & (self.content.present(view)[numbers] if view else True)
        anchors, negatives = (
            (torch.rand(len(items), device=items.device) + eligible).topk(min(count, len(items))).indices
            for count in (self.options.item_anchors, self.options.item_negatives)
        )
        rows = torch.cat([anchors, negatives])
        vectors = embedding(rows, items)
        views = self.heads[view](self.content.view(view, numbers[rows])) if view else self.view_dropout(vectors)
        against = eligible[negatives] & (anchors[:, None] != negatives)
        count = len(anchors)
        return self.item_contrast(vectors[:count], views[:count], views[count:], eligible[anchors], against)

    def session_loss(self, items: Tensor, sessions: Tensor, step: Step) -> Tensor:
        """Eq. 13 and 16. The negatives are the other sessions of the batch, under the same technique."""
        if view := self._technique():
            history = step.history if step.items is None else step.items[step.history]
            present = self.content.present(view)[history] & real_positions(step.lengths, history.shape[1])
            history = history.gather(1, (~present).argsort(dim=1, stable=True))  # Items without the view drop out.
            lengths = present.sum(1)
            views = self.encoder.encode(
                lambda part: self.heads[view](self.content.view(view, part)), history, lengths.clamp_min(1)
            )
        else:
            history, lengths = random.choice(OPERATORS)(step.history, step.lengths)
            views = self.session_vectors(items, history, lengths)
        sessions, views, usable = map(whole_batch, (sessions, views, lengths > 0))
        against = usable & ~torch.eye(len(usable), dtype=torch.bool, device=usable.device)
        return self.session_contrast(sessions, views, views, usable, against)

    def _technique(self) -> str | None:
        """One of the pool at random, or None for ID views."""
        return random.choice(self.techniques) if self.techniques else None

    def end_epoch(self) -> dict[str, Any]:
        spreads = {"item": self.item_contrast.spread(), "session": self.session_contrast.spread()}
        return {"adaptive_weights": {level: spread for level, spread in spreads.items() if spread}}

    def with_items(self, views: Mapping[str, np.ndarray], count: int) -> Self:
        if not self.options.id_dropout:
            raise UserError("This run never learnt to score an item without its ID. Train with --id_dropout=0.1.")
        longer = deepcopy(self, {id(self.content.pool): self.content.pool})  # Augmented views are large, and shared.
        longer.content.append(views, count)
        longer.ids = nn.Embedding.from_pretrained(nn.functional.pad(self.ids.weight.detach(), (0, 0, 0, count)))
        longer.has_id = nn.functional.pad(self.has_id, (0, count))
        added = torch.arange(self.n_items, self.n_items + count, device=self.device)
        longer.borrowing.add(added, longer.content.originals, longer.has_id)
        longer.n_items += count
        longer.added += count
        return longer.eval()
