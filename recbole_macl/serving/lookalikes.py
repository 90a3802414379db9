"""The items whose text or photo is most like an item's own."""

import numpy as np
import torch

from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.hardware import rows_at_once
from recbole_macl.nn.top_k import top_items
from recbole_macl.ranking.lists import Filters, Lists
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.storage.stored_model import content_of


@torch.no_grad()
def lookalikes(pipeline: Pipeline, sessions: Sessions, k: int, filters: Filters, by: str) -> Lists:
    """For each session's first item, the k others of highest positive cosine. `content` averages the modalities."""
    content = content_of(pipeline)
    offered = ["content", *content.widths] if content else []
    if content is None or by not in offered:
        raise UserError(f"by={by}: this run can tell similar items by {' or '.join(['model', *offered])}.")
    vectors, modalities = (content.originals, len(content.widths)) if by == "content" else (content.modalities[by], 1)
    result = Lists(np.zeros((len(sessions), k), np.int64), np.zeros((len(sessions), k), np.float32))
    size = rows_at_once(len(vectors), vectors.device)
    for start in range(0, len(sessions), size):
        rows = np.arange(start, min(start + size, len(sessions)))
        items = torch.from_numpy(sessions.items[sessions.offsets[rows]]).to(vectors.device)
        cosines = (vectors[items] @ vectors.T / modalities).scatter_(1, items[:, None], 0)
        if filters.everywhere is not None:
            cosines.masked_fill_(filters.everywhere, 0)
        if own := filters.take(rows).by_session:
            cosines[own.owners, own.items] = 0
        best, values = top_items(cosines.masked_fill_(cosines <= 0, -torch.inf), k)
        result.items[rows], result.scores[rows] = best.cpu().numpy(), values.cpu().numpy()
    return result
