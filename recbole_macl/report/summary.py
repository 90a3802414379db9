"""A comparison's rows, times and slices."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recbole_macl.evaluation.outcomes import HEADLINE, Contest, Outcome, is_ours
from recbole_macl.evaluation.significance import intervals
from recbole_macl.evaluation.slices import slices
from recbole_macl.report.tables import Cell, Table, paper_name, place_in


def display_name(run: Outcome) -> str:
    name = run.entrant.model
    name = {"UniSRec": "UniSRec (not pre-trained)", "SRGNN": "SR-GNN"}.get(name, name) + run.entrant.variant
    if run.error:
        return name
    if is_ours(name) and not run.metrics["modalities"]:
        name += " (no content)"
    if run.entrant.stages and run.entrant.rerank and not run.metrics["reranked"]:
        name += " (too few sessions to fit it)"
    return name


def result_row(contest: Contest, run: Outcome) -> dict[str, Any]:
    row = {"dataset": contest.name, "model": run.settings.model, "seed": run.settings.seed} | dict.fromkeys(HEADLINE)
    variant = {"rerank": run.entrant.rerank} | ({run.entrant.swept: run.entrant.value} if run.entrant.swept else {})
    if run.error:
        return row | variant | {"status": "failed", "error": run.error}
    seconds, non_repeats = run.metrics["seconds"], contest.non_repeats
    return (
        row
        | variant
        | run.metrics["test"]
        | {f"non_repeat_{m}": contest.credit(run, m)[non_repeats].mean() for m in HEADLINE if non_repeats.any()}
        | {f"valid_{name}": value for name, value in run.metrics["valid"].items()}
        | {
            "coverage@20": len(np.unique(run.lists[run.lists > 0])) / len(contest.dataset.catalogue),
            "best_epoch": run.metrics["best_epoch"],
            "epoch_seconds": float(np.mean(seconds["train_epochs"])),
            "total_seconds": seconds["total"],
            "test_seconds": seconds["test"],
            "modalities": " ".join(run.metrics["modalities"]),
            "run": "/".join(run.folder.parts[-3:]),
            "status": "ok",
            "error": "",
        }
    )


def cost_table(contest: Contest) -> Table:
    """The paper's Table 4, and catalogue coverage."""
    formats = {
        "epoch_seconds": "{:.1f}",
        "best_epoch": "{:.1f}",
        "total_seconds": "{:.0f}",
        "test_seconds": "{:.2f}",
        "coverage@20": "{:.1%}",
    }
    rows = []
    for runs in contest.finished.values():
        results = [result_row(contest, run) for run in runs]
        means = [shape.format(np.mean([result[key] for result in results])) for key, shape in formats.items()]
        rows.append([Cell(display_name(runs[0])), *map(Cell, means)])
    columns = ["Model", "Epoch (s)", "Best epoch", "Whole run (s)", "Inference (s)", "Coverage@20"]
    note = "Inference ranks the whole test set. Coverage is the share of the catalogue that is in some top 20."
    return Table(f"Time and coverage on {contest.name}", columns, rows, note)


@dataclass(frozen=True)
class Sliced:
    """One metric, in percent, for each model on each slice of one kind."""

    title: str
    labels: list[str]
    # Model -> [slices, 3]: the mean and the ends of its 95% interval.
    values: dict[str, np.ndarray]

    def table(self) -> Table:
        rows = [
            [Cell(model)]
            + [
                Cell(
                    f"{mean:.1f} ({low:.1f} to {high:.1f})",
                    place_in(mean, [other[at, 0] for other in self.values.values()]),
                )
                for at, (mean, low, high) in enumerate(values)
            ]
            for model, values in self.values.items()
        ]
        return Table(self.title, ["Model", *self.labels], rows, "With 95% intervals over sessions and seeds.")


def sliced_scores(contest: Contest) -> list[Sliced]:
    results = []
    kinds = slices(contest.test.rows, contest.training_counts) if contest.finished else {}
    for metric in ("hit@20", "mrr@20"):
        scores = [contest.scores(model, metric) * 100 for model in contest.finished]
        for kind, masks in kinds.items():
            parts = [([table[mask] for table in scores], contest.test.sessions[mask]) for mask in masks.values()]
            values = np.array(
                [
                    [(t.mean(), *ends) for t, ends in zip(part, intervals(part, sessions), strict=True)]
                    for part, sessions in parts
                ]
            )
            labels = [f"{name} (n = {mask.sum():,})" for name, mask in masks.items()]
            by_model = {display_name(runs[0]): values[:, at] for at, runs in enumerate(contest.finished.values())}
            results.append(Sliced(f"{paper_name(metric)} by {kind} on {contest.name}", labels, by_model))
    return results
