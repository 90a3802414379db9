"""Each verb's result as text."""

from pathlib import Path
from typing import Any

from recbole_macl.cli.conversion import show_convert as show_convert
from recbole_macl.cli.terminal import show_table
from recbole_macl.report.tables import Cell, Table, paper_name

_NOT_SHARES = "averagepopularity", "shannonentropy"


def show_train(run: Any) -> None:
    metrics = run.metrics
    names = sorted(metrics["valid"], key=lambda name: int(name.partition("@")[2]))
    rows = [
        [Cell(label), *(Cell(f"{scores[name] * (1 if name.startswith(_NOT_SHARES) else 100):.2f}") for name in names)]
        for label, scores in (("validation", metrics["valid"]), ("test", metrics["test"]))
        if scores
    ]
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
    show_table(
        Table(f"{metrics['model']} on {metrics['dataset']}, {content}", ["", *map(paper_name, names)], rows, note)
    )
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
    rows = [
        [Cell(str(rank)), Cell(item), Cell(title), Cell(f"{score:.4f}")]
        for rank, (item, title, score) in enumerate(zip(result, result.titles, result.scores, strict=True), 1)
    ]
    title = "Popular items, since the model knows none of the session's" if result.popular else "Recommendations"
    show_table(
        Table(
            title,
            ["rank", "item", "title", "score"],
            rows,
            result.unknown and f"Skipped unknown ids: {', '.join(result.unknown)}",
        ),
        3,
    )


def show_export(folder: Path) -> None:
    print(f"Wrote top.onnx, model.onnx and items.json to {folder}.")
