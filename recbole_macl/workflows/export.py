"""``export``: a trained MACL as ONNX, with its id map."""

from pathlib import Path
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.files import replacing_folder, write_json
from recbole_macl.settings.serve import ExportSettings
from recbole_macl.workflows.recommend import load_with_new_items

_GRAPH, _ITEMS = "model.onnx", "items.json"


def export(**given: Any) -> Path:
    """Write model.onnx and items.json, and return their folder."""
    settings = ExportSettings.resolve(given)
    folder = settings.output or settings.run / "onnx"
    if folder.is_file() or {path.name for path in folder.glob("*")} - {_GRAPH, f"{_GRAPH}.data", _ITEMS}:
        raise UserError(f"{folder} holds more than an earlier export. Choose another --output.")
    recommender = load_with_new_items(settings, use_gpu=False)

    from recbole_macl.models.macl.model import MACL
    from recbole_macl.serving.onnx_export import write_onnx

    if type(recommender.model).full_sort_predict is not MACL.full_sort_predict or not isinstance(
        recommender.model, MACL
    ):
        raise UserError(f"Only MACL and its variants can be exported, not {recommender.settings.model}.")
    with replacing_folder(folder) as draft:
        write_onnx(recommender.model, draft / _GRAPH)
        # An item's number is its place in these lists. Place 0 is the padding.
        items = {"ids": [None, *recommender.ids], "titles": [None, *recommender.titles]}
        write_json(draft / _ITEMS, {"max_length": recommender.model.max_seq_length} | items)
    return folder
