"""COTREC (Xia et al., CIKM 2021), as its paper intends it."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from scipy.sparse import csr_array, diags_array
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag, normalize

from recbole_macl.adapt.training_data import training_data
from recbole_macl.data.batches import HISTORY, LENGTH, TARGET
from recbole_macl.models.baselines.options import COTRECOptions
from recbole_macl.models.scorer import ProductScorer
from recbole_macl.nn.layers import GatedSum
from recbole_macl.nn.padding import real_positions, without_padding
from recbole_macl.nn.products import products
from recbole_macl.nn.sampling import distinct
from recbole_macl.nn.softmax import padding_bias
from recbole_macl.nn.sparse import transitions

_PICKS, _LOWEST_RANK, _POOL = 10, 5000, 256
# The two auxiliary losses are taken on this many sessions of a batch: the paper's batch size.
_CO_TRAINED = 100


class COTREC(ProductScorer):
    """An item view (a graph of transitions) predicts; a session view (a graph of the batch) co-trains it.

    The released code's pseudo-labels are unrelated to the session and its session view never trains; both work here.
    Departures: losses are means; negatives come from a random pool ranked by the other view, not from a sort of the
    whole catalogue; the perturbation is taken afresh at each step.
    """

    options: COTRECOptions
    successors: Tensor
    offsets: Tensor
    edge_weights: Tensor

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        sessions, width, layers = training_data(dataset).sessions, self.options.hidden_size, self.options.n_layers
        graph = transitions(sessions, self.n_items)
        graph = graph + diags_array((graph.sum(1) > 0).astype(float))
        graph = csr_array(graph / graph.sum(0).clip(1))
        self.register_buffer("successors", torch.from_numpy(graph.indices).long())
        self.register_buffer("offsets", torch.from_numpy(graph.indptr[:-1]).long())
        self.register_buffer("edge_weights", torch.from_numpy(graph.data).float())
        self.register_buffer("bias", padding_bias(self.n_items), persistent=False)
        self.ids, self.positions = nn.Embedding(self.n_items, width), nn.Embedding(self.max_seq_length, width)
        self.item_layers = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(layers))
        self.session_layers = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(layers))
        self.place, self.read = nn.Linear(2 * width, width, bias=False), GatedSum(width)
        for weight in self.parameters():
            nn.init.uniform_(weight, -(width**-0.5), width**-0.5)

    def item_vectors(self) -> Tensor:
        total = layer = self.ids.weight
        for transform in self.item_layers:
            gathered = embedding_bag(
                self.successors, layer.float(), self.offsets, mode="sum", per_sample_weights=self.edge_weights
            )
            layer = transform(gathered)
            total = total + normalize(layer.float(), eps=1e-6)
        return total / (len(self.item_layers) + 1)

    def session_vectors(self, items: Tensor, history: Tensor, lengths: Tensor) -> Tensor:
        def read(vectors: Tensor, sizes: Tensor) -> Tensor:
            real = real_positions(sizes, vectors.shape[1])
            age = (sizes[:, None] - 1 - torch.arange(vectors.shape[1], device=vectors.device)).clamp_min(0)
            states = self.place(torch.cat([self.positions(age), vectors], 2)).tanh()
            return self.read(vectors, states, (vectors * real[..., None]).sum(1) / sizes[:, None], real)

        return normalize(without_padding(read, history, lengths, table=items)) / self.options.temperature

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        items = self.catalogue()
        return products(self.session_vectors(items, interaction[HISTORY], interaction[LENGTH]), normalize(items))

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        vectors = self.item_vectors()
        sessions, items = self.session_vectors(vectors, interaction[HISTORY], interaction[LENGTH]), normalize(vectors)
        loss = self.softmax_loss(sessions, items, interaction)
        history, lengths, targets = (interaction[name][:_CO_TRAINED] for name in (HISTORY, LENGTH, TARGET))
        by_items, by_sessions = sessions[:_CO_TRAINED], self._session_view(history, lengths)
        last = history.gather(1, lengths[:, None] - 1)
        co_training = self._pull(by_items, items, last, by_sessions @ self.ids.weight.T) + self._pull(
            by_sessions, self.ids.weight, last, by_items @ items.T
        )
        divergence = self._divergence(by_items, by_sessions, items[1:], targets - 1) + self._divergence(
            by_sessions, by_items, items[1:], targets - 1
        )
        return loss + self.options.session_weight * co_training + self.options.divergence_weight * divergence

    def _session_view(self, history: Tensor, lengths: Tensor) -> Tensor:
        items, columns, _ = distinct(history.flatten(), self.n_items)
        sets = torch.zeros(len(history), len(items), device=history.device).scatter_(1, columns.view_as(history), 1)
        sets = sets * (items > 0)
        shared, sizes = sets @ sets.T, sets.sum(1)
        jaccard = normalize(shared / (sizes + sizes[:, None] - shared), p=1)
        total = layer = (self.ids(history) * (history > 0)[..., None]).sum(1) / lengths[:, None]
        for transform in self.session_layers:
            layer = transform(jaccard @ layer)
            total = total + normalize(layer)
        return total / (len(self.session_layers) + 1)

    def _pull(self, sessions: Tensor, items: Tensor, last: Tensor, other_scores: Tensor) -> Tensor:
        """Draw a view towards the other view's best items and away from its middling ones."""
        with torch.no_grad():
            scores = other_scores + self.bias
            positives = scores.topk(min(_PICKS, self.n_items - 1)).indices
            pool = torch.randint(1, self.n_items, (_POOL,), device=scores.device)
            ranked = pool[scores.scatter(1, positives, -torch.inf)[:, pool].argsort(1, descending=True)]
            lowest = max(1, int(_POOL * min(_LOWEST_RANK, self.n_items - _PICKS) / self.n_items))
            negatives = ranked[:, torch.randint(lowest, (_PICKS,), device=scores.device)]
        shifted = normalize(embedding(torch.cat([last, positives, negatives], 1), items) + sessions[:, None], dim=2)
        logits = (shifted[:, :1] * shifted[:, 1:]).sum(2) / self.options.contrast_temperature
        return (logits.logsumexp(1) - logits[:, : positives.shape[1]].logsumexp(1)).mean()

    def _divergence(self, sessions: Tensor, other: Tensor, items: Tensor, targets: Tensor) -> Tensor:
        """How far a view's prediction moves under the perturbation that most hurts the other view."""
        with torch.no_grad():
            gradient = (other @ items.T).softmax(1)
            gradient[torch.arange(len(targets), device=targets.device), targets] -= 1
            shift = self.options.perturbation * normalize((gradient.T @ other).float())
        logits = sessions @ items.T
        plain, moved = logits.float().log_softmax(1), (logits + sessions @ shift.T).float().log_softmax(1)
        return (plain.exp() * (plain - moved)).sum(1).mean()
