"""Open a run's data set, and make a named one on first use."""

import os
from pathlib import Path

from recbole_macl.adapt.flat_dataset import read_flat_dataset
from recbole_macl.data.atomic_format import MANIFEST
from recbole_macl.data.atomic_reader import read_dataset
from recbole_macl.data.dataset import Dataset
from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.files import holding, read_json, sha256
from recbole_macl.progress import note
from recbole_macl.settings.base import PROPS, props
from recbole_macl.settings.flat_data import FlatData, is_flat, recboles_folder
from recbole_macl.settings.train import TrainSettings
from recbole_macl.sources.release import fetch_release, find_release, release_files


def open_dataset(settings: TrainSettings) -> Dataset:
    folder, recipe = settings.data_path / settings.dataset, props(f"dataset/{settings.dataset}")
    if is_flat(folder):
        return read_flat_dataset(folder, FlatData.check(settings.flat_data or {}))
    if settings.flat_data:
        raise UserError(f"{', '.join(settings.flat_data)} are for a flat data set, and {folder} is not one.")
    if recipe:
        settings.data_path.mkdir(parents=True, exist_ok=True)
    with holding(folder):
        raw = settings.raw_path or os.environ.get("RECBOLE_MACL_RAW")
        if not folder.exists() and not recipe:
            known = [path.stem for path in (PROPS / "dataset").glob("*.yaml")]
            hint = did_you_mean(settings.dataset, known + [path.name for path in settings.data_path.glob("[!.]*/")])
            raise UserError(
                f"There is no data set {settings.dataset} in {settings.data_path}.{hint} "
                "Make it with convert, or give --data_path."
            )
        if "release" in recipe and not folder.exists():
            release = recipe["release"]
            source = (
                find_release(Path(raw), release["folder"]) if raw else fetch_release(release, settings.show_progress)
            )
            _convert(settings, events=source, **recipe["convert"])
        elif "release" in recipe and settings.raw_path:
            source = find_release(settings.raw_path, recipe["release"]["folder"])
            if _made_from_another_release(folder, source):
                _convert(settings, events=source, **recipe["convert"])
        elif not folder.exists():
            stem = recboles_folder() / "dataset_example" / settings.dataset / settings.dataset
            _convert(settings, events=f"{stem}.inter", items=f"{stem}.item", **recipe["convert"])
        if not (folder / f"{folder.name}.train.inter").exists():
            raise UserError(
                f"{folder} has no {folder.name}.train.inter. Make the data set with convert, under another name."
            )
        return read_dataset(folder)


def _made_from_another_release(folder: Path, source: Path) -> bool:
    """Whether ``raw_path`` has gained or changed a file. Having fewer is no reason to drop content."""
    manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).exists() else {}
    if manifest.get("settings", {}).get("format") not in ("release", "srgnn"):
        return False
    return not {sha256(path) for path in release_files(source)} <= {entry["sha256"] for entry in manifest["sources"]}


def _convert(settings: TrainSettings, **how: object) -> None:
    from recbole_macl.workflows.convert import convert

    note(f"Preparing {settings.dataset} in {settings.data_path}", settings.show_progress)
    convert(**settings.model_dump(include={"dataset", "data_path", "use_gpu", "show_progress"}), **how)
