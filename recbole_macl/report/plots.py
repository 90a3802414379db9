"""The plots of a comparison, each as the bytes of an SVG file."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from recbole_macl.evaluation.outcomes import Contest
from recbole_macl.report.summary import Sliced, display_name

# The strong colours first, then their pale twins.
_COLOURS = [matplotlib.colormaps["tab20"](index) for index in [*range(0, 20, 2), *range(1, 20, 2)]]


def colour(index: int) -> Any:
    return _COLOURS[index % len(_COLOURS)]


def plain_text(text: str) -> str:
    return text.replace("$", r"\$")  # Or matplotlib would read mathematics.


def _new_axes(title: str) -> Any:
    axes = Figure(figsize=(9, 3.4), layout="constrained").subplots()
    axes.set_title(plain_text(title), loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
    return axes


def _svg(axes: Any) -> bytes:
    if axes.get_legend_handles_labels()[0]:
        axes.figure.legend(loc="outside right center", frameon=False, fontsize=8)
    file = io.BytesIO()
    axes.figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def slice_plot(sliced: Sliced) -> bytes:
    axes, width = _new_axes(sliced.title), 0.85 / len(sliced.values)
    places = np.arange(len(sliced.labels))
    for index, (model, values) in enumerate(sliced.values.items()):
        errors = np.abs(values[:, 1:] - values[:, :1]).T
        centres = places + (index + 0.5) * width - 0.425
        axes.bar(
            centres,
            values[:, 0],
            width,
            yerr=errors,
            color=colour(index),
            label=plain_text(model),
            error_kw={"lw": 0.7},
        )
    axes.set_xticks(places, [label.replace(" (", "\n(") for label in sliced.labels])
    axes.set_ylabel("%")
    return _svg(axes)


def learning_curves(contest: Contest) -> bytes:
    axes = _new_axes("Validation Prec@20 after each epoch, a line a seed")
    for index, runs in enumerate(contest.finished.values()):
        for run in runs:
            scores = [epoch["valid"]["hit@20"] * 100 for epoch in run.history]
            label = plain_text(display_name(run)) if run is runs[0] else None
            axes.plot(range(1, len(scores) + 1), scores, marker="o", markersize=3, color=colour(index), label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="epoch", ylabel="%")
    return _svg(axes)


def weight_spread(contest: Contest) -> bytes | None:
    """The adaptive weights at the last step of each first seed's best epoch, if any model has them."""
    boxes = []
    for entrant, (run, *_) in contest.finished.items():
        for level, spread in run.history[run.metrics["best_epoch"] - 1].get("adaptive_weights", {}).items():
            box = dict(zip(("whislo", "q1", "med", "q3", "whishi"), spread["quantiles"], strict=True))
            boxes.append(box | {"label": f"{plain_text(str(entrant))}\n{level}s\nr = {spread['correlation']:.2f}"})
    if not boxes:
        return None
    axes = _new_axes("Adaptive weights, 5th to 95th percentile; r is their correlation with the loss")
    axes.bxp(boxes, showfliers=False)
    axes.axhline(1, color="grey", lw=0.7)
    return _svg(axes)
