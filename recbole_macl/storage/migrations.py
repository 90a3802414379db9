"""Models that earlier releases stored, in today's layout. A migrated model ranks as it always did."""

from typing import Any

import torch

from recbole_macl.data.atomic_format import MODALITIES
from recbole_macl.models.macl.model import MACL
from recbole_macl.models.scorer import Scorer
from recbole_macl.nn.borrowing import Borrowing
from recbole_macl.ranking.content_neighbours import ContentNeighbours
from recbole_macl.storage.checkpoints import Tensors, prefixed, section

# The inputs of version 2's reranker, in order. Three for each modality followed.
_FEATURES_OF_2 = (
    "log_probability co_visits co_visits_discounted co_visits_recent co_visits_last follows_last follows_recent "
    "co_visits_squared co_visits_certain co_visited_items times_seen is_last popularity recent_popularity "
    "newest_popularity repeat_rate likeness_mean likeness_last history_length history_popularity best_log_probability"
).split()


def migrate(tensors: Tensors, facts: dict[str, Any], format_version: int, model_class: type) -> None:
    """In place."""
    if format_version < 2 and "model/reranker.layers.0.weight" in tensors:
        _macl_plus_from_1(tensors, facts["settings"])
    if format_version < 3:
        _from_2(tensors, facts, model_class)


def _macl_plus_from_1(tensors: Tensors, settings: dict[str, Any]) -> None:
    """It had one more age, used only in training. Its reranker lacked a layer, which zeros switch off."""
    for name in ("model/encoder.ages.weight", "model/repeat_by_age"):
        tensors[name] = tensors[name][:-1]
    first, bias, output = (tensors.pop(f"model/reranker.layers.{name}") for name in ("0.weight", "0.bias", "2.weight"))
    layers = {
        "first.weight": first,
        "first.bias": bias,
        "second.weight": bias.new_zeros(len(bias), len(bias)),
        "second.bias": bias.new_zeros(len(bias)),
        "output.weight": output,
    }
    tensors |= {f"model/reranker.correction.{name}": weight for name, weight in layers.items()}
    settings |= {"lookalikes": 0, "tail_boost": 0.0}


def _from_2(tensors: Tensors, facts: dict[str, Any], model_class: type) -> None:
    """Only MACLPlus had a reranker, inside the model. A class that is no Scorer was stored without its wrapper."""
    weights = section("model", tensors)
    for name in weights:
        del tensors[f"model/{name}"]
    facts |= {"exclude_seen": facts["settings"]["exclude_seen"], "exclude_last": False, "reranking": None}
    if issubclass(model_class, MACL):  # No item borrowed from others.
        weights |= {f"borrowing.{name}": empty for name, empty in Borrowing().state_dict().items()}
    if not issubclass(model_class, Scorer):
        weights = {f"model.{name}": weight for name, weight in weights.items()}
    elif "evidence.pairs" in weights:
        weights["encoder.temperature"] = torch.tensor(facts["settings"]["temperature"])
        if weights["gated"]:
            tensors |= prefixed("reranking", _reranking_from_2(weights, facts))
        weights = {k: v for k, v in weights.items() if not k.startswith(("evidence.", "reranker.", "gated"))}
    tensors |= prefixed("model", weights)


def _reranking_from_2(weights: Tensors, facts: dict[str, Any]) -> Tensors:
    settings, widths = facts["settings"], {name: facts["views"][name] for name in MODALITIES if name in facts["views"]}
    searched = list(widths) if settings["lookalikes"] else []
    names = _FEATURES_OF_2 + [
        f"{name}_{kind}" for name in searched for kind in ("neighbour", "twin", "neighbour_recent")
    ]
    # A feature that the data set lacked was always 0.
    columns = [at for at, name in enumerate(names) if widths or not name.startswith("likeness")]
    reranker = {k.removeprefix("reranker.correction."): v for k, v in weights.items() if ".correction." in k}
    reranker |= {name: weights[f"reranker.{name}"][columns] for name in ("mean", "deviation")}
    reranker |= {"first.weight": reranker["first.weight"][:, columns], "trust": torch.ones(())}
    tensors = prefixed("reranker", reranker) | _counts_from_2(weights)
    for name, vectors in zip(searched, weights["content.originals"].split([*widths.values()] or [0], 1), strict=False):
        tensors |= prefixed(f"neighbours/{name}", ContentNeighbours.of(vectors, settings["lookalikes"]).tensors())
    facts["reranking"] = {
        "retrievers": ["seen_items", "co_visited", "content_neighbours", "popular"],
        "features": [names[at] for at in columns],
        "tail_boost": settings["tail_boost"],
        "scorer_places": 64,
        "timed": False,
        "event_types": [],
        "neighbours": searched,
        "own_content": None,
    }
    return tensors


def _counts_from_2(weights: Tensors) -> Tensors:
    """Counts were stored as logarithms, and as shares of an item's sessions plus 2."""
    logs = weights["evidence.facts"]
    sessions = logs[:, 0].expm1().round()
    pairs = (weights["evidence.pairs"].float() * (sessions + 2)[:, None, None]).unbind(2)
    co_visitation = dict(zip(("together", "discounted", "follows"), pairs, strict=True))
    co_visitation |= {name: torch.zeros(pairs[0].shape) for name in ("after", "before")}  # Its reranker reads neither.
    popularity = {
        "sessions": sessions,
        "repeats": logs[:, 3] * (sessions + 2),
        "recent": logs[:, 1:3].expm1(),
        "by_clock": torch.zeros(len(logs), 2),
        "total": (sessions.sum() / 2).long(),  # It was not stored. It only says how fast later sessions age these.
        "now": torch.tensor(0),
    }
    co_visitation["items"] = weights["evidence.companions"]
    return prefixed("popularity", popularity) | prefixed("co_visitation", co_visitation)
