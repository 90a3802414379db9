"""Each verb's result as text."""

from pathlib import Path
from typing import Any

from recbole_macl.cli.conversion import show_convert as show_convert
from recbole_macl.cli.terminal import show_table
from recbole_macl.report.tables import Cell, Table, paper_name

_NOT_SHARES = "averagepopularity", "shannonentropy"


def _show_scores(title: str, by_label: dict[str, dict[str, float]], note: str) -> None:
    names = sorted(next(iter(by_label.values())), key=lambda name: int(name.partition("@")[2]))
    rows = [
        [Cell(label), *(Cell(f"{scores[name] * (1 if name.startswith(_NOT_SHARES) else 100):.2f}") for name in names)]
        for label, scores in by_label.items()
        if scores
    ]
    show_table(Table(title, ["", *map(paper_name, names)], rows, note))


def show_train(run: Any) -> None:
    metrics = run.metrics
    content = f"with {' and '.join(metrics['modalities'])}" if metrics["modalities"] else "with no content"
    content += " (contrasting ID views)" if any(view.startswith("id_") for view in metrics["views"]) else ""
    content += ", reranked" * metrics.get("reranked", False) + ", without seen items" * metrics.get(
        "exclude_seen", False
    )
    refit = {
        False: "",
        True: ", refitted on train + validation",
        "all": ", refitted on all data, so there is no test score",
    }
    note = (
        f"In percent. Best epoch {metrics['best_epoch']}{refit[metrics['refit']]}. {metrics['seconds']['total']:.0f} s."
    )
    scores = {"validation": metrics["valid"], "test": metrics["test"]}
    _show_scores(f"{metrics['model']} on {metrics['dataset']}, {content}", scores, note)
    print(f"Run: {run.folder}")


def show_compare(comparison: Any) -> None:
    for table in comparison.tables:
        show_table(table)
    print(f"Report: {comparison.folder / 'report.html'}")


def show_tune(search: Any) -> None:
    statuses = [trial.status for trial in search.trials]
    print("Trials: " + ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses)))
    print("Winner: " + (", ".join(f"{key}={value}" for key, value in search.best.items()) or "the defaults") + "\n")
    show_train(search.run)
    print(f"Settings: {search.folder / 'best.yaml'}")


def show_recommend(result: Any) -> None:
    if hasattr(result, "output"):
        print(f"Wrote lists for {result.sessions:,} sessions to {result.output}.")
        if result.notes:
            print(
                f"{result.with_unknown:,} had unknown ids and {result.popular:,} got popular items: see {result.notes}."
            )
        return
    title = "Popular items, since the model knows none of the session's" if result.popular else "Recommendations"
    _show_list(title, result)


def show_similar(result: Any) -> None:
    if isinstance(result, Path):
        print(f"Wrote every item's similar items to {result}.")
    else:
        _show_list("Similar items", result)


def _show_list(title: str, result: Any) -> None:
    columns = {"rank": map(str, range(1, len(result) + 1)), "item": result, "title": result.titles}
    if result.reasons is not None:
        columns["reason"] = [reason.text for reason in result.reasons]
    columns["score"] = [f"{score:.4f}" for score in result.scores]
    rows = [list(map(Cell, row)) for row in zip(*columns.values(), strict=True)]
    note = result.unknown and f"Skipped unknown ids: {', '.join(result.unknown)}"
    show_table(Table(title, list(columns), rows, note), len(columns) - 1)


def show_evaluate(evaluation: Any) -> None:
    metrics = evaluation.metrics
    note = (
        f"In percent, of {metrics['cases']:,} targets. {metrics['unknown_targets']:,} are items that the run does not "
        f"know, and count as misses. {metrics['unknown_histories']:,} follow no known item, and got popular ones."
    )
    _show_scores(metrics["run"], {metrics["model"]: metrics["test"], "popularity": metrics["popularity"]}, note)
    if metrics["already_learnt"]:
        print(f"Warning: the run has learnt from {metrics['already_learnt']:,} of the targets, so it scores too well.")
    print(f"Metrics: {evaluation.folder / 'metrics.json'}")


def show_update(run: Any) -> None:
    facts = run.metrics
    for reason, count in facts["dropped"].items():
        print(f"Dropped {count:,} {reason}.")
    print(f"{facts['new_events']:,} events are new, and the run had {facts['old_events']:,} already.")
    print(f"Learnt from {facts['learnt_events']:,} events in {facts['learnt_sessions']:,} sessions.")
    lacking = f", {count:,} of them without content" if (count := facts["new_items_without_content"]) else ""
    print(f"Added {facts['new_items']:,} items{lacking}. {facts['waiting_items']:,} wait for more events.")
    print(f"Run: {run.folder}")


def show_serve(_: None) -> None:
    print("The server has stopped.")


def show_export(folder: Path) -> None:
    print(f"Wrote top.onnx, model.onnx and items.json to {folder}.")
