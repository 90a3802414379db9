"""``recommend``: lists for one session, or for a file of them."""

import csv
import io
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_macl.errors import UserError
from recbole_macl.files import write_text
from recbole_macl.progress import note, progress_bar
from recbole_macl.settings.serve import RecommendSettings
from recbole_macl.storage.list_files import OF_SESSIONS
from recbole_macl.workflows.listing import (
    check_output,
    filters_of,
    listed,
    lists_at_once,
    load_with_new_items,
    writing_lists,
)

if TYPE_CHECKING:
    from recbole_macl.serving.recommender import Recommender
    from recbole_macl.serving.results import Recommendation

_NOTES_HEADER = "session_id,list,unknown_items\n"


@dataclass(frozen=True)
class Written:
    output: Path
    sessions: int
    # How many sessions had unknown ids, and how many had no other and got popular items. ``notes`` lists them.
    with_unknown: int
    popular: int
    notes: Path | None


def recommend(**given: Any) -> Recommendation | Written:
    """Return the list of ``session``; or write those of ``sessions``, and say what was written."""
    settings = RecommendSettings.resolve(given)
    check_output(settings, OF_SESSIONS, "recommend")
    recommender = load_with_new_items(settings.run, settings, settings.use_gpu)
    how = filters_of(settings, recommender) | settings.model_dump(include={"exclude_seen", "explain"})
    if settings.session is None:
        return _stream(recommender, settings, how)
    result = recommender.recommend(listed(settings.session, settings, recommender), **how)
    if settings.output:
        with writing_lists(settings, OF_SESSIONS, settings.explain) as write:
            write(["1"], [result])
    return result


def _is_ours(path: Path, header: str) -> bool:
    """Whether there is nothing at this path but, at most, an earlier file of this kind."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        return file.readline(len(header)) in (b"", header.encode())


def _own_exclusions(recommender: Recommender, settings: RecommendSettings, names: set[str]) -> dict[str, list[str]]:
    """By session id, which is one of ``names``. The file is a log of which every row counts."""
    from recbole_macl.sources.logs import read_log

    if settings.exclude_by_session is None:
        return {}
    every_row = dict.fromkeys(("time_col", "type_col", "session_gap"), "none") | {"repeats": "keep", "crawlers": "keep"}
    columns = recommender.recipe | {key: value for key, value in dict(settings).items() if value is not None}
    recipe = {key: name for key, name in columns.items() if key in ("session_col", "user_col", "item_col", "encoding")}
    by_session = dict(read_log(settings.exclude_by_session, every_row, recipe, recommender, histories=True).histories())
    strangers = [name for name in by_session if name not in names]
    if strangers and len(strangers) == len(by_session):
        raise UserError(f"--exclude_by_session has ids like {strangers[0]!r}, and --sessions like {min(names)!r}.")
    return by_session


def _stream(recommender: Recommender, settings: RecommendSettings, how: dict[str, Any]) -> Written:
    from recbole_macl.sources.logs import read_log

    assert settings.output is not None
    log = read_log(settings.sessions, settings, recommender.recipe, known=recommender, histories=True)
    if not len(log.sessions):
        raise UserError(f"{settings.sessions} has no sessions.")
    for reason, count in log.dropped.items():
        note(f"Dropped {count:,} {reason}.")
    notes_path = settings.output.with_name(f"{settings.output.name}.notes.csv")
    noted, with_unknown, popular = io.StringIO(), 0, 0
    notes = csv.writer(noted, lineterminator="\n")
    excluded = _own_exclusions(recommender, settings, set(log.sessions.ids))
    recommender.set_out_of_stock(how.pop("exclude"))
    with (
        writing_lists(settings, OF_SESSIONS, settings.explain) as write,
        progress_bar("Recommending", len(log.sessions), settings.show_progress) as advance,
    ):
        sessions = log.histories()
        while chunk := list(islice(sessions, lists_at_once(settings))):
            names, histories = zip(*chunk, strict=True)
            # A user's earlier sessions are named user#1, user#2 and so on, and share the user's exclusions.
            own = [excluded.get(name) or excluded.get(name.rpartition("#")[0], []) for name in names if excluded]
            results = recommender.recommend_batch(histories, exclude=own, **how)
            write(names, results)
            for name, result in zip(names, results, strict=True):
                if result.unknown or result.popular:
                    notes.writerow([name, "popular" if result.popular else "model", " ".join(result.unknown)])
                    with_unknown, popular = with_unknown + bool(result.unknown), popular + result.popular
            advance(len(chunk))
        _write_notes(notes_path, noted.getvalue())
    return Written(settings.output, len(log.sessions), with_unknown, popular, notes_path if noted.tell() else None)


def _write_notes(path: Path, rows: str) -> None:
    """With no rows, the notes of an earlier output are removed, since they no longer hold."""
    if not _is_ours(path, _NOTES_HEADER):
        if rows:
            raise UserError(
                f"The notes would overwrite {path}, which recommend did not write. Choose another --output."
            )
    elif rows:
        write_text(path, _NOTES_HEADER + rows)
    else:
        path.unlink(missing_ok=True)
