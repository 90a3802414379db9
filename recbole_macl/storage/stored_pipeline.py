"""The stages of a pipeline that follow its scorer, as named tensors and plain data."""

from typing import Any

import numpy as np

from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.ranking.co_visitation import CoVisitation
from recbole_macl.ranking.content_neighbours import ContentNeighbours
from recbole_macl.ranking.knowledge import Knowledge
from recbole_macl.ranking.pipeline import Reranking
from recbole_macl.ranking.popularity import Popularity
from recbole_macl.ranking.reranker import Reranker
from recbole_macl.storage.checkpoints import Tensors, prefixed, section


def blank_views(widths: dict[str, int], items: int) -> dict[str, np.ndarray]:
    """Views of the right shapes that take no memory, for a module whose weights are about to be loaded."""
    return {view: np.broadcast_to(np.float32(0), (items, width)) for view, width in widths.items()}


def pack(stages: Reranking, scorer: Scorer) -> tuple[Tensors, dict[str, Any]]:
    known = stages.known
    is_shared = Ability.CONTENT in scorer.abilities and known.content is scorer.content
    tensors = (
        prefixed("popularity", known.popularity.tensors())
        | prefixed("co_visitation", known.co_visitation.tensors())
        | prefixed("reranker", stages.reranker.state_dict())
        | prefixed("content", {} if is_shared else known.content.state_dict())
    )
    for modality, table in known.neighbours.items():
        tensors |= prefixed(f"neighbours/{modality}", table.tensors())
    facts = {
        "retrievers": stages.retrievers,
        "features": stages.reranker.names,
        "tail_boost": stages.tail_boost,
        "scorer_places": stages.scorer_places,
        "timed": known.timed,
        "event_types": known.event_types,
        "neighbours": list(known.neighbours),
        "own_content": None if is_shared else known.content.widths,
    }
    return tensors, facts


def unpack(stored: Tensors, facts: dict[str, Any], scorer: Scorer) -> Reranking:
    """The scorer must be loaded, and on its device."""
    tensors = {name: tensor.to(scorer.device, copy=True) for name, tensor in stored.items()}
    if facts["own_content"] is None:
        content = scorer.content
    else:
        content = FrozenContent(blank_views(facts["own_content"], scorer.n_items - 1), scorer.n_items)
        content.to(scorer.device).load_state_dict(section("content", tensors))
    known = Knowledge(
        Popularity(**section("popularity", tensors)),
        CoVisitation(**section("co_visitation", tensors)),
        content,
        {name: ContentNeighbours(**section(f"neighbours/{name}", tensors)) for name in facts["neighbours"]},
        facts["timed"],
        tuple(facts["event_types"]),
    )
    weights = section("reranker", tensors)
    reranker = Reranker(facts["features"], len(weights["first.bias"])).to(scorer.device).requires_grad_(False)
    reranker.load_state_dict(weights)
    return Reranking(known, facts["retrievers"], reranker, facts["tail_boost"], facts["scorer_places"])
