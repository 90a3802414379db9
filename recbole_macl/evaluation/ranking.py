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
from recbole_macl.hardware import rows_at_once
from recbole_macl.nn.largest import largest
from recbole_macl.progress import progress_bar
from recbole_macl.settings.train import TrainSettings


def top_items(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k best columns of each row and their scores, best first. Of equal scores the lower column wins.

    A score of minus infinity rules an item out. Where fewer than k are left, the row ends in item 0.
    """
    count = scores.shape[1]
    values, items = largest(scores, min(k + 1, count))
    if not (values[:, 0] < torch.inf).all():  # topk puts NaN first.
        raise UserError("The model gave NaN or infinite scores. If training diverged, lower --learning_rate.")
    ties = (values[:, 1:] == values[:, :-1]) & (values[:, 1:] > -torch.inf)
    values, items = values[:, :k], items[:, :k]
    if ties.any():
        items = items.sort().values
        items = items.gather(1, scores.gather(1, items).argsort(dim=1, descending=True, stable=True))
        if len(rows := ties[:, k - 1 :].nonzero()[:, 0]):  # The last places are contested by items outside the list.
            lowest, earliness = values[rows, -1:], torch.arange(count, 0, -1, dtype=torch.int32, device=scores.device)
            earliest = largest(torch.where(scores[rows] == lowest, earliness, 0), k)[1]
            contested = values[rows] == lowest
            items[rows] = torch.where(contested, earliest.gather(1, (contested.cumsum(1) - 1).relu()), items[rows])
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
    size = min(settings.eval_batch_size, rows_at_once(model.n_items, model.device))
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
