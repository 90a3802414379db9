"""``similar``: the items that are most like one item, or a table of them for every item."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_macl.progress import progress_bar
from recbole_macl.settings.serve import SimilarSettings
from recbole_macl.storage.list_files import OF_ITEMS
from recbole_macl.workflows.listing import check_output, filters_of, lists_at_once, load_with_new_items, writing_lists

if TYPE_CHECKING:
    from recbole_macl.serving.results import Recommendation


def similar(**given: Any) -> Recommendation | Path:
    """Return the list of ``item``; or, with none, write every item's and return the file."""
    settings = SimilarSettings.resolve(given)
    check_output(settings, OF_ITEMS, "similar")
    recommender = load_with_new_items(settings.run, settings, settings.use_gpu)
    how: dict[str, Any] = filters_of(settings, recommender) | {"by": settings.by}
    if settings.item is not None:
        result = recommender.similar(settings.item, **how)
        if settings.output:
            with writing_lists(settings, OF_ITEMS) as write:
                write([settings.item], [result])
        return result
    assert settings.output is not None
    ids, size = recommender.ids.tolist(), lists_at_once(settings)
    with (
        writing_lists(settings, OF_ITEMS) as write,
        progress_bar("Finding similar items", len(ids), settings.show_progress) as advance,
    ):
        for start in range(0, len(ids), size):
            items = ids[start : start + size]
            write(items, recommender.similar_batch(items, **how))
            advance(len(items))
    return settings.output
