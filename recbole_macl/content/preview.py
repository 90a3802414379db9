"""A sheet of a few items under each technique, like the paper's Figure 4."""

import hashlib
import io
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from recbole_macl.content.encoding import Encoding, source_bytes, view_seed

_ITEMS = 3


def draw_preview(encodings: Sequence[tuple[Encoding, Sequence[str]]]) -> bytes:
    """A PNG of the very views that were encoded. Each encoding comes with its sources."""
    rows = [row for encoding, sources in encodings for row in _rows(encoding, sources)]
    columns = max(map(len, rows))
    figure = Figure(figsize=(2.6 * columns, 2.4 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, line in zip(rows, grid, strict=True):
        for (name, content), axes in zip(row.items(), line, strict=False):
            axes.set_title(name)
            if isinstance(content, str):
                text = textwrap.fill(textwrap.shorten(content, 300), 34)
                axes.text(0, 1, text, va="top", fontsize=9, parse_math=False)
            else:
                axes.imshow(content.permute(1, 2, 0).numpy())
    picture = io.BytesIO()
    figure.savefig(picture, dpi=90)
    return picture.getvalue()


def _rows(encoding: Encoding, sources: Sequence[str]) -> list[dict[str, Any]]:
    encoder: Any = encoding.encoder
    usable, _ = encoding.vectors(encoder.modality, list(encoding.keys[encoder.modality])[:: len(sources) // 200 + 1])
    rows = []
    for item in usable[:: len(usable) // _ITEMS or 1][:_ITEMS]:
        source = source_bytes(encoder.modality, sources[item])
        row = {"original": encoder.decode(source)}
        for technique in encoding.techniques:
            seed = view_seed(encoding.seed, technique.name, hashlib.sha256(source).digest())
            row[technique.name] = encoder.augment(technique, [row["original"]], [seed])[0]
        rows.append(row)
    return rows
