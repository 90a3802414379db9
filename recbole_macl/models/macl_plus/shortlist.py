"""The candidates that the gate reorders, and what it knows of each."""

import torch
from torch import Tensor
from torch.nn.functional import embedding, pad

from recbole_macl.models.macl_plus.encoder import ages_of
from recbole_macl.models.macl_plus.evidence import Evidence
from recbole_macl.nn.largest import largest

FEATURES = 27
_FROM_NETWORK, _FROM_COUNTS = 64, 48
# Above any count. The session's own items go first.
_OWN, _ALIKE = 1000.0, 500.0
_ROWS_IN_CACHE = 16


def shortlist(
    logits: Tensor,
    history: Tensor,
    lengths: Tensor,
    evidence: Evidence,
    content: Tensor,
    lookalikes: tuple[Tensor, Tensor],
) -> tuple[Tensor, Tensor]:
    """The candidates [B, C] that the network, the counts or the content favour, and their features [B, C, F].

    ``logits`` [B, N] are log-probabilities. ``lookalikes`` are items and cosines, each [B, L, modalities, K].
    Candidates do not repeat in a row, and item 0 is none of them.
    """
    sessions, count = logits.shape
    # T counts the real positions of the whole batch, so that no work is spent on padding.
    rows, places = history.nonzero().T
    items, ages = history[rows, places], ages_of(lengths, history.shape[1])[rows, places, None]
    starts = rows[:, None] * count
    companions, own = starts + evidence.companions[items], starts[:, 0] + items  # Places in a flattened [B, N].
    together, discounted, follows = evidence.pairs[items].float().unbind(2)
    by_network = largest(logits, min(_FROM_NETWORK, count - 1))[1]
    alike, cosines = (values.transpose(1, 2).flatten(2) for values in lookalikes)
    by_content = alike.gather(2, cosines.topk(lookalikes[0].shape[3], sorted=False).indices).flatten(1)
    # Popularity settles ties, and fills the list where the counts say nothing.
    support = evidence.popularity.repeat(sessions, 1)
    flat = support.view(-1).index_add_(0, companions.flatten(), discounted.flatten())
    support.scatter_(1, by_content, _ALIKE)
    flat.scatter_reduce_(0, own, _OWN - ages[:, 0].float(), "amax")
    support.scatter_(1, by_network, -1.0)[:, 0] = -2
    others = largest(support, min(_FROM_COUNTS + by_content.shape[1], count - 1 - by_network.shape[1]))[1]
    candidates = torch.cat([by_network, others], 1)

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
    features = [logit, (from_pairs * 300).log1p(), from_own.clamp_max(3), embedding(candidates, evidence.facts)]
    features += [likeness, context[:, None].expand(-1, candidates.shape[1], -1)]
    for near, cosine in zip(*(values[rows, places].unbind(1) for values in lookalikes), strict=True):
        features.append((summed(starts + near, [cosine**2, cosine**8, cosine**4 * recency]) * 10).log1p())
    described = torch.cat(features, 2)
    return candidates, pad(described, (0, FEATURES - described.shape[2]))
