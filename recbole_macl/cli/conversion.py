"""What ``convert`` read, kept and dropped, as text."""

import shlex
from typing import Any

from recbole_macl.cli.terminal import show_table
from recbole_macl.report.tables import Cell, Table

_NOT_SHOWN = "suffix", "crawlers", "encoding"


def _shown(value: object) -> str:
    """As it would be typed in a shell, and with no character that would steer the terminal."""
    text = ",".join(value) if isinstance(value, list) else str(value)
    return shlex.quote(text) if text.isprintable() else repr(text)


def _show_reading(facts: dict[str, Any]) -> None:
    log, recipe = facts["log"], facts["recipe"]
    files = f"{len(log['files'])} files" if len(log["files"]) > 3 else ", ".join(log["files"]) or "the DataFrame"
    span = f", {log['span'][0]} to {log['span'][1]} UTC" if "span" in log else ""
    print(f"Read {log['rows']:,} rows from {files}{span}.")
    print("Recipe:", *(f"--{key}={_shown(value)}" for key, value in recipe.items() if value and key not in _NOT_SHOWN))
    if recipe.get("time_col") == "none":
        print("No times are used, so the file's order is the order in time.")
    if log.get("types"):
        print(f"Types: {', '.join(f'{count:,} {_shown(name)}' for name, count in list(log['types'].items())[:20])}.")
    for reason, count in facts["dropped"].items():
        print(f"Dropped {count:,} {reason}.")
    print(f"Kept {facts['interactions']:,} events.")


def show_convert(conversion: Any) -> None:
    facts = conversion.manifest
    if "log" in facts:
        _show_reading(facts)
    items, sessions, events = facts["items"], facts["sessions"], facts["interactions"]
    cells = (
        f"{items:,}",
        f"{sessions:,}",
        f"{events:,}",
        f"{events / sessions:.2f}",
        f"{1 - events / sessions / items:.2%}",
    )
    splits = ", ".join(f"{count:,} {name}" for name, count in facts["splits"].items())
    show_table(
        Table(
            conversion.folder.name,
            ["items", "sessions", "interactions", "avg. length", "sparsity"],
            [list(map(Cell, cells))],
        ),
        0,
    )
    print(f"Rows: {splits}.")
    for sample in facts.get("samples", []):
        print(f"Session {_shown(sample['id'])}: {' '.join(map(_shown, sample['items']))}")
    for modality, content in facts.get("content", {}).items():
        lacking = "".join(f"; {count:,}: {reason}" for reason, count in content["lacking"].items())
        print(f"{modality.capitalize()}: {content['items']:,} items{lacking}.")
    print(f"Views: {', '.join(facts['views']) or 'none'}.\nData set: {conversion.folder}")
