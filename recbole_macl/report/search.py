"""The files that describe a search."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from recbole_macl.cluster.journal import Trial
from recbole_macl.files import replacing, write_text
from recbole_macl.report.tables import as_csv, paper_name
from recbole_macl.settings.space import Dimension


def write_search(folder: Path, trials: list[Trial], space: dict[str, Dimension], metric: str) -> None:
    """trials.csv, and trials.png with the validation score against each setting."""
    rows = [
        {"trial": number, **trial.point, "hit@20": None, "mrr@20": None}
        | (trial.curve[-1] if trial.curve and trial.status != "failed" else {})
        | {"status": trial.status, "epochs_run": len(trial.curve), "seconds": trial.seconds, "error": trial.error}
        for number, trial in enumerate(trials, 1)
    ]
    write_text(folder / "trials.csv", as_csv(rows))
    scored = [trial for trial in trials if trial.curve and trial.status != "failed"]
    if not (space and scored):
        return
    columns, lines = min(3, len(space)), math.ceil(len(space) / 3)
    figure = Figure(figsize=(1 + 3.4 * columns, 0.4 + 2.8 * lines), layout="constrained")
    for index, (key, dimension) in enumerate(space.items(), 1):
        axes = figure.add_subplot(lines, columns, index)
        for label, colour, finished in (("finished", "tab:blue", True), ("stopped early", "silver", False)):
            group = [trial for trial in scored if (trial.status == "finished") == finished]
            values = [trial.point[key] for trial in group]
            places = list(map(dimension.values.index, values)) if dimension.kind == "choice" else values
            axes.scatter(places, [trial.curve[-1][metric] * 100 for trial in group], color=colour, label=label)
        if dimension.kind == "choice":
            axes.set_xticks(range(len(dimension.values)), list(map(str, dimension.values)), parse_math=False)
        elif dimension.kind == "loguniform":
            axes.set_xscale("log")
        axes.set(xlabel=key, ylabel=f"validation {paper_name(metric)}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    with replacing(folder / "trials.png") as draft:
        figure.savefig(draft, dpi=110)
