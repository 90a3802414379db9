"""Tables and users' text on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from recbole_macl.report.tables import Table


def harmless(text: str) -> str:
    """A title must not steer the terminal."""
    return "".join(" " if ord(mark) < 32 or 127 <= ord(mark) < 160 else mark for mark in text)


def show_table(table: Table, text_columns: int = 1) -> None:
    shown = TerminalTable(box=box.SIMPLE_HEAD, show_edge=False)
    for at, column in enumerate(table.columns):
        shown.add_column(Text(column), justify="left" if at < text_columns else "right", overflow="fold")
    for row in table.rows:
        shown.add_row(*(Text(harmless(cell.text), {1: "bold", 2: "underline"}.get(cell.place, "")) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 10_000
    print(harmless(table.title))
    console.print(shown)
    print(f"{harmless(table.note)}\n" if table.note else "")
