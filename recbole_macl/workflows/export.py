"""``export``: a trained run as ONNX, with its id map."""

from pathlib import Path
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.files import read_json, replacing_folder, write_json
from recbole_macl.settings.serve import ExportSettings
from recbole_macl.workflows.listing import load_with_new_items

_SCORES, _TOP, _ITEMS = "model.onnx", "top.onnx", "items.json"


def export(**given: Any) -> Path:
    """Write top.onnx, model.onnx and items.json, and return their folder."""
    settings = ExportSettings.resolve(given)
    folder = settings.output or settings.run / "onnx"
    if folder.is_file() or (any(folder.glob("*")) and not _is_export(folder)):
        raise UserError(f"{folder} holds more than an earlier export. Choose another --output.")
    recommender = load_with_new_items(settings.run, settings, use_gpu=False)

    from recbole_macl.models.scorer import Ability
    from recbole_macl.serving.onnx_export import write_scores, write_top

    pipeline = recommender.snapshot.pipeline
    if Ability.EXPORT not in pipeline.scorer.abilities:
        raise UserError(
            f"{recommender.settings.model} cannot be exported. MACL, MACLPlus, SASRec and the models built on them can."
        )
    with replacing_folder(folder) as draft:
        write_scores(pipeline, draft / _SCORES)
        write_top(pipeline, settings.k, draft / _TOP)
        # An item's or a type's number is its place in these lists. Place 0 is the padding.
        facts = {
            "max_length": pipeline.scorer.max_seq_length,
            "collapse_repeats": pipeline.exclude_last,
            "event_types": [None, *recommender.snapshot.vocabulary.event_types],
            "ids": [None, *recommender.ids],
            "titles": [None, *recommender.titles],
        }
        write_json(draft / _ITEMS, facts)
    return folder


def _is_export(folder: Path) -> bool:
    """A user's own files may have these names too, so the id map must be one of ours."""
    names = {path.name for path in folder.glob("*")}
    if not {_SCORES, _ITEMS} <= names <= {_SCORES, f"{_SCORES}.data", _TOP, f"{_TOP}.data", _ITEMS}:
        return False
    facts = read_json(folder / _ITEMS)
    return isinstance(facts, dict) and {"max_length", "ids", "titles"} <= facts.keys()
