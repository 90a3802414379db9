"""The figures of a comparison, as tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recbole_macl.evaluation.outcomes import HEADLINE, Contest, Outcome, is_ours
from recbole_macl.evaluation.significance import holm, intervals, paired_p_values
from recbole_macl.evaluation.slices import slices
from recbole_macl.report.tables import Cell, Table, paper_name

LEVEL = 0.01  # The paper's.
PValues = dict[tuple[str, str, str], float]  # By data set, model and metric.


def display_name(run: Outcome) -> str:
    model = run.settings.model
    if is_ours(model) and not run.error and not run.metrics["modalities"]:
        return f"{model} (no content)"
    return {"UniSRec": "UniSRec (not pre-trained)", "SRGNN": "SR-GNN"}.get(model, model)


def result_row(contest: Contest, run: Outcome) -> dict[str, Any]:
    row = {"dataset": contest.name, "model": run.settings.model, "seed": run.settings.seed} | dict.fromkeys(HEADLINE)
    if run.error:
        return row | {"status": "failed", "error": run.error}
    seconds = run.metrics["seconds"]
    return (
        row
        | run.metrics["test"]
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


def corrected_p_values(contests: list[Contest]) -> PValues:
    """Every model against its data set's reference, corrected over the whole comparison."""
    raw: PValues = {}
    for contest in contests:
        others = [model for model in contest.finished if model != contest.reference]
        for metric in HEADLINE if others and contest.reference else ():
            tables = [contest.scores(model, metric) for model in (str(contest.reference), *others)]
            keys = [(contest.name, model, metric) for model in others]
            raw.update(zip(keys, paired_p_values(tables[0], tables[1:], contest.test.sessions), strict=True))
    return dict(zip(raw, holm(list(raw.values())), strict=True))


def _place(value: float, column: list[float]) -> int:
    better = len({round(other, 9) for other in column if other > value + 1e-9})
    return better + 1 if better < 2 and len(column) > better + 1 else 0


def accuracy_table(contest: Contest, p_values: PValues) -> Table:
    """The paper's Table 2."""
    scores = {m: {model: contest.scores(model, m).mean(0) * 100 for model in contest.finished} for m in HEADLINE}
    rows = []
    for model, first in {run.settings.model: run for run in contest.outcomes}.items():
        row = [Cell(display_name(first))]
        for metric in HEADLINE:
            if model not in contest.finished:
                row.append(Cell("failed"))
                continue
            values = scores[metric][model]
            spread = f" ± {values.std(ddof=1):.2f}" if len(values) > 1 else ""
            star = "*" if p_values.get((contest.name, model, metric), 1) < LEVEL else ""
            row.append(
                Cell(
                    f"{values.mean():.2f}{spread}{star}",
                    _place(values.mean(), [v.mean() for v in scores[metric].values()]),
                )
            )
        rows.append(row)
    reference = contest.reference
    for model in contest.finished:
        if is_ours(model) and reference and model != reference:
            pairs = [
                (scores[m][model].mean(), scores[m][reference].mean(), p_values[contest.name, model, m])
                for m in HEADLINE
            ]
            gains = [
                f"{ours / base - 1:+.1%} (p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})" if base else "-"
                for ours, base, p in pairs
            ]
            rows.append([Cell(f"{model} over {reference}"), *map(Cell, gains)])
    seeds = len({run.settings.seed for run in contest.outcomes})
    rows_scored, sessions = len(contest.test.rows), len(contest.dataset.test)
    prefixes = f"all {rows_scored:,} prefixes of " if rows_scored != sessions else ""
    note = f"Test scores in percent on {prefixes}{sessions:,} sessions, "
    note += (
        f"mean ± standard deviation of {seeds} seeds."
        if seeds > 1
        else "one seed, so the tests leave out how seeds vary."
    )
    if reference and len(contest.finished) > 1:
        why = "" if is_ours(reference) else ", the best baseline on validation"
        note += (
            f" * differs from {reference}{why} (p < {LEVEL}, paired bootstrap over sessions and seeds, Holm-corrected)."
        )
    failures = {run.settings.model: run.error for run in contest.outcomes if run.error}
    note += "".join(f" {model} failed: {error}" for model, error in failures.items())
    return Table(f"Accuracy on {contest.name}", ["Model", *map(paper_name, HEADLINE)], rows, note)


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
                    _place(mean, [other[at, 0] for other in self.values.values()]),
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
