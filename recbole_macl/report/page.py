"""report.html: one page that needs no other file and no network."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader
from PIL import Image

from recbole_macl.content.photos import decode_photo
from recbole_macl.evaluation.outcomes import Contest
from recbole_macl.report import plots
from recbole_macl.report.summary import Sliced, display_name
from recbole_macl.report.tables import Table

_SESSIONS, _PICKS, _HISTORY, _THUMBNAIL = 4, 5, 5, 112


def _data_url(content: bytes | None, kind: str = "svg+xml") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}" if content else ""


def _thumbnail(path: str) -> str:
    """Empty where the photo has gone or is broken."""
    pixels = decode_photo(Path(path).read_bytes(), _THUMBNAIL) if Path(path).is_file() else None
    if pixels is None:
        return ""
    file = io.BytesIO()
    Image.fromarray(pixels.permute(1, 2, 0).numpy()).save(file, "JPEG", quality=80)
    return _data_url(file.getvalue(), "jpeg")


def _samples(contest: Contest) -> list[dict[str, Any]]:
    """Test sessions drawn at random, not picked for their hits."""
    test, catalogue = contest.test.rows, contest.dataset.catalogue

    @cache
    def card(item: int) -> dict[str, str]:
        name = catalogue.ids[item - 1]
        return {
            "id": name,
            "title": catalogue.titles[item - 1] or name,
            "photo": _thumbnail(catalogue.images[item - 1]),
        }

    samples = []
    for row in np.random.default_rng(0).permutation(len(test))[:_SESSIONS]:
        *history, target = test.items[test.offsets[row] : test.offsets[row + 1]].tolist()
        lists = {display_name(runs[0]): runs[0].lists[row].tolist() for runs in contest.finished.values()}
        picks = [
            {
                "model": model,
                "cards": [card(item) for item in items[:_PICKS] if item],
                "rank": target in items and items.index(target) + 1,
            }
            for model, items in lists.items()
        ]
        samples.append(
            {
                "id": test.ids[row],
                "history": list(map(card, history[-_HISTORY:])),
                "target": card(target),
                "picks": picks,
            }
        )
    return samples


def render_page(
    opening: list[Table], sweep: bytes | None, parts: list[tuple[Contest, list[Table], list[Sliced]]]
) -> str:
    sections = [
        {
            "name": contest.name,
            "tables": tables,
            "slices": [{"table": one.table(), "plot": _data_url(plots.slice_plot(one))} for one in sliced],
            "curves": _data_url(plots.learning_curves(contest)),
            "weights": _data_url(plots.weight_spread(contest)),
            "samples": _samples(contest),
        }
        for contest, tables, sliced in parts
    ]
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    return templates.get_template("page.html.j2").render(
        opening=opening, sweep=_data_url(sweep, "png"), sections=sections
    )
