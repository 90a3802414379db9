"""The gate that mixes the network's scores with counts."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from recbole_macl.models.largest import largest
from recbole_macl.models.macl_plus.encoder import ages_of
from recbole_macl.models.macl_plus.evidence import Evidence

_FROM_NETWORK, _FROM_COUNTS = 64, 48
_FEATURES = 21
_ROWS_IN_CACHE = 16
_WIDTH, _STEPS, _BATCH, _RATE = 32, 200, 128, 0.01


def shortlist(
    logits: Tensor, history: Tensor, lengths: Tensor, evidence: Evidence, content: Tensor
) -> tuple[Tensor, Tensor]:
    """The candidates [B, C] that the network or the counts favour, and their features [B, C, F].

    ``logits`` [B, N] are log-probabilities. Candidates do not repeat in a row, and item 0 is none of them.
    """
    sessions, count = logits.shape
    # T counts the real positions of the whole batch, so that no work is spent on padding.
    rows, places = history.nonzero().T
    items, ages = history[rows, places], ages_of(lengths, history.shape[1])[rows, places, None]
    companions = rows[:, None] * count + evidence.companions[items]  # [T, K], places in a flattened [B, N]
    own = rows * count + items
    together, discounted, follows = evidence.pairs[items].float().unbind(2)
    by_network = largest(logits, min(_FROM_NETWORK, count - 1))[1]
    # Popularity settles ties, and fills the list where the counts say nothing.
    order = torch.arange(count, 0, -1, device=logits.device) / count
    support = ((evidence.facts[:, 2] + 0.01 * order) * 1e-4).repeat(sessions, 1)
    flat = support.view(-1).index_add_(0, companions.flatten(), discounted.flatten())
    flat.scatter_reduce_(0, own, 1e3 - ages[:, 0].float(), "amax")
    support.scatter_(1, by_network, -1.0)[:, 0] = -2
    by_counts = largest(support, min(_FROM_COUNTS, count - 1 - by_network.shape[1]))[1]
    candidates = torch.cat([by_network, by_counts], 1)

    slots = candidates.numel()
    numbers = torch.arange(slots, device=logits.device, dtype=support.dtype).view_as(candidates)
    support.fill_(slots).scatter_(1, candidates, numbers)

    def summed(where: Tensor, values: list[Tensor]) -> Tensor:
        stacked = torch.stack(values).flatten(1)
        sums = stacked.new_zeros(len(values), slots + 1)
        sums.scatter_add_(1, flat[where.flatten()].long().expand_as(stacked), stacked)
        return sums[:, :slots].T.unflatten(0, candidates.shape)

    def mean_of(values: Tensor) -> Tensor:
        return values.new_zeros(sessions, values.shape[1]).index_add_(0, rows, values) / lengths[:, None]

    last, recency, frequency = (ages == 0).float(), 1 / (1 + ages), evidence.facts[items, :1]
    shares = [together, discounted, together * recency, together * last, follows * last, follows * recency]
    from_pairs = summed(companions, [*shares, together**2, discounted * (frequency / 2).exp(), together.sign() / 100])
    from_own = summed(own, [torch.ones_like(last), last])
    tastes = torch.stack([mean_of(content[items]), content[history.gather(1, lengths[:, None] - 1)[:, 0]]], 1)
    parts = zip(tastes.split(_ROWS_IN_CACHE), candidates.split(_ROWS_IN_CACHE), strict=True)
    likeness = torch.cat([taste @ embedding(part, content).mT for taste, part in parts]).mT
    logit = logits.gather(1, candidates)[..., None]
    context = torch.cat([lengths.log()[:, None], mean_of(frequency), logit[:, 0]], 1)
    features = logit, (from_pairs * 300).log1p(), from_own.clamp_max(3), embedding(candidates, evidence.facts), likeness
    return candidates, torch.cat([*features, context[:, None].expand(-1, candidates.shape[1], -1)], 2)


class Reranker(nn.Module):
    """A small MLP that corrects the network's log-probability of each candidate. It starts as no correction."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(_FEATURES))
        self.register_buffer("deviation", torch.ones(_FEATURES))
        self.layers = self._fresh_layers().requires_grad_(False)  # The trainer's optimiser leaves it alone.

    @staticmethod
    def _fresh_layers() -> nn.Module:
        output = nn.Linear(_WIDTH, 1, bias=False)
        nn.init.zeros_(output.weight)
        return nn.Sequential(nn.Linear(_FEATURES, _WIDTH), nn.SiLU(), output)

    def forward(self, features: Tensor) -> Tensor:
        return features[..., 0] + self.layers((features - self.mean) / self.deviation)[..., 0]

    @torch.enable_grad()
    def fit(self, features: Tensor, targets: Tensor) -> None:
        """``targets`` [E] are places among the candidates of ``features`` [E, C, F]."""
        self.deviation, self.mean = torch.std_mean(features, (0, 1))
        self.deviation += 0.05
        self.layers = self._fresh_layers().to(features.device)
        optimizer = torch.optim.AdamW(self.layers.parameters(), _RATE, weight_decay=0.1, fused=True)
        for step in range(_STEPS):
            optimizer.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
            rows = torch.randint(len(targets), (_BATCH,), device=targets.device)
            nn.functional.cross_entropy(self(features[rows]), targets[rows]).backward()
            optimizer.step()
            optimizer.zero_grad()
        self.layers.requires_grad_(False)
