"""Models that earlier releases stored, in today's layout. A migrated model gives the lists that it always gave."""

from typing import Any

from torch.nn.functional import pad

from recbole_macl.storage.checkpoints import Tensors


def migrate(weights: Tensors, settings: dict[str, Any], format_version: int) -> None:
    if format_version < 2 and "reranker.layers.0.weight" in weights:
        _macl_plus_from_1(weights, settings)


def _macl_plus_from_1(weights: Tensors, settings: dict[str, Any]) -> None:
    """It had one more age, used only in training. Its gate lacked a layer and six features, which zeros switch off."""
    for name in ("encoder.ages.weight", "repeat_by_age"):
        weights[name] = weights[name][:-1]
    first, bias, output = (weights.pop(f"reranker.layers.{name}") for name in ("0.weight", "0.bias", "2.weight"))
    weights |= {
        "reranker.mean": pad(weights["reranker.mean"], (0, 6)),
        "reranker.deviation": pad(weights["reranker.deviation"], (0, 6), value=1),
        "reranker.correction.first.weight": pad(first, (0, 6)),
        "reranker.correction.first.bias": bias,
        "reranker.correction.second.weight": bias.new_zeros(len(bias), len(bias)),
        "reranker.correction.second.bias": bias.new_zeros(len(bias)),
        "reranker.correction.output.weight": output,
    }
    settings |= {"lookalikes": 0, "tail_boost": 0.0}
