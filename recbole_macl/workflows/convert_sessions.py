"""The work of ``convert``: sources to sessions, then content, then files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from recbole_macl.data.atomic_writer import check_replaceable, write_dataset
from recbole_macl.data.cutting import make_dataset
from recbole_macl.data.dataset import Dataset
from recbole_macl.errors import UserError
from recbole_macl.files import sha256
from recbole_macl.settings.convert import ConvertSettings
from recbole_macl.sources.events import number_events
from recbole_macl.sources.formats import FORMATS
from recbole_macl.sources.release import read_release, release_files
from recbole_macl.sources.srgnn import read_srgnn
from recbole_macl.sources.tables import database
from recbole_macl.workflows.convert_content import add_content

_INPUTS = ("events", "items", "text_vectors", "image_vectors")
_PICKLES = {"release": read_release, "srgnn": read_srgnn}


def write_converted(settings: ConvertSettings, folder: Path) -> None:
    check_replaceable(folder)
    if settings.format != "table" and not isinstance(settings.events, str | Path):
        raise UserError(f"--format={settings.format} needs a path as --events.")
    preview = None
    if settings.format in _PICKLES:
        dataset = _PICKLES[settings.format](Path(settings.events).expanduser())
    else:
        source = FORMATS[settings.format]
        with database() as db:
            events = number_events(db, source.read_log(db, settings), settings)
        dataset = make_dataset(events, settings, source.leave_one_out)
        del events
        dataset, preview = add_content(dataset, settings)
    write_dataset(folder, replace(dataset, manifest=dataset.manifest | _provenance(dataset, settings)), preview)


def _provenance(dataset: Dataset, settings: ConvertSettings) -> dict[str, Any]:
    paths = [Path(value).expanduser() for name in _INPUTS if isinstance(value := getattr(settings, name), str | Path)]
    if settings.format in _PICKLES:
        paths = release_files(paths[0])
    files = [file for path in paths for file in (sorted(path.glob("*.csv*")) if path.is_dir() else [path])]
    return {
        "splits": {"train": len(dataset.train), "valid": len(dataset.valid), "test": len(dataset.test)},
        "sources": [{"file": file.name, "sha256": sha256(file)} for file in files],
        "settings": settings.model_dump(mode="json", exclude={*_INPUTS, "data_path", "show_progress", "ray_address"}),
    }
