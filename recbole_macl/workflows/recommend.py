"""``recommend``: lists for one session, or for a file of them."""

import csv
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_macl.errors import UserError
from recbole_macl.files import replacing, write_text
from recbole_macl.progress import note, progress_bar
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.settings.serve import ExportSettings, RecommendSettings
from recbole_macl.storage.run_folder import TEST_TOP, TOP_HEADER, read_record, top_rows

if TYPE_CHECKING:
    from recbole_macl.serving.recommender import Recommendation, Recommender

_LISTED_AT_ONCE = 8192 * 20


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
        inputs = [settings.run / TEST_TOP, settings.sessions, settings.items]
        if any(isinstance(path, str | Path) and Path(path).resolve() == settings.output.resolve() for path in inputs):
            raise UserError(f"--output={settings.output} would overwrite an input. Choose another file.")
    recommender = load_with_new_items(settings, settings.use_gpu)
    for flag in ("exclude", "candidates"):
        if unknown := [item for item in getattr(settings, flag) or [] if item not in recommender]:
            note(f"--{flag}: skipped {len(unknown):,} unknown ids, such as {unknown[0]}.")
    how = settings.model_dump(include={"k", "exclude_seen", "exclude", "candidates"})
    if settings.session is None:
        return _stream(recommender, settings, how)
    result = recommender.recommend(settings.session, **how)
    if settings.output:
        write_text(settings.output, TOP_HEADER + top_rows(["1"], [result]))
    return result


def load_with_new_items(settings: RecommendSettings | ExportSettings, use_gpu: bool) -> "Recommender":
    read_record(settings.run)  # A wrong folder is refused before torch has loaded.
    from recbole_macl.serving.recommender import Recommender

    recommender = Recommender.load(settings.run, use_gpu)
    if any(getattr(settings, name) is not None for name in ("items", "images", "text_vectors", "image_vectors")):
        new = recommender.add_items(**{name: getattr(settings, name) for name in ItemSettings.model_fields})
        note(f"Added {len(new['added']):,} new items; skipped {len(new['skipped']):,} that have no content.")
    return recommender


def _stream(recommender: "Recommender", settings: RecommendSettings, how: dict[str, Any]) -> Written:
    from recbole_macl.sources.session_files import read_sessions
    from recbole_macl.sources.tables import database

    assert settings.output is not None
    notes_path = settings.output.with_suffix(".notes.csv")
    total = with_unknown = popular = 0
    with (
        database() as db,
        replacing(settings.output) as draft,
        replacing(notes_path) as notes_draft,
        draft.open("w", encoding="utf-8", newline="") as file,
        notes_draft.open("w", encoding="utf-8", newline="") as notes_file,
        progress_bar("Recommending", None, settings.show_progress) as advance,
    ):
        file.write(TOP_HEADER)
        notes = csv.writer(notes_file, lineterminator="\n")
        notes.writerow(["session_id", "list", "unknown_items"])
        sessions = read_sessions(db, settings.sessions, settings.item_col, settings.encoding)
        while chunk := list(islice(sessions, max(1, _LISTED_AT_ONCE // max(20, settings.k)))):
            names, histories = zip(*chunk, strict=True)
            results = recommender.recommend_batch(histories, **how)
            file.write(top_rows(names, results))
            for name, result in zip(names, results, strict=True):
                if result.unknown or result.popular:
                    notes.writerow([name, "popular" if result.popular else "model", " ".join(result.unknown)])
                    with_unknown, popular = with_unknown + bool(result.unknown), popular + result.popular
            total += len(chunk)
            advance(len(chunk))
        if not total:
            raise UserError(f"{settings.sessions} has no sessions.")
    if not (with_unknown or popular):
        notes_path.unlink()
    return Written(settings.output, total, with_unknown, popular, notes_path if notes_path.exists() else None)
