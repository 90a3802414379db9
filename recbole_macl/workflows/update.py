"""``update``: a new run from an old one, new events and new items."""

from pathlib import Path
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.files import read_json
from recbole_macl.settings.later import UpdateSettings
from recbole_macl.storage.run_folder import METRICS, Run, read_record


def update(**given: Any) -> Run:
    """The old run is only read. The new folder appears whole, or not at all."""
    settings = UpdateSettings.resolve(given)
    run = settings.run.resolve()  # Once, since a link may be turned meanwhile.
    record = read_record(run)
    if settings.output:
        _check_output(settings.output, run)

    # Imported late, so that a mistake in the settings is answered before torch has loaded.
    from recbole_macl.workflows.update_run import write_updated

    folder = write_updated(run, record, settings)
    return Run(folder, read_json(folder / METRICS))


def _check_output(folder: Path, run: Path) -> None:
    if folder.resolve().is_relative_to(run):
        raise UserError(f"--output={folder} would change the old run. Choose a folder outside it.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not an empty folder. Choose another --output.")
