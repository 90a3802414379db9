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
from recbole_macl.sources.formats import FORMATS
from recbole_macl.sources.logs import read_log
from recbole_macl.sources.release import read_release, release_files
from recbole_macl.sources.srgnn import read_srgnn
from recbole_macl.sources.unpacking import files_of
from recbole_macl.workflows.convert_content import add_content

_INPUTS = ("events", "items", "text_vectors", "image_vectors")
_PICKLES = {"release": read_release, "srgnn": read_srgnn}


def write_converted(settings: ConvertSettings, folder: Path) -> None:
    check_replaceable(folder)
    preview = None
    if settings.format in _PICKLES:
        if not isinstance(settings.events, str | Path):
            raise UserError(f"--format={settings.format} needs a path as --events.")
        if settings.repeats == "collapse" or settings.keep or settings.drop:
            raise UserError(
                f"--format={settings.format} is taken as published: --repeats, --keep and --drop do not apply."
            )
        dataset = _PICKLES[settings.format](Path(settings.events).expanduser())
    else:
        leave_one_out = settings.split == "leave_one_out"
        uncut = {"session_gap": "none"} if leave_one_out and settings.session_gap is None else {}
        log = read_log(settings.events, settings.model_copy(update=uncut), splits_by_date=bool(settings.split_dates))
        dataset = make_dataset(log, settings, leave_one_out or FORMATS[settings.format].leave_one_out)
        content = settings.model_copy(update=dict(log.catalogue))
        del log
        dataset, preview = add_content(dataset, content)
    write_dataset(folder, replace(dataset, manifest=dataset.manifest | _provenance(dataset, settings)), preview)


def _samples(dataset: Dataset) -> list[dict[str, Any]]:
    """The newest session of each split, for the user to hold against the log."""
    ids, splits = dataset.catalogue.ids, (dataset.train, dataset.valid, dataset.test)
    return [
        {"id": part.ids[-1], "items": [ids[item - 1] for item in part.items[part.offsets[-2] :][-20:]]}
        for part in splits
    ]


def _provenance(dataset: Dataset, settings: ConvertSettings) -> dict[str, Any]:
    given = [getattr(settings, name) for name in _INPUTS]
    if settings.format in _PICKLES:
        files = release_files(Path(settings.events).expanduser())
    else:
        files = [file for value in given if isinstance(value, str | Path | list | tuple) for file in files_of(value)]
    return {
        "splits": {"train": len(dataset.train), "valid": len(dataset.valid), "test": len(dataset.test)},
        "samples": _samples(dataset),
        "sources": [{"file": file.name, "sha256": sha256(file)} for file in files],
        "settings": settings.model_dump(mode="json", exclude={*_INPUTS, "data_path", "show_progress", "ray_address"}),
    }
