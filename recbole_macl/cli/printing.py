"""Each verb's result as text."""

from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from recbole_macl.report.tables import Cell, Table, paper_name

_NOT_SHARES = "averagepopularity", "shannonentropy"


def _harmless(text: str) -> str:
    """A title must not steer the terminal."""
    return "".join(" " if ord(mark) < 32 or 127 <= ord(mark) < 160 else mark for mark in text)


def _show(table: Table, text_columns: int = 1) -> None:
    shown = TerminalTable(box=box.SIMPLE_HEAD, show_edge=False)
    for at, column in enumerate(table.columns):
        shown.add_column(Text(column), justify="left" if at < text_columns else "right", overflow="fold")
    for row in table.rows:
        shown.add_row(*(Text(_harmless(cell.text), {1: "bold", 2: "underline"}.get(cell.place, "")) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 10_000
    print(_harmless(table.title))
    console.print(shown)
    print(f"{_harmless(table.note)}\n" if table.note else "")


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
    refit = {
        False: "",
        True: ", refitted on train + validation",
        "all": ", refitted on all data, so there is no test score",
    }
    note = (
        f"In percent. Best epoch {metrics['best_epoch']}{refit[metrics['refit']]}. {metrics['seconds']['total']:.0f} s."
    )
    _show(Table(f"{metrics['model']} on {metrics['dataset']}, {content}", ["", *map(paper_name, names)], rows, note))
    print(f"Run: {run.folder}")


def show_convert(conversion: Any) -> None:
    facts = conversion.manifest
    items, sessions, events = facts["items"], facts["sessions"], facts["interactions"]
    cells = (
        f"{items:,}",
        f"{sessions:,}",
        f"{events:,}",
        f"{events / sessions:.2f}",
        f"{1 - events / sessions / items:.2%}",
    )
    splits = ", ".join(f"{count:,} {name}" for name, count in facts["splits"].items())
    _show(
        Table(
            conversion.folder.name,
            ["items", "sessions", "interactions", "avg. length", "sparsity"],
            [list(map(Cell, cells))],
        ),
        0,
    )
    print(f"Rows: {splits}.")
    for reason, count in facts.get("dropped", {}).items():
        print(f"Dropped {count:,} {reason}.")
    for modality, content in facts.get("content", {}).items():
        lacking = "".join(f"; {count:,}: {reason}" for reason, count in content["lacking"].items())
        print(f"{modality.capitalize()}: {content['items']:,} items{lacking}.")
    print(f"Views: {', '.join(facts['views']) or 'none'}.\nData set: {conversion.folder}")


def show_compare(comparison: Any) -> None:
    for table in comparison.tables:
        _show(table)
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
    _show(
        Table(
            title,
            ["rank", "item", "title", "score"],
            rows,
            result.unknown and f"Skipped unknown ids: {', '.join(result.unknown)}",
        ),
        3,
    )


def show_export(folder: Path) -> None:
    print(f"Wrote model.onnx and items.json to {folder}.")
