"""``train``: fit one model, choose its epoch on validation, and score it on test once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.files import read_json
from recbole_macl.settings.base import stated
from recbole_macl.settings.train import CIRCUMSTANCES, WHERE_NOT_STORED, TrainSettings
from recbole_macl.storage.run_folder import FORMAT_VERSION, METRICS, RUN, Run, check_vacant, new_folder, read_record


def train(**given: Any) -> Run:
    """Train and evaluate. With ``resume``, continue a run; only ``epochs`` and where things are may change."""
    said = stated(given)
    resume = said.get("resume")
    record = read_record(Path(resume).expanduser()) if resume else None
    if resume and record and record["format_version"] < FORMAT_VERSION and said.keys() <= CIRCUMSTANCES:
        folder = Path(resume).expanduser()
        if (folder / METRICS).exists():  # Nothing is left to do.
            return Run(folder, read_json(folder / METRICS))
    settings = TrainSettings.resolve(resumable(record) | said if record else said)
    if record:
        check_unchanged(TrainSettings.restore(record["settings"]).flat(), settings.flat(), {"epochs", "threads"})
    elif settings.output:
        check_vacant(settings.output, RUN)
    if settings.resume and settings.output and settings.resume.resolve() != settings.output.resolve():
        raise UserError("A resumed run stays in its folder. Leave --output out.")

    # Imported late, so that a mistake in the settings is answered before torch has loaded.
    from recbole_macl.workflows.named_data import open_dataset
    from recbole_macl.workflows.single_run import carry_out

    dataset = open_dataset(settings)
    if record and record["data"] != dataset.fingerprint:
        raise UserError(f"The data set {settings.dataset} has changed since {resume} began. Start a new run.")
    folder = settings.resume or settings.output or new_folder(settings.dataset, settings.model)
    carry_out(dataset, settings, folder)
    return Run(folder, read_json(folder / METRICS))


def resumable(record: dict[str, Any]) -> dict[str, Any]:
    """The stored settings, unless this release could not go on training as that one did."""
    if record["format_version"] < FORMAT_VERSION:
        raise UserError(
            "An earlier release began this, and trained in another way. Finish it with that release, or start again: "
            "--config_files takes its settings.yaml or best.yaml."
        )
    return WHERE_NOT_STORED | record["settings"]


def check_unchanged(before: Mapping[str, Any], now: Mapping[str, Any], free: set[str]) -> None:
    for key in sorted(before.keys() - CIRCUMSTANCES - free):
        if before[key] != now.get(key):
            raise UserError(f"This began with {key}={before[key]}, and cannot be resumed with {key}={now.get(key)}.")
