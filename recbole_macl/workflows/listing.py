"""What the verbs that use a trained run share: loading it, reading filters, and writing lists."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_macl.errors import UserError
from recbole_macl.progress import note
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.settings.serve import ListSettings
from recbole_macl.storage.list_files import DETAILS, is_replaceable, list_file
from recbole_macl.storage.run_folder import RUN, TEST_TOP, read_record

if TYPE_CHECKING:
    from recbole_macl.serving.recommender import Recommender
    from recbole_macl.serving.results import Recommendation

_LISTED_AT_ONCE = 8192 * 20


def load_with_new_items(run: Path, settings: ItemSettings, use_gpu: bool) -> Recommender:
    read_record(run)  # A wrong folder is refused before torch has loaded.
    from recbole_macl.serving.recommender import Recommender

    recommender = Recommender.load(run, use_gpu)
    if settings.offers_items:
        new = recommender.add_items(**{name: getattr(settings, name) for name in ItemSettings.model_fields})
        note(f"Added {len(new['added']):,} new items; skipped {len(new['skipped']):,} that have no content.")
    return recommender


def listed(ids: Any, settings: ListSettings, recommender: Recommender) -> Any:
    """The ids themselves, where they were given as ``@file``."""
    if not isinstance(ids, Path):
        return ids
    from recbole_macl.sources.id_lists import read_ids

    names = settings.items_id_col, settings.item_col, recommender.recipe.get("item_col")
    return read_ids(ids, recommender, list(filter(None, names)))


def filters_of(settings: ListSettings, recommender: Recommender) -> dict[str, Any]:
    """As keywords of the recommender's methods."""
    how: dict[str, Any] = {"k": settings.k, "where": settings.where or ()}
    for flag in ("exclude", "candidates"):
        how[flag] = ids = listed(getattr(settings, flag), settings, recommender)
        if unknown := [item for item in ids or [] if item not in recommender]:
            note(f"--{flag}: skipped {len(unknown):,} unknown ids, such as {unknown[0]}.")
    return how


def lists_at_once(settings: ListSettings) -> int:
    return max(1, _LISTED_AT_ONCE // max(20, settings.k))


def check_output(settings: ListSettings, first_columns: Sequence[str], verb: str) -> None:
    if (output := settings.output) is None:
        return
    inputs = [path for path in dict(settings).values() if isinstance(path, str | Path) and path is not output]
    of_a_run = output.resolve().name == TEST_TOP and (output.resolve().parent / RUN).exists()
    if of_a_run or (output.exists() and any(Path(path).resolve() == output.resolve() for path in inputs)):
        raise UserError(f"--output={output} would overwrite an input. Choose another file.")
    if not is_replaceable(output, first_columns):
        raise UserError(f"--output={output} would overwrite what {verb} did not write. Choose another file.")


@contextmanager
def writing_lists(
    settings: ListSettings, first_columns: Sequence[str], reasons: bool = False
) -> Iterator[Callable[[Sequence[str], Sequence[Recommendation]], None]]:
    """Yield a function that adds to the output some lists, after the names of their sessions or items."""
    assert settings.output is not None
    details = list(compress(DETAILS, (settings.scores, settings.titles, reasons)))
    cells_of: dict[str, Callable[[Recommendation], list[Any]]] = {
        "score": lambda result: result.scores,
        "title": lambda result: result.titles,
        "reason": lambda result: [reason.text for reason in result.reasons or ()],
    }

    def add(names: Sequence[str], results: Sequence[Recommendation]) -> None:
        owners = [name for name, result in zip(names, results, strict=True) for _ in result]
        ranks = [rank for result in results for rank in range(1, len(result) + 1)]
        items = [item for result in results for item in result]
        write([owners, ranks, items, *([cell for one in results for cell in cells_of[name](one)] for name in details)])

    with list_file(settings.output, [*first_columns, *details]) as write:
        yield add
