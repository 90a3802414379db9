"""From scores to lists: the one ranking behind evaluation and recommendation."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.data.transform import InverseItemSequence
from torch import Tensor

from recbole_macl.adapt.config import FIELD_NAMES, Config
from recbole_macl.data.batches import Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.models.largest import largest
from recbole_macl.progress import progress_bar
from recbole_macl.settings.train import TrainSettings

_SCORES_AT_ONCE = 1 << 26


def top_items(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k best columns of each row and their scores, best first. Of equal scores the lower column wins.

    A score of minus infinity rules an item out. Where fewer than k are left, the row ends in item 0.
    """
    count = scores.shape[1]
    values, items = largest(scores, min(k + 1, count))
    if not (values[:, 0] < torch.inf).all():  # topk puts NaN first.
        raise UserError("The model gave NaN or infinite scores. If training diverged, lower --learning_rate.")
    tied = ((values[:, 1:] == values[:, :-1]) & (values[:, 1:] > -torch.inf)).any(1).nonzero()[:, 0]
    values, items = values[:, :k], items[:, :k]
    if len(tied):
        rows, lowest = scores[tied], values[tied, -1:]
        earliness = torch.arange(count, 0, -1, dtype=torch.int32, device=scores.device)
        priority = torch.where(rows > lowest, count + 1, (rows == lowest) * earliness)
        chosen = priority.topk(values.shape[1], sorted=False).indices.sort().values
        items[tied] = chosen.gather(1, rows.gather(1, chosen).argsort(dim=1, descending=True, stable=True))
    items = items * (values > -torch.inf)
    if items.shape[1] == k:
        return items, values
    short = (0, k - items.shape[1])
    return torch.nn.functional.pad(items, short), torch.nn.functional.pad(values, short, value=-torch.inf)


def examples_for(model: Any, sessions: Sessions, settings: TrainSettings, prefixes: bool = False) -> Examples:
    """Only a model that says so gets histories narrower than MAX_ITEM_LIST_LENGTH."""
    return Examples(sessions, prefixes, settings.MAX_ITEM_LIST_LENGTH, not getattr(model, "any_width", False))


@torch.no_grad()
def rank(
    model: Any,
    sessions: Sessions,
    settings: TrainSettings,
    k: int,
    exclude_seen: bool,
    ruled_out: Tensor | None = None,
    show: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Items and scores, each [sessions, k], for each session without its last item. The model must be in eval mode."""
    size = max(1, min(settings.eval_batch_size, _SCORES_AT_ONCE // model.n_items))
    examples = examples_for(model, sessions, settings)
    items, values = np.empty((len(sessions), k), np.int64), np.empty((len(sessions), k), np.float32)
    with progress_bar("Ranking", len(sessions), show) as advance:
        for start in range(0, len(sessions), size):
            rows = np.arange(start, min(start + size, len(sessions)))
            scores = _scores(model, examples.batch(rows).to(model.device))
            scores[:, 0] = -torch.inf
            if exclude_seen:  # All of them, also those too old for the model to see.
                part = sessions.take(rows)
                seen = np.delete(np.arange(len(part.items)), part.offsets[1:] - 1)
                scores[part.owners[seen], part.items[seen]] = -torch.inf
            if ruled_out is not None:
                scores.masked_fill_(ruled_out, -torch.inf)
            items[rows], values[rows] = (best.cpu().numpy() for best in top_items(scores, k))
            advance(len(rows))
    return items, values


def _scores(model: Any, batch: Interaction) -> Tensor:
    batch["item_id"] = torch.zeros_like(batch["item_id"])  # No model can use the target by mistake.
    if hasattr(model, "INVERSE_ITEM_SEQ"):  # SHAN alone needs RecBole's transform to score.
        batch = InverseItemSequence(Config(FIELD_NAMES))(None, batch).to(model.device)
    scores = model.full_sort_predict(batch).reshape(len(batch), model.n_items).float()
    # A view may share its memory with the model's weights, and the caller writes to it.
    return scores.clone() if scores._base is not None and not getattr(model, "any_width", False) else scores
