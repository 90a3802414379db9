"""``evaluate``: score a stored run on a later log, beside popularity."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.files import read_json, write_json
from recbole_macl.progress import note
from recbole_macl.settings.later import EvaluateSettings
from recbole_macl.storage.run_folder import METRICS, PAST, new_folder
from recbole_macl.workflows.listing import load_with_new_items


@dataclass(frozen=True)
class Evaluation:
    """``metrics`` is the content of metrics.json in the folder."""

    folder: Path
    metrics: dict[str, Any]


def evaluate(**given: Any) -> Evaluation:
    """Score the lists that the run would have served. A target that it does not know is a miss."""
    settings = EvaluateSettings.resolve(given)
    if settings.output:
        _check_output(settings.output)
    recommender = load_with_new_items(settings.run, settings, settings.use_gpu)

    from recbole_macl.serving.backtest import backtest
    from recbole_macl.sources.logs import read_later_log
    from recbole_macl.storage.new_events import already_had
    from recbole_macl.storage.past import load_past

    log = read_later_log(settings.events, settings, recommender.recipe, recommender)
    for reason, count in log.dropped.items():
        note(f"Dropped {count:,} {reason}.", settings.show_progress)
    trained = recommender.settings.model_copy(update={"show_progress": settings.show_progress})
    targets = settings.targets or trained.targets or "last"
    scores, target_events = backtest(recommender.snapshot, trained, log, targets == "all", settings.exclude_seen)
    past = load_past(settings.run / PAST) if (settings.run / PAST).exists() else None
    metrics = {
        "model": trained.model,
        "run": str(settings.run.resolve()),
        "targets": targets,
        **scores,
        "already_learnt": past and int(already_had(past, log)[target_events].sum()),
        "log": log.facts,
        "dropped": log.dropped,
    }
    folder = settings.output or new_folder("evaluation", trained.model)
    write_json(folder / METRICS, metrics)
    return Evaluation(folder, metrics)


def _check_output(folder: Path) -> None:
    """Only an earlier evaluation's metrics.json may be replaced."""
    if folder.is_file():
        raise UserError(f"--output={folder} is a file. Give a folder.")
    earlier = read_json(folder / METRICS) if (folder / METRICS).exists() else {"already_learnt": None}
    if not (isinstance(earlier, dict) and "already_learnt" in earlier):
        raise UserError(f"{folder} has a {METRICS} that evaluate did not write. Choose another --output.")
