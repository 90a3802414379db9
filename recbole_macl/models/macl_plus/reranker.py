"""The gate that mixes the network's scores with counts."""

import torch
from torch import Tensor, nn

from recbole_macl.models.macl_plus.encoder import ages_of
from recbole_macl.models.macl_plus.evidence import Evidence
from recbole_macl.models.padding import at_last

_FROM_NETWORK, _FROM_COUNTS = 64, 48
_FEATURES = 21
_WIDTH, _STEPS, _BATCH, _RATE = 32, 200, 128, 0.01


def shortlist(
    logits: Tensor, history: Tensor, lengths: Tensor, evidence: Evidence, content: Tensor
) -> tuple[Tensor, Tensor]:
    """The candidates [B, C] that the network or the counts favour, and their features [B, C, F].

    ``logits`` [B, N] are log-probabilities. Candidates do not repeat in a row, and item 0 is none of them.
    """
    real, ages = history > 0, ages_of(lengths, history.shape[1])
    is_last = (real & (ages == 0)).float()
    companions = evidence.companions[history].long().flatten(1)
    together, discounted, follows = evidence.pairs[history].float().unbind(3)
    by_network = logits.topk(min(_FROM_NETWORK, logits.shape[1] - 1)).indices
    # Popularity settles ties, and fills the list where the counts say nothing.
    order = torch.arange(logits.shape[1], 0, -1, device=logits.device) / logits.shape[1]
    support = ((evidence.facts[:, 2] + 0.01 * order) * 1e-4).repeat(logits.shape[0], 1)
    support.scatter_add_(1, companions, discounted.flatten(1)).scatter_(1, history, 1e3 - ages.float())
    support.scatter_(1, by_network, -1.0)[:, 0] = -2
    by_counts = support.topk(min(_FROM_COUNTS, logits.shape[1] - 1 - by_network.shape[1])).indices
    candidates = torch.cat([by_network, by_counts], 1)

    size = candidates.shape[1]
    numbers = torch.arange(size, device=logits.device, dtype=support.dtype).expand_as(candidates)
    slots = support.fill_(size).scatter_(1, candidates, numbers)

    def summed(items: Tensor, values: list[Tensor]) -> Tensor:
        stacked = torch.stack([value.flatten(1) for value in values], 2)
        places = slots.gather(1, items).long()[..., None].expand_as(stacked)
        return stacked.new_zeros(items.shape[0], size + 1, len(values)).scatter_add_(1, places, stacked)[:, :size]

    last, recency = is_last[..., None], 1 / (1 + ages[..., None])
    seen_often = (evidence.facts[history, :1] / 2).exp()
    shares = [together, discounted, together * recency, together * last, follows * last, follows * recency]
    from_pairs = summed(companions, [*shares, together**2, discounted * seen_often, together.sign() / 100])
    from_own = summed(history, [real.float(), is_last])
    own_content = (content[history] * real[..., None]).sum(1) / lengths[:, None]
    likeness = content[candidates] @ torch.stack([own_content, at_last(content[history], lengths)], 2)
    logit = logits.gather(1, candidates)[..., None]
    context = torch.stack([lengths.log(), (evidence.facts[history, 0] * real).sum(1) / lengths, logit[:, 0, 0]], 1)
    features = logit, (from_pairs * 300).log1p(), from_own.clamp_max(3), evidence.facts[candidates], likeness
    return candidates, torch.cat([*features, context[:, None].expand(-1, size, -1)], 2)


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
