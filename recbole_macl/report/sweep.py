"""A swept setting against the score, like the paper's sensitivity figures."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from recbole_macl.evaluation.outcomes import Contest
from recbole_macl.evaluation.significance import margin_over_seeds
from recbole_macl.report.accuracy import AT_20
from recbole_macl.report.plots import colour, plain_text
from recbole_macl.report.tables import Cell, Table, paper_name
from recbole_macl.settings.entrants import Entrant


def swept_setting(contest: Contest) -> str:
    """Its name, or nothing."""
    return max(run.entrant.swept for run in contest.outcomes)


def _scores(contest: Contest, entrant: Entrant, metric: str) -> tuple[float, float, float]:
    """In percent: the mean on test, half the width of its interval, and the mean on validation."""
    test = contest.scores(entrant, metric).mean(0) * 100
    valid = np.mean([run.metrics["valid"][metric] for run in contest.finished[entrant]]) * 100
    return test.mean(), margin_over_seeds(test), float(valid)


def sweep_table(contest: Contest) -> Table:
    rows = []
    for entrant in contest.finished:
        row = [Cell(entrant.model + entrant.stages), Cell(entrant.value or "-")]
        for metric in AT_20:
            test, margin, valid = _scores(contest, entrant, metric)
            interval = f" ({test - margin:.2f} to {test + margin:.2f})" * (len(contest.finished[entrant]) > 1)
            row += [Cell(f"{valid:.2f}"), Cell(f"{test:.2f}{interval}")]
        rows.append(row)
    key = swept_setting(contest)
    columns = [f"{paper_name(metric)}, {split}" for metric in AT_20 for split in ("validation", "test")]
    note = "In percent, with 95% intervals over seeds where there are several. Choose a value by validation."
    return Table(f"Sensitivity to {key} on {contest.name}", ["Model", key, *columns], rows, note)


def _draw(axes: Any, contest: Contest, metric: str, colours: dict[str, Any]) -> None:
    """The values are evenly spaced, in the order given. A model that does not take the setting is a level line."""
    values = list(dict.fromkeys(run.entrant.value for run in contest.outcomes if run.entrant.swept))
    lines: dict[str, dict[int, tuple[float, float, float]]] = {}
    for entrant in contest.finished:
        places = [values.index(entrant.value)] if entrant.swept else range(len(values))
        line = lines.setdefault(entrant.model + entrant.stages, {})
        line |= dict.fromkeys(places, _scores(contest, entrant, metric))
    for name, line in lines.items():
        test, margin, valid = np.array(list(line.values())).T
        own = colours.setdefault(name, colour(len(colours)))
        axes.errorbar(list(line), test, margin, color=own, marker="o", capsize=3, label=plain_text(name))
        axes.plot(list(line), valid, color=own, linestyle="--", linewidth=1)
    axes.set_xticks(range(len(values)), values, parse_math=False, rotation=30 * (len("".join(values)) > 30))
    axes.set(title=plain_text(contest.name), xlabel=swept_setting(contest), ylabel=f"{paper_name(metric)} (%)")
    axes.spines[["top", "right"]].set_visible(False)


def sweep_plot(contests: list[Contest]) -> bytes:
    """A PNG file, with a row for each data set."""
    figure = Figure(figsize=(9, 0.6 + 2.8 * len(contests)), layout="constrained")
    colours: dict[str, Any] = {}
    for contest, row in zip(contests, figure.subplots(len(contests), len(AT_20), squeeze=False), strict=True):
        for metric, axes in zip(AT_20, row, strict=True):
            _draw(axes, contest, metric, colours)
    legend = {name: mark for axes in figure.axes for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(legend.values(), legend, loc="outside right center", frameon=False)
    figure.suptitle("Test, with 95% intervals over seeds (solid), and validation (dashed)", fontsize=10)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=150)
    return file.getvalue()
