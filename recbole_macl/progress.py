"""Progress bars and notes. They go to standard error, so that results can be piped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


def note(message: str, show: bool = True) -> None:
    if show:
        Console(stderr=True).print(message, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar(label: str, total: int | None, show: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar by so many units. Only a terminal gets the bar."""
    if not (show and (console := Console(stderr=True)).is_terminal):
        yield lambda units: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=total)
        yield lambda units: bar.advance(task, units)
