"""``convert``: from raw logs, text and photos to atomic files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recbole_macl.data.atomic_format import MANIFEST
from recbole_macl.files import read_json
from recbole_macl.settings.convert import ConvertSettings


@dataclass(frozen=True)
class Conversion:
    folder: Path
    manifest: dict[str, Any]


def convert(**given: Any) -> Conversion:
    """Write the data set ``<data_path>/<dataset>``. If anything fails, an existing one stays as it was."""
    settings = ConvertSettings.resolve(given)

    # Imported late, so that a mistake in the settings is answered at once.
    from recbole_macl.workflows.convert_sessions import write_converted

    folder = settings.data_path / settings.dataset
    write_converted(settings, folder)
    return Conversion(folder, read_json(folder / MANIFEST))
