"""``recommend``: lists for one session, or for a file of them."""

import csv
import io
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_macl.errors import UserError
from recbole_macl.files import replacing, write_text
from recbole_macl.progress import note, progress_bar
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.settings.serve import ExportSettings, RecommendSettings
from recbole_macl.storage.run_folder import RUN, TEST_TOP, TOP_HEADER, read_record, top_rows

if TYPE_CHECKING:
    from recbole_macl.serving.recommender import Recommender
    from recbole_macl.serving.results import Recommendation

_LISTED_AT_ONCE = 8192 * 20
_NOTES_HEADER = "session_id,list,unknown_items\n"


@dataclass(frozen=True)
class Written:
    output: Path
    sessions: int
    # How many sessions had unknown ids, and how many had no other and got popular items. ``notes`` lists them.
    with_unknown: int
    popular: int
    notes: Path | None


def recommend(**given: Any) -> "Recommendation | Written":
    settings = RecommendSettings.resolve(given)
    if settings.output:
        _check_output(settings, settings.output)
    recommender = load_with_new_items(settings, settings.use_gpu)
    how = settings.model_dump(include={"k", "exclude_seen"})
    for flag in ("exclude", "candidates"):
        how[flag] = _listed(getattr(settings, flag), settings, recommender)
        if unknown := [item for item in how[flag] or [] if item not in recommender]:
            note(f"--{flag}: skipped {len(unknown):,} unknown ids, such as {unknown[0]}.")
    if settings.session is None:
        return _stream(recommender, settings, how)
    result = recommender.recommend(_listed(settings.session, settings, recommender), **how)
    if settings.output:
        write_text(settings.output, TOP_HEADER + top_rows(["1"], [result]))
    return result


def _is_ours(path: Path, header: str) -> bool:
    """Whether there is nothing at this path but, at most, an earlier file of this kind."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        return file.readline(len(header)) in (b"", header.encode())


def _check_output(settings: RecommendSettings, output: Path) -> None:
    inputs = [path for path in dict(settings).values() if isinstance(path, str | Path) and path is not output]
    of_a_run = output.resolve().name == TEST_TOP and (output.resolve().parent / RUN).exists()
    if of_a_run or (output.exists() and any(Path(path).resolve() == output.resolve() for path in inputs)):
        raise UserError(f"--output={output} would overwrite an input. Choose another file.")
    if not _is_ours(output, TOP_HEADER):
        raise UserError(f"--output={output} would overwrite what recommend did not write. Choose another file.")


def _listed(ids: Any, settings: RecommendSettings, recommender: "Recommender") -> Any:
    """The ids themselves, where they were given as ``@file``."""
    if not isinstance(ids, Path):
        return ids
    from recbole_macl.sources.id_lists import read_ids

    names = settings.items_id_col, settings.item_col, recommender.recipe.get("item_col")
    return read_ids(ids, recommender, list(filter(None, names)))


def load_with_new_items(settings: RecommendSettings | ExportSettings, use_gpu: bool) -> "Recommender":
    read_record(settings.run)  # A wrong folder is refused before torch has loaded.
    from recbole_macl.serving.recommender import Recommender

    recommender = Recommender.load(settings.run, use_gpu)
    if any(getattr(settings, name) is not None for name in ("items", "images", "text_vectors", "image_vectors")):
        new = recommender.add_items(**{name: getattr(settings, name) for name in ItemSettings.model_fields})
        note(f"Added {len(new['added']):,} new items; skipped {len(new['skipped']):,} that have no content.")
    return recommender


def _stream(recommender: "Recommender", settings: RecommendSettings, how: dict[str, Any]) -> Written:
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
    with (
        replacing(settings.output) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
        progress_bar("Recommending", len(log.sessions), settings.show_progress) as advance,
    ):
        file.write(TOP_HEADER)
        sessions = log.histories()
        while chunk := list(islice(sessions, max(1, _LISTED_AT_ONCE // max(20, settings.k)))):
            names, histories = zip(*chunk, strict=True)
            results = recommender.recommend_batch(histories, **how)
            file.write(top_rows(names, results))
            for name, result in zip(names, results, strict=True):
                if result.unknown or result.popular:
                    notes.writerow([name, "popular" if result.popular else "model", " ".join(result.unknown)])
                    with_unknown, popular = with_unknown + bool(result.unknown), popular + result.popular
            advance(len(chunk))
        file.flush()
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
