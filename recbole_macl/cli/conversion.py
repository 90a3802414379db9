"""What ``convert`` read, kept and dropped, as text."""

from typing import Any

from recbole_macl.cli.terminal import show_table
from recbole_macl.report.tables import Cell, Table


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
    show_table(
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
